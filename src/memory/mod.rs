//! Building blocks that the sorted set and the keyspace share: memory, hashing and the hash index.

mod accounting;
mod buffer;
mod index;
mod map;
mod paged;
mod region;
mod search;
mod simd;
mod small;
mod sparse;

pub use accounting::{
    CountingAllocator, Tally, allocated_bytes, heap_size, note_uncounted_free, release_empty_pages,
    trim_heap_in_background,
};
pub use buffer::{Buffer, BufferMut, Exemption, data_bytes};
#[cfg(test)]
pub use index::count_extra_probes;
pub use index::{Index, Owners, Page, Signature};
pub use map::{Keyed, Map};
pub use paged::Paged;
pub use region::Region;
pub use search::{count_leading, count_leading_cheap, retain_marked, same_bytes, shared_len};
pub use simd::{SetBits, matching_bytes, prefetch, prefetch_bytes, prefetch_lines, prefetch_value};
pub use small::{SmallBytes, UnalignedBox};
pub use sparse::remove_and_shrink;
