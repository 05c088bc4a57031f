//! What the `resp` and `sbe` targets share.

#[path = "../../tests/service/harness/mod.rs"]
mod harness;

pub use harness::Wire;
pub use harness::torture::converse;

/// Half of the time adds a whole request at either end, so that no seed corpus is needed.
pub fn mutate(wire: Wire, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let request =
        if seed.is_multiple_of(2) { harness::torture::sample(wire, (seed / 4).into()) } else { Vec::new() };
    let grown = size + request.len();
    if request.is_empty() || grown > max_size {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    data[size..grown].copy_from_slice(&request);
    if seed.is_multiple_of(4) {
        data[..grown].rotate_right(request.len());
    }
    grown
}
