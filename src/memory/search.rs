//! Comparisons and searches over a few bytes or items, without calls or unpredictable branches.

use arrayvec::ArrayVec;

use super::SetBits;

/// For how many of at most 128 items the test, which is also given their index, holds, if those come first.
#[inline(always)]
pub fn count_leading<T>(items: &[T], holds: impl Fn(usize, &T) -> bool) -> usize {
    debug_assert!(items.len() <= 128);
    let skipped = if items.len() > 64 && holds(63, &items[63]) { 64 } else { 0 };
    let items = &items[skipped..];
    let Some(last) = items.len().checked_sub(1) else { return 0 };
    // Two rounds of independent probes finish sooner than a bisection's six that wait for each other.
    let mut count = 0;
    let Some(last_start) = items.len().checked_sub(8) else {
        for index in 0..7 {
            count += usize::from(holds(skipped + last.min(index), &items[last.min(index)]));
        }
        return skipped + count.min(items.len());
    };
    for nth in 1..8 {
        let index = last.min(8 * nth - 1);
        count += usize::from(holds(skipped + index, &items[index]));
    }
    let start = last_start.min(8 * count);
    let group = items[start..].first_chunk::<8>().expect("it starts early enough");
    count = skipped + start;
    for (nth, item) in group.iter().enumerate() {
        count += usize::from(holds(skipped + start + nth, item));
    }
    count
}

/// The same for a test so cheap that it is best made on sixteen neighbours at once, with vector instructions.
#[inline(always)]
pub fn count_leading_cheap<T>(items: &[T], holds: impl Fn(&T) -> bool) -> usize {
    const GROUP: usize = 16;
    if !(GROUP..=4 * GROUP).contains(&items.len()) {
        return count_leading(items, |_, item| holds(item));
    }
    let groups: usize =
        (1..4).map(|nth| usize::from(holds(&items[(GROUP * nth).min(items.len()) - 1]))).sum();
    let start = (GROUP * groups).min(items.len() - GROUP);
    let group = items[start..].first_chunk::<GROUP>().expect("it starts early enough");
    start + usize::from(group.iter().fold(0u16, |count, item| count + u16::from(holds(item))))
}

/// Keeps the items whose bits are set in `marks`, of fewer than 64.
#[inline(always)]
pub fn retain_marked<T: Copy, const N: usize>(items: &mut ArrayVec<T, N>, marks: u64) {
    let kept = SetBits(marks & ((1 << items.len()) - 1));
    kept.enumerate().for_each(|(to, from)| items[to] = items[from]);
    items.truncate(kept.0.count_ones() as usize);
}

/// How many bytes two texts start with in common.
#[inline]
pub fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks().0);
    for (index, (&a, &b)) in words.enumerate() {
        if a != b {
            return 8 * index + (u64::from_le_bytes(a) ^ u64::from_le_bytes(b)).trailing_zeros() as usize / 8;
        }
    }
    let whole = a.len().min(b.len()) / 8 * 8;
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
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
        for (len, count) in (0..=128).flat_map(|len| (0..=len).map(move |count| (len, count))) {
            assert_eq!(count_leading(&vec![(); len], |index, ()| index < count), count);
            assert_eq!(count_leading_cheap(&Vec::from_iter(0..len), |&item| item < count), count);
        }
    }

    #[test]
    fn sees_a_difference_in_any_byte() {
        for len in 0..40 {
            let bytes = vec![7; len];
            assert!(same_bytes(&bytes, &bytes.clone()) && !same_bytes(&bytes, &vec![7; len + 1]));
            assert_eq!(shared_len(&bytes, &vec![7; len + 1]), len);
            for at in 0..len {
                let other = [&bytes[..at], &[8], &bytes[at + 1..]].concat();
                assert_eq!((same_bytes(&bytes, &other), shared_len(&bytes, &other)), (false, at));
            }
        }
    }
}
