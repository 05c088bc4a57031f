//! How much memory the values take, and how much work one step does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use crate::engine::keyspace::{Hash, Keyspace, List, Piece, Record, Set, Stored, Stream};
use crate::protocol::{End, Order, Pair, StreamId, limits};

const LEN: usize = 30_000;

fn element(number: usize) -> Vec<u8> {
    format!("element{number:09}").into()
}

fn list_of(elements: impl Iterator<Item = Vec<u8>>) -> List {
    let mut list = List::default();
    elements.for_each(|element| list.push(End::Highest, &element));
    list
}

fn set_of(members: impl Iterator<Item = Vec<u8>>) -> Set {
    let mut set = Set::default();
    members.for_each(|member| _ = set.insert(&member));
    set
}

fn large_values() -> [Stored; 3] {
    let mut stream = Stream::default();
    for number in 1..=LEN {
        let id = StreamId { ms: 1_800_000_000_000 + number as u64, sequence: 0 };
        stream.insert(id, &[Pair { name: b"a long name", value: &element(number) }]);
    }
    let elements = || (0..LEN).map(element);
    [Stored::List(list_of(elements())), Stored::Set(set_of(elements())), Stored::Stream(Box::new(stream))]
}

fn holding(value: Stored) -> Keyspace {
    let mut keyspace = Keyspace::default();
    keyspace.put(b"key", value, None, 0);
    keyspace
}

fn value_bytes(keyspace: &Keyspace) -> usize {
    keyspace.get(b"key", 0).unwrap().allocated_bytes() - size_of::<Record>()
}

fn upkeep_slices(keyspace: &mut Keyspace) -> usize {
    std::iter::from_fn(|| keyspace.needs_upkeep().then(|| keyspace.upkeep())).count()
}

#[test]
fn a_tiny_value_lives_in_its_record() {
    let mut hash = Hash::default();
    for number in 0..5 {
        hash.insert(Pair { name: format!("f{number}").as_bytes(), value: number.to_string().as_bytes() });
    }
    let numbers = || (1000..1006).map(|number| number.to_string().into_bytes());
    for value in [Stored::Hash(hash), Stored::List(list_of(numbers())), Stored::Set(set_of(numbers()))] {
        assert_eq!(value_bytes(&holding(value)), 0);
    }
}

#[test]
fn a_large_value_takes_little_more_than_its_text() {
    for (value, most_each) in large_values().into_iter().zip([18, 32, 24]) {
        let bytes = value_bytes(&holding(value));
        assert!(bytes <= LEN * most_each, "{} bytes each", bytes / LEN);
    }
    let integers = set_of((0..512).map(|number| (number * 60).to_string().into()));
    assert_eq!(value_bytes(&holding(Stored::Set(integers))), 512 * 2 + 1);
}

#[test]
fn a_long_list_of_integers_takes_no_more_than_listpacks_do() {
    // With the bytes that a listpack spends on each.
    for (integer, listpack_bytes) in
        [(0, 2), (4095, 3), (4096, 4), (32_768, 5), (1 << 31, 10), (i64::MIN, 10)]
    {
        let list = list_of(std::iter::repeat_n(integer.to_string().into(), LEN));
        assert!(list.allocated_bytes() <= LEN * listpack_bytes, "{integer}");
        assert_eq!(*list.get(LEN / 2).unwrap(), *integer.to_string().as_bytes());
    }
}

#[test]
fn a_list_gives_memory_back_as_elements_go_from_its_middle() {
    let (mut list, mut random) = (list_of((0..LEN).map(element)), Rng::with_seed(1));
    while list.len() > 1 {
        let index = random.usize(..list.len());
        list.remove_range(index..index + 1);
        assert!(
            !list.len().is_multiple_of(100) || list.allocated_bytes() <= 300 + 21 * list.len(),
            "{}",
            list.len()
        );
    }
    assert_eq!(list.allocated_bytes(), 0);
}

#[test]
fn a_capture_of_a_large_value_goes_in_slices_whatever_happens_to_it() {
    for value in large_values() {
        let (mut keyspace, sent) = (holding(value), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&sent);
        keyspace.captures().begin(Arc::new(move |piece| match piece {
            Piece::Elements { elements, .. } => _ = counter.fetch_add(elements.len(), Relaxed),
            Piece::Members { members, .. } => _ = counter.fetch_add(members.len(), Relaxed),
            Piece::StreamEntries { entries, .. } => _ = counter.fetch_add(entries.len(), Relaxed),
            _ => {}
        }));
        trim(&mut keyspace, LEN / 2);
        keyspace.flush();
        let (mut total, mut has_more) = (0, true);
        while has_more {
            has_more = keyspace.captures().advance(1000);
            let slice = sent.swap(0, Relaxed);
            assert!(slice < LEN / 50, "{slice} at once");
            total += slice;
        }
        assert_eq!(total, LEN);
    }
}

/// Removes the first elements of a list or a stream, and returns whether it is one.
fn trim(keyspace: &mut Keyspace, count: usize) -> bool {
    let of_list = keyspace.edit::<List, _>(b"key", 0, |list| {
        list.remove_range(0..count);
        Ok(())
    });
    let of_stream = keyspace.edit::<Stream, _>(b"key", 0, |stream| {
        stream.remove_first(count);
        Ok(())
    });
    of_list.or(of_stream).is_ok()
}

#[test]
fn what_a_deletion_or_a_large_trim_removes_is_freed_in_slices() {
    for (value, other) in large_values().into_iter().zip(large_values()) {
        let (mut deleted, mut trimmed) = (holding(value), holding(other));
        deleted.put(b"key", Stored::String(Box::default()), None, 0);
        assert!(upkeep_slices(&mut deleted) >= 2);
        assert!(!trim(&mut trimmed, LEN - 10) || upkeep_slices(&mut trimmed) >= 2);
    }
}

#[test]
fn removing_many_equal_elements_builds_the_list_once() {
    for (order, kept_at) in [(Order::Ascending, LEN / 2), (Order::Descending, 0)] {
        let mut keyspace = holding(Stored::List(list_of((0..LEN).map(|number| element(number % 2)))));
        let edited = keyspace.edit::<List, _>(b"key", 0, |list| {
            let removed = list.remove_equal(&element(0), order, LEN / 2 - 1);
            Ok((removed, list.positions(&element(0), 0..list.len(), order).collect::<Vec<_>>()))
        });
        assert_eq!(edited.unwrap(), (LEN / 2 - 1, vec![kept_at.saturating_sub(1)]));
        assert!(keyspace.needs_upkeep(), "the old list is left to be freed");
    }
}

#[test]
fn a_scan_visits_each_member_once_and_a_random_one_is_any() {
    let mut random = Rng::with_seed(2);
    for (len, are_integers) in [(5, true), (5, false), (300, false), (3000, true), (3000, false)] {
        let member = |number: usize| if are_integers { number.to_string().into() } else { element(number) };
        let mut set = set_of((0..2 * len).map(member));
        // The blocks are left unevenly full.
        let mut numbers: Vec<_> = (0..2 * len).collect();
        random.shuffle(&mut numbers[len / 2..]);
        numbers[len..].iter().for_each(|&number| assert!(set.remove(&member(number))));
        let (mut draws, mut cursor) = (BTreeMap::new(), 0);
        while {
            cursor = set.scan(cursor, 10, |member| assert!(draws.insert(member.to_vec(), 0).is_none()));
            cursor != 0
        } {}
        assert_eq!(draws.len(), len);
        (0..40 * len).for_each(|_| *draws.get_mut(&*set.random(&mut random)).unwrap() += 1);
        let early = numbers[..len / 2].iter().map(|&number| draws[&member(number)]).sum::<usize>();
        assert!(draws.values().all(|count| (10..90).contains(count)));
        assert!(
            len == 5 || (37..43).contains(&(early / (len / 2))),
            "full blocks are drawn from as others are"
        );
    }
}

#[test]
fn a_write_within_a_string_keeps_its_expiry_and_its_limit() {
    let mut keyspace = Keyspace::default();
    keyspace.put(b"key", Stored::String(b"ab"[..].into()), Some(9), 0);
    assert_eq!(keyspace.write_string_at(b"key", 0, 3, b"c").unwrap(), 4);
    assert!(keyspace.write_string_at(b"key", 0, limits::VALUE.max, b"c").is_err());
    let record = keyspace.get(b"key", 0).unwrap();
    assert!(record.expiry() == Some(9) && matches!(record.value(), Stored::String(it) if **it == *b"ab\0c"));
}

#[test]
fn a_random_key_is_found_among_expired_ones() {
    let (mut keyspace, mut random) = (Keyspace::default(), Rng::with_seed(3));
    assert!(keyspace.random_key(&mut random, 0).is_none());
    for number in 0..200_000 {
        let expiry = Some(if number == 77 { 20 } else { 10 });
        keyspace.put(&element(number), Stored::String(Box::default()), expiry, 0);
    }
    for _ in 0..10 {
        assert_eq!(keyspace.random_key(&mut random, 15).map(Record::key), Some(&element(77)[..]));
    }
    assert!(keyspace.random_key(&mut random, 25).is_none());
}
