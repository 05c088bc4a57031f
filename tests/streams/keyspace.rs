//! The table of keys and its expiry queue against a map, while it grows, shrinks and moves records.

use std::collections::BTreeMap;

use zedline::engine::{Keyspace, Record, Stored};
use zedline::zset::SortedSet;

type Model = BTreeMap<Vec<u8>, (u32, Option<i64>)>;

fn contents(record: &Record) -> (u32, Option<i64>) {
    let Stored::String(bytes) = record.value() else { panic!("only strings are stored") };
    (u32::from_le_bytes(bytes[..].try_into().unwrap()), record.expiry())
}

fn delete(keyspace: &mut Keyspace, key: &[u8], now_ms: i64) {
    keyspace.put(key, Stored::SortedSet(SortedSet::default()), None, now_ms);
}

/// Deletes what the queue reports, which must be all that has expired and nothing else.
fn expire(keyspace: &mut Keyspace, model: &mut Model, now_ms: i64) {
    while keyspace.next_expiry_check_ms().is_some_and(|at_ms| at_ms <= now_ms) {
        if let Some(key) = keyspace.check_expiry(now_ms).map(<[u8]>::to_vec) {
            delete(keyspace, &key, now_ms);
        }
    }
    model.retain(|_, (_, expiry)| expiry.is_none_or(|at_ms| at_ms >= now_ms));
    let expiring = model.values().filter(|(_, expiry)| expiry.is_some()).count();
    assert_eq!((keyspace.len(), keyspace.expiring_len()), (model.len(), expiring));
}

fn assert_scans_once(keyspace: &Keyspace, model: &Model, now_ms: i64) {
    let (mut seen, mut cursor) = (Model::new(), Some(0));
    while let Some(from) = cursor {
        let visit = |record: &Record| assert!(seen.insert(record.key().to_vec(), contents(record)).is_none());
        cursor = Some(keyspace.scan(from, 200, now_ms, visit)).filter(|&next| next != 0);
    }
    assert!(seen == *model);
}

#[test]
fn it_agrees_with_a_map() {
    let (mut keyspace, mut model, mut random) =
        (Keyspace::default(), Model::new(), fastrand::Rng::with_seed(7));
    for step in 0..100_000u32 {
        let (now_ms, number) = (i64::from(step), random.usize(..9000));
        let key = format!("{number:0width$}", width = number % 40).into_bytes();
        let live = model.get(&key).filter(|(_, expiry)| expiry.is_none_or(|at_ms| at_ms >= now_ms));
        assert_eq!(keyspace.get(&key, now_ms).map(contents).as_ref(), live, "step {step}");
        let is_shrinking = step / 25_000 % 2 == 1;
        if random.u8(..100) < if is_shrinking { 95 } else { 5 } {
            delete(&mut keyspace, &key, now_ms);
            model.remove(&key);
        } else {
            let expiry = (random.u8(..4) > 0).then(|| now_ms + random.i64(0..30_000));
            keyspace.put(&key, Stored::String(step.to_le_bytes().into()), expiry, now_ms);
            model.insert(key, (step, expiry));
        }
        if step % 1000 == 0 {
            expire(&mut keyspace, &mut model, now_ms);
            keyspace.upkeep();
        }
        if step % 5000 == 0 {
            assert_scans_once(&keyspace, &model, now_ms);
        }
        if step == 70_000 {
            keyspace.flush();
            model.clear();
        }
    }
    (0..1000).for_each(|_| keyspace.upkeep());
    assert!(!keyspace.needs_upkeep());
}
