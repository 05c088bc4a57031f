//! The order in which a scan visits hash positions, and its cursor.
//!
//! Plain hash order would do for the scan itself, but clients act on what it returns. Keys that are added or
//! removed in hash order leave one long stretch of the hash range far denser than the rest, which no table
//! can hold without long probes. So a scan cuts the range into stripes of about one bucket's keys, and visits
//! them in bit-reversed order: what it has visited, and what it has not, are always spread evenly.
//!
//! A scan keeps its stripes through resizes, which is why it misses nothing. If the number of keys changes
//! so much that they are far too wide or too narrow, it starts over with new ones, and returns some keys again.
//!
//! ```text
//! high bits                                      low bits
//! | shuffle | the next unit | restarts, 3 bits | unit_bits, 5 bits |
//! ```

use std::ops::Range;

use super::Signature;

/// A page is a whole number of units, each of one or two keys. A stripe is `1 << STRIPE_BITS` units.
const STRIPE_BITS: u32 = 3;
/// A scan starts over when it is off by a factor of `1 << MISFIT_BITS`.
const MISFIT_BITS: u32 = 4;
/// So that a scan ends however the number of keys swings.
const MAX_RESTARTS: u64 = 7;
const RESTARTS_AT: u32 = 5;
const UNIT_AT: u32 = 8;
/// Lua and JavaScript keep a cursor in a double.
const CURSOR_BITS: u32 = f64::MANTISSA_DIGITS;

/// How one scan goes through the hash range.
#[derive(Clone, Copy)]
struct Route {
    /// The range is cut into `1 << unit_bits` units.
    unit_bits: u32,
    /// Varies the order of the stripes. Otherwise a client that keeps deleting the first page of a new scan
    /// would leave all keys in the last few stripes.
    shuffle: u64,
    restarts: u64,
}

/// The hash positions that one call of a scan covers.
pub struct Page {
    route: Route,
    /// Numbered in the order of the route.
    units: Range<u64>,
}

impl Route {
    fn new(len: usize, seed: u32, restarts: u64) -> Self {
        let unit_bits = (len as u32).max(1 << STRIPE_BITS).ilog2();
        let shuffle_bits = (unit_bits - STRIPE_BITS).min(CURSOR_BITS - UNIT_AT - unit_bits);
        let shuffle = u64::from(seed.wrapping_mul(0x9E37_79B9)) >> (32 - shuffle_bits);
        Self { unit_bits, shuffle, restarts }
    }

    /// A route and the next unit on it. Any number gives a valid one.
    fn of_cursor(cursor: u64) -> (Self, u64) {
        let unit_bits = (cursor as u32 % (1 << RESTARTS_AT)).max(STRIPE_BITS);
        let shuffle = (cursor >> (UNIT_AT + unit_bits)) % (1 << (unit_bits - STRIPE_BITS));
        let route = Self { unit_bits, shuffle, restarts: cursor >> RESTARTS_AT & MAX_RESTARTS };
        (route, (cursor >> UNIT_AT) % route.units())
    }

    fn cursor(self, unit: u64) -> u64 {
        (self.shuffle << self.unit_bits | unit) << UNIT_AT
            | self.restarts << RESTARTS_AT
            | u64::from(self.unit_bits)
    }

    #[inline]
    fn units(self) -> u64 {
        1 << self.unit_bits
    }

    /// The unit that a position is in.
    #[inline]
    fn unit_of(self, position: u32) -> u64 {
        let stripe = u64::from(position.reverse_bits()) % (self.units() >> STRIPE_BITS);
        let within_stripe = u64::from(position >> (32 - self.unit_bits)) % (1 << STRIPE_BITS);
        (stripe ^ self.shuffle) << STRIPE_BITS | within_stripe
    }

    /// The positions of some units of one stripe.
    #[inline]
    fn positions(self, units: Range<u64>) -> Range<u64> {
        let stripe_start = u64::from(((units.start >> STRIPE_BITS ^ self.shuffle) as u32).reverse_bits());
        let width = Signature::END >> self.unit_bits;
        let start = stripe_start + units.start % (1 << STRIPE_BITS) * width;
        start..start + (units.end - units.start) * width
    }
}

impl Page {
    /// The page at `cursor` that has about `keys` of an index's `len`. `seed` shuffles a new scan.
    pub(super) fn at(cursor: u64, keys: u64, len: usize, seed: u32) -> Self {
        let (mut route, mut start) = Route::of_cursor(cursor);
        let fresh = Route::new(len, seed, route.restarts + u64::from(cursor != 0));
        let is_too_coarse = fresh.units() >= route.units() << MISFIT_BITS;
        let is_too_fine = route.units() - start >= fresh.units() << MISFIT_BITS;
        if cursor == 0 || (is_too_coarse || is_too_fine) && route.restarts < MAX_RESTARTS {
            (route, start) = (fresh, 0);
        }
        // The keys that have gone may all be behind the cursor, so each unit ahead still counts as one.
        let units = match len as u64 {
            len if len <= keys => route.units(),
            len => (keys * route.units() / len.max(route.units())).max(1),
        };
        Self { route, units: start..route.units().min(start + units) }
    }

    /// Whether it covers every position.
    pub fn is_whole(&self) -> bool {
        self.units == (0..self.route.units())
    }

    /// Whether a key belongs on it.
    #[inline]
    pub fn contains(&self, signature: Signature) -> bool {
        self.units.contains(&self.route.unit_of(signature.position))
    }

    /// Where the scan goes on, or 0 if it is over.
    pub fn next_cursor(&self) -> u64 {
        if self.units.end == self.route.units() { 0 } else { self.route.cursor(self.units.end) }
    }

    /// Its positions, as a range for each stripe.
    pub(super) fn stripes(&self) -> impl ExactSizeIterator<Item = Range<u64>> + Clone {
        let Range { start, end } = self.units;
        ((start >> STRIPE_BITS) as u32..end.div_ceil(1 << STRIPE_BITS) as u32).map(move |stripe| {
            let first = u64::from(stripe) << STRIPE_BITS;
            self.route.positions(start.max(first)..end.min(first + (1 << STRIPE_BITS)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_fits_a_double_and_gives_its_route_back_at_any_size() {
        for len in (3..32).map(|bits| 1 << bits) {
            let route = Route::new(len, 0xDEAD_BEEF, MAX_RESTARTS);
            let cursor = route.cursor(route.units() - 1);
            let (read, unit) = Route::of_cursor(cursor);
            assert!(cursor < 1 << CURSOR_BITS && unit == route.units() - 1 && read.cursor(unit) == cursor);
        }
    }

    #[test]
    fn the_stripes_of_any_cursors_page_are_what_it_contains() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let cursor = random.u64(..) >> random.u8(..64);
            let page = Page::at(cursor, random.u64(..100), random.usize(100..1 << 20), random.u32(..));
            let contains =
                |position: u64| page.contains(Signature { position: position as u32, fingerprint: 1 });
            assert!(page.stripes().all(|stripe| contains(stripe.start) && contains(stripe.end - 1)));
            let positions = page.stripes().map(|stripe| stripe.end - stripe.start).sum::<u64>();
            assert_eq!(
                positions,
                (page.units.end - page.units.start) * (Signature::END >> page.route.unit_bits)
            );
        }
    }

    #[test]
    fn a_scan_ends_soon_after_a_collapse_and_despite_any_swings() {
        let pages = |len_at: fn(usize) -> usize| {
            let mut cursor = 0;
            (0..1_000_000).position(|page| {
                cursor = Page::at(cursor, 10, len_at(page), 0).next_cursor();
                cursor == 0
            })
        };
        assert!(pages(|page| if page < 5 { 1_000_000 } else { 100 }).is_some_and(|pages| pages < 30));
        assert!(pages(|page| [100_000, 100][page % 2]).is_some());
    }
}
