//! Bucketed statistics of values, against the same loop over a plain array. `benches/books.py` runs it.
//!
//! Usage: `cargo bench --bench buckets`

use std::hint::black_box;
use std::time::Instant;

use zedline::engine::Engine;
use zedline::gateway::{RespVersion, RespWriter};
use zedline::protocol::{Bucket, Condition, NewEntry, Read, Reply, Score, ScoreRange, SetKind, Write};

const SAMPLES: i64 = 1_000_000;
const FIRST_NS: i64 = 1_800_000_000_000_000_000;
/// The mean time between two samples.
const PERIOD_NS: i64 = 1_000_000;

fn plain_buckets(samples: &[(i64, f64)], width: i64) -> Vec<Bucket> {
    let (mut buckets, mut next) = (Vec::new(), 0);
    while let Some(&(time, _)) = samples.get(next) {
        let (first, start) = (next, time - time.rem_euclid(width));
        let (mut sum, mut lowest, mut highest) = (0.0, f64::INFINITY, f64::NEG_INFINITY);
        while let Some(&(_, value)) = samples.get(next).filter(|(time, _)| *time < start + width) {
            sum += value;
            lowest = if value < lowest { value } else { lowest };
            highest = if value > highest { value } else { highest };
            next += 1;
        }
        let [lowest, highest] = [lowest, highest].map(|value| Score::new(value).unwrap());
        buckets.push(Bucket {
            start: Score::integer(start),
            size: (next - first) as u64,
            sum,
            lowest,
            highest,
        });
    }
    buckets
}

/// The reply, and the least time that it took for each sample.
fn measure(mut answer: impl FnMut(&mut RespWriter<'_>)) -> (Vec<u8>, f64) {
    let mut out = Vec::new();
    let times_ns = (0..20).map(|_| {
        out.clear();
        let started = Instant::now();
        answer(&mut RespWriter { out: &mut out, version: RespVersion::Three });
        started.elapsed().as_nanos()
    });
    let least_ns = times_ns.min().unwrap();
    (out, least_ns as f64 / SAMPLES as f64)
}

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let sample = |number| (FIRST_NS + number * PERIOD_NS + random.i64(0..PERIOD_NS), 1000.0 * random.f64());
    let samples: Vec<(i64, f64)> = (0..SAMPLES).map(sample).collect();
    let mut engine = Engine::default();
    for (number, &(time, value)) in (0u64..).zip(&samples) {
        let insert = Write::Insert {
            key: b"samples",
            entries: &[NewEntry {
                member: &number.to_be_bytes(),
                score: Score::integer(time),
                value: Some(value),
            }],
            kind: Some(SetKind::Int64),
            condition: Condition::Always,
            count_changed: false,
            increment: false,
            expires_in_ms: None,
        };
        engine
            .write(&insert, 0, &mut RespWriter { out: &mut Vec::new(), version: RespVersion::Three })
            .unwrap();
    }
    for per_bucket in [10, 100, 1000, 60_000] {
        let width = per_bucket * PERIOD_NS;
        let read = Read::Buckets {
            key: b"samples",
            range: ScoreRange::ALL,
            width: Score::integer(width),
            of_values: true,
            quantiles: &[],
        };
        let (reply, set_ns) = measure(|writer| engine.read(&read, 0, writer).unwrap());
        let (expected, array_ns) =
            measure(|writer| writer.buckets(&plain_buckets(black_box(&samples), width), &[]));
        assert!(reply == expected, "the two give different buckets");
        println!(
            "{per_bucket:>6} samples a bucket: {set_ns:.2} ns each, in an array {array_ns:.2} ns, {:.2}x",
            set_ns / array_ns
        );
    }
}
