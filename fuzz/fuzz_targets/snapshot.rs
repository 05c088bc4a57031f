//! Any bytes as a snapshot.
#![no_main]

#[path = "../../tests/durability/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    hostile::read_snapshot(input);
});
