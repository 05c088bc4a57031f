//! The order in which a scan visits hashes, and its cursor.
//!
//! Plain hash order would do for the scan itself, but clients act on what it returns. Keys that are added or
//! removed in hash order leave one long stretch of the hash range far denser than the rest, which no table
//! can hold without long probes. So a scan cuts the keys into stripes of about one bucket's worth, and visits
//! them in bit-reversed order: what it has visited, and what it has not, are always spread evenly.
//!
//! A stripe is one class of fingerprints within a range of positions that is several buckets wide. A slot shows its
//! class but not its position, so only the slots at a range's ends are fetched and hashed for nothing.
//!
//! A scan keeps its stripes through resizes, which is why it misses nothing. It starts over, and returns some keys
//! again, if the number of keys changes so much that the stripes are far too wide or too narrow. It also starts over
//! if its cursor comes from another process, whose hashes differ. The cursor's top bits identify the process.
//!
//! ```text
//! high bits                                                low bits
//! | process | seed | the next unit | restarts, 2 bits | unit_bits, 5 bits |
//! ```

use std::ops::Range;

use super::Signature;

/// A page is a whole number of units, each of one or two keys. A stripe is `1 << STRIPE_BITS` units.
const STRIPE_BITS: u32 = 3;
/// A fingerprint's class is its remainder after division by this.
pub const CLASSES: u8 = 4;
const CLASS_BITS: u32 = CLASSES.ilog2();
const MIN_UNIT_BITS: u32 = STRIPE_BITS + CLASS_BITS;
/// A scan starts over when it is off by a factor of `1 << MISFIT_BITS`.
const MISFIT_BITS: u32 = 4;
/// So that a scan ends, however the number of keys swings and however many servers answer it in turn.
const MAX_RESTARTS: u64 = 3;
const RESTARTS_AT: u32 = 5;
const UNIT_AT: u32 = 7;
/// Lua and JavaScript keep a cursor in a double.
const CURSOR_BITS: u32 = f64::MANTISSA_DIGITS;
/// The process gets all the bits that a cursor has left, and the seed gives way to leave it this many.
const MIN_PROCESS_BITS: u32 = 10;
/// An odd number whose multiples are well scattered.
const SCATTER: u32 = 0x9E37_79B9;

/// How one scan goes through the hashes.
#[derive(Clone, Copy)]
struct Route {
    /// The hashes are cut into `1 << unit_bits` units.
    unit_bits: u32,
    seed: u64,
    /// Varies the order of the stripes, by the seed. Otherwise a client that keeps deleting the first page of a new
    /// scan would leave all keys in the last few stripes.
    shuffle: u64,
    restarts: u64,
}

/// The hashes that one call of a scan covers.
pub struct Page {
    route: Route,
    /// Numbered in the order of the route.
    units: Range<u64>,
}

/// The part of a page that lies in one stripe.
pub struct Stripe {
    pub positions: Range<u64>,
    pub class: u8,
}

/// Random bits that depend on this process's hash key.
fn process_bits() -> u64 {
    let [high, low] = [b"high", b"low_"].map(|word| u64::from(Signature::of(word).position));
    high << 32 | low
}

impl Route {
    fn new(unit_bits: u32, seed: u64, restarts: u64) -> Self {
        let unit_bits = unit_bits.max(MIN_UNIT_BITS);
        let seed = seed % (1 << Self::seed_bits(unit_bits));
        // Reversed, so that even short seeds start evenly spaced along the route.
        let shuffle = (seed as u32).wrapping_mul(SCATTER).reverse_bits() >> (32 - (unit_bits - STRIPE_BITS));
        Self { unit_bits, seed, shuffle: shuffle.into(), restarts }
    }

    fn seed_bits(unit_bits: u32) -> u32 {
        (unit_bits - STRIPE_BITS).min(CURSOR_BITS - MIN_PROCESS_BITS - UNIT_AT - unit_bits)
    }

    /// A route and the next unit on it. Any number gives a valid one.
    fn of_cursor(cursor: u64) -> (Self, u64) {
        let unit_bits = cursor as u32 % (1 << RESTARTS_AT);
        let route =
            Self::new(unit_bits, cursor >> (UNIT_AT + unit_bits), cursor >> RESTARTS_AT & MAX_RESTARTS);
        (route, (cursor >> UNIT_AT) % route.units())
    }

    fn cursor(self, unit: u64) -> u64 {
        let above_unit = process_bits() << Self::seed_bits(self.unit_bits) | self.seed;
        let cursor = (above_unit << self.unit_bits | unit) << UNIT_AT
            | self.restarts << RESTARTS_AT
            | u64::from(self.unit_bits);
        cursor % (1 << CURSOR_BITS)
    }

    #[inline]
    fn units(self) -> u64 {
        1 << self.unit_bits
    }

    /// The positions are cut into `1 << range_bits` ranges, each with a stripe for each class.
    #[inline]
    fn range_bits(self) -> u32 {
        self.unit_bits - MIN_UNIT_BITS
    }

    /// The unit that a hash is in. A route passes over all ranges once for each class, and changes the class
    /// from one range to the next, so that keys which come together have varied fingerprints.
    #[inline]
    fn unit_of(self, Signature { position, fingerprint }: Signature) -> u64 {
        let range = u64::from(position.reverse_bits()) % (1 << self.range_bits());
        let pass = (u64::from(fingerprint) ^ range) % u64::from(CLASSES);
        let within_stripe =
            u64::from(position >> (32 - self.range_bits() - STRIPE_BITS)) % (1 << STRIPE_BITS);
        ((pass << self.range_bits() | range) ^ self.shuffle) << STRIPE_BITS | within_stripe
    }

    /// The hashes of some units of one stripe.
    #[inline]
    fn stripe(self, units: Range<u64>) -> Stripe {
        let stripe = units.start >> STRIPE_BITS ^ self.shuffle;
        let (pass, range) = (stripe >> self.range_bits(), stripe % (1 << self.range_bits()));
        let width = Signature::END >> (self.range_bits() + STRIPE_BITS);
        let start = u64::from((range as u32).reverse_bits()) + units.start % (1 << STRIPE_BITS) * width;
        let positions = start..start + (units.end - units.start) * width;
        Stripe { positions, class: (pass ^ range) as u8 % CLASSES }
    }
}

impl Page {
    /// The page at `cursor` that has about `keys` of an index's `len`. `seed` shuffles a new scan.
    pub(super) fn at(cursor: u64, keys: u64, len: usize, seed: u32) -> Self {
        let (mut route, mut start) = Route::of_cursor(cursor);
        let unit_bits = (len as u32).max(1).ilog2();
        let fresh = Route::new(unit_bits, seed.into(), route.restarts + u64::from(cursor != 0));
        let is_foreign = route.cursor(start) != cursor;
        let is_too_coarse = fresh.units() >= route.units() << MISFIT_BITS;
        let is_too_fine = route.units() - start >= fresh.units() << MISFIT_BITS;
        if cursor == 0 || (is_foreign || is_too_coarse || is_too_fine) && route.restarts < MAX_RESTARTS {
            (route, start) = (fresh, 0);
        }
        // The keys that have gone may all be behind the cursor, so each unit ahead still counts as one.
        let units = match len as u64 {
            len if len <= keys => route.units(),
            len => (keys * route.units() / len.max(route.units())).max(1),
        };
        Self { route, units: start..route.units().min(start + units) }
    }

    /// Whether it covers every hash.
    pub fn is_whole(&self) -> bool {
        self.units == (0..self.route.units())
    }

    /// Whether a key belongs on it.
    #[inline]
    pub fn contains(&self, signature: Signature) -> bool {
        self.units.contains(&self.route.unit_of(signature))
    }

    /// Where the scan goes on, or 0 if it is over.
    pub fn next_cursor(&self) -> u64 {
        if self.units.end == self.route.units() { 0 } else { self.route.cursor(self.units.end) }
    }

    /// Its hashes, stripe by stripe.
    pub(super) fn stripes(&self) -> impl ExactSizeIterator<Item = Stripe> + Clone {
        let Range { start, end } = self.units;
        ((start >> STRIPE_BITS) as u32..end.div_ceil(1 << STRIPE_BITS) as u32).map(move |stripe| {
            let first = u64::from(stripe) << STRIPE_BITS;
            self.route.stripe(start.max(first)..end.min(first + (1 << STRIPE_BITS)))
        })
    }
}

/// Removes the slots that repeat an earlier one. Those of a long page are also sorted by id, since in hash order
/// they would crowd any index that the client puts their keys in.
pub(super) fn remove_repeats(slots: &mut Vec<(u32, u8)>) {
    const MAX_UNSORTED_SLOTS: usize = 512;
    const FILTER_BITS: u32 = 13;
    if slots.len() > MAX_UNSORTED_SLOTS {
        slots.sort_unstable_by_key(|&(id, fingerprint)| u64::from(id) << 8 | u64::from(fingerprint));
        return slots.dedup();
    }
    // A Bloom filter clears nearly every slot without a search.
    let (mut filter, mut kept) = ([0u64; (1 << FILTER_BITS) / 64], 0);
    for index in 0..slots.len() {
        let slot @ (id, fingerprint) = slots[index];
        let hash = (id << 8 | u32::from(fingerprint)).wrapping_mul(SCATTER) >> (32 - FILTER_BITS);
        let (word, bit) = (&mut filter[hash as usize / 64], 1 << (hash % 64));
        if *word & bit == 0 || !slots[..kept].contains(&slot) {
            (slots[kept], *word) = (slot, *word | bit);
            kept += 1;
        }
    }
    slots.truncate(kept);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_fits_a_double_and_gives_its_route_back_at_any_size() {
        for unit_bits in 0..32 {
            let route = Route::new(unit_bits, 0xDEAD_BEEF, MAX_RESTARTS);
            let cursor = route.cursor(route.units() - 1);
            let (read, unit) = Route::of_cursor(cursor);
            assert!(cursor < 1 << CURSOR_BITS && unit == route.units() - 1 && read.cursor(unit) == cursor);
            assert_eq!(read.shuffle, route.shuffle);
        }
    }

    #[test]
    fn the_stripes_of_any_cursors_page_are_what_it_contains() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let cursor = random.u64(..) >> random.u8(..64);
            let page = Page::at(cursor, random.u64(..100), random.usize(100..1 << 20), random.u32(..));
            let mut positions = 0;
            for Stripe { positions: Range { start, end }, class } in page.stripes() {
                let fingerprint = CLASSES * random.u8(1..64) + class;
                let contains = |position| page.contains(Signature { position: position as u32, fingerprint });
                assert!(contains(start) && contains(end - 1));
                positions += end - start;
            }
            let all = Signature::END * u64::from(CLASSES);
            assert_eq!(positions, (page.units.end - page.units.start) * (all >> page.route.unit_bits));
        }
    }

    #[test]
    fn a_cursor_of_another_process_starts_the_scan_over() {
        for len in [1000, 1 << 20, 1 << 31] {
            let cursor = Page::at(0, 100, len, 7).next_cursor();
            assert!(Page::at(cursor, 100, len, 8).units.start > 0);
            for bit in CURSOR_BITS - MIN_PROCESS_BITS..CURSOR_BITS {
                assert_eq!(Page::at(cursor ^ 1 << bit, 100, len, 8).units.start, 0);
            }
        }
    }

    #[test]
    fn repeated_slots_go_from_short_and_long_pages() {
        for len in [0, 200, 5000] {
            let distinct: Vec<_> = (0..len).map(|number| (number / 3, (number % 3) as u8)).collect();
            let mut slots = distinct.repeat(2);
            remove_repeats(&mut slots);
            assert!(slots == distinct, "{len}");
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
