//! Any bytes on the RESP port: `cargo +nightly fuzz run resp -- -len_control=0`.
#![no_main]

mod conversation;

use conversation::{Wire, converse, mutate};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|bytes: &[u8]| {
    converse(Wire::Resp2, bytes);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(Wire::Resp2, data, size, max_size, seed)
});
