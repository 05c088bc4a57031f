//! Any bytes as a script, or as arguments of the native libraries.
#![no_main]

#[path = "../../tests/lua/driver.rs"]
mod driver;
#[path = "../../tests/lua/inputs.rs"]
mod inputs;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|input: &[u8]| {
    driver::run(input);
});

// Now and then starts afresh from a generated input, so that no seed corpus is needed.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let generate = || inputs::generate(&mut fastrand::Rng::with_seed(seed.into()));
    match seed.is_multiple_of(8).then(generate).filter(|input| input.len() <= max_size) {
        Some(input) => {
            data[..input.len()].copy_from_slice(&input);
            input.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});
