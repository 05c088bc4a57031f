//! Comparisons and searches over a few bytes or items, without calls or unpredictable branches.

/// For how many of at most 128 items the test holds, given that those come first.
#[inline(always)]
pub fn count_leading<T>(items: &[T], holds: impl Fn(&T) -> bool) -> usize {
    debug_assert!(items.len() <= 128);
    let skipped = if items.len() > 64 { 64 * usize::from(holds(&items[63])) } else { 0 };
    skipped + count_among_64(&items[skipped..], holds)
}

/// Two rounds of independent probes finish sooner than a bisection's six that wait for each other.
#[inline(always)]
fn count_among_64<T>(items: &[T], holds: impl Fn(&T) -> bool) -> usize {
    let Some(last) = items.len().checked_sub(1) else { return 0 };
    let probe = |index: usize| usize::from(holds(&items[index.min(last)]));
    let base = 8 * (1..8).map(|eighth| probe(8 * eighth - 1)).sum::<usize>();
    (base + (0..8).map(|offset| probe(base + offset)).sum::<usize>()).min(items.len())
}

/// `a == b`, inline for the lengths that keys and members usually have.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            8..=16 => same_ends::<8>(a, b),
            4..8 => same_ends::<4>(a, b),
            1..4 => same_ends::<1>(a, b) & (a[a.len() / 2] == b[a.len() / 2]),
            17..=32 => same_ends::<16>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_every_prefix_of_every_length() {
        let numbers: Vec<usize> = (0..128).collect();
        for (len, count) in (0..=128).flat_map(|len| (0..=len).map(move |count| (len, count))) {
            assert_eq!(count_leading(&numbers[..len], |&number| number < count), count);
        }
    }

    #[test]
    fn sees_a_difference_in_any_byte() {
        for len in 0..40 {
            let bytes = vec![7; len];
            assert!(same_bytes(&bytes, &bytes.clone()) && !same_bytes(&bytes, &vec![7; len + 1]));
            assert!((0..len).all(|at| !same_bytes(&bytes, &[&bytes[..at], &[8], &bytes[at + 1..]].concat())));
        }
    }
}
