//! Building blocks that the sorted set and the keyspace share: memory, hashing and the hash index.

mod accounting;
mod index;
mod paged;
mod region;
mod simd;

pub use accounting::{CountingAllocator, allocated_bytes};
pub use index::{Index, Owners, Signature};
pub use paged::Paged;
pub use region::{HUGE_PAGE_BYTES, Region};
pub use simd::{SetBits, matching_bytes, prefetch, prefetch_bytes};
