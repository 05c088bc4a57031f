//! LZF: runs of literal bytes, and references to what came before.

/// Replaces `out` with exactly `length` bytes. It grows only as they are produced.
pub fn decompress(mut input: &[u8], length: usize, out: &mut Vec<u8>) -> Option<()> {
    out.clear();
    while let Some(control) = next(&mut input).filter(|_| out.len() <= length) {
        let run = match control >> 5 {
            0 => {
                out.extend_from_slice(input.split_off(..=control)?);
                continue;
            }
            7 => 9 + next(&mut input)?,
            short => 2 + short,
        };
        let start = out.len().checked_sub(((control & 0x1f) << 8 | next(&mut input)?) + 1)?;
        // A run may reach into the bytes that it produces.
        let end = out.len() + run;
        while out.len() < end {
            out.extend_from_within(start..out.len().min(start + end - out.len()));
        }
    }
    (out.len() == length).then_some(())
}

fn next(input: &mut &[u8]) -> Option<usize> {
    input.split_off_first().map(|&byte| byte.into())
}
