//! Reading decimal digits.

/// From 1 to 10^16.
pub static POWERS_OF_TEN: [u64; 17] = {
    let (mut powers, mut exponent) = ([0; 17], 0);
    while exponent < powers.len() {
        powers[exponent] = 10u64.pow(exponent as u32);
        exponent += 1;
    }
    powers
};

/// Parses a decimal integer as Redis does: no plus sign, blanks or leading zeros.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if digits.first() == Some(&b'0') {
        return None;
    }
    let (magnitude, []) = leading_digits(0, digits)? else { return None };
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { i64::try_from(magnitude).ok() }
}

/// `value` with the digits that `text` starts with appended, and what follows those. `None` if there are none,
/// or if `text` is longer than the nineteen that cannot overflow.
#[inline(always)]
pub(super) fn leading_digits(mut value: u64, text: &[u8]) -> Option<(u64, &[u8])> {
    let mut rest = Some(text).filter(|text| text.len() <= 19)?;
    while let Some((&eight, after)) = rest.split_first_chunk()
        && let Some(number) = parse_eight(eight)
    {
        (value, rest) = (value * 100_000_000 + number, after);
    }
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (value, rest) = (value * 10 + u64::from(digit - b'0'), after);
    }
    (rest.len() < text.len()).then_some((value, rest))
}

/// Eight digits at once: pairs, then fours, then all, each by a multiplication that serves every lane.
#[inline]
fn parse_eight(text: [u8; 8]) -> Option<u64> {
    const LANES: u64 = u64::from_le_bytes([1; 8]);
    let digits = u64::from_le_bytes(text) ^ (LANES * u64::from(b'0'));
    if (digits | digits.wrapping_add(LANES * 6)) & (LANES * 0xf0) != 0 {
        return None;
    }
    let twos = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

#[cfg(test)]
mod tests {
    use super::parse_integer;

    #[test]
    fn integers_parse_as_they_print_and_nothing_else_does() {
        let mut random = fastrand::Rng::with_seed(6);
        for number in (0..20_000)
            .map(|_| random.i64(..) >> random.u8(..64))
            .chain([i64::MIN, i64::MAX])
            .collect::<Vec<_>>()
        {
            let mut text = number.to_string().into_bytes();
            assert_eq!(parse_integer(&text), Some(number));
            let at = random.usize(..text.len());
            text[at] = random.u8(..);
            let expected = str::from_utf8(&text)
                .ok()
                .and_then(|text| text.parse::<i64>().ok().filter(|parsed| parsed.to_string() == text));
            assert_eq!(parse_integer(&text), expected);
        }
    }
}
