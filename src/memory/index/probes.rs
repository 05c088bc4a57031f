//! Counts the buckets that are read beyond a key's first, so that tests can bound work without a clock.

use std::cell::Cell;

thread_local!(static EXTRA_PROBES: Cell<usize> = const { Cell::new(0) });

pub(super) fn note() {
    EXTRA_PROBES.set(EXTRA_PROBES.get() + 1);
}

/// How many buckets all indexes read during `work`, apart from the first of each search.
pub fn count_extra_probes(work: impl FnOnce()) -> usize {
    let before = EXTRA_PROBES.get();
    work();
    EXTRA_PROBES.get() - before
}
