//! Compares a client's word with a name in any case, several letters at a time.

/// Whether `word` spells `keyword`, which is written in lower case.
#[inline(always)]
pub fn is_keyword(word: &[u8], keyword: &str) -> bool {
    let keyword = keyword.as_bytes();
    word.len() == keyword.len()
        && match word.len() {
            4..8 => same_ends::<4>(word, keyword),
            8..=16 => same_ends::<8>(word, keyword),
            _ => word.eq_ignore_ascii_case(keyword),
        }
}

/// Compares the first and the last `N` bytes, which together cover a word of `N` to `2 * N`.
#[inline(always)]
fn same_ends<const N: usize>(word: &[u8], keyword: &[u8]) -> bool {
    const CASE_BITS: u64 = u64::from_le_bytes([0x20; 8]);
    let same_at = |at: usize| {
        let [given, known] = [word, keyword].map(|text| {
            let mut bytes = [0; 8];
            bytes[..N].copy_from_slice(&text[at..at + N]);
            u64::from_le_bytes(bytes)
        });
        // Sets the case bit wherever the keyword has a letter. In a keyword, only letters have both 0x20 and 0x40.
        given | (known & known >> 1 & CASE_BITS) == known
    };
    same_at(0) & same_at(word.len() - N)
}

#[cfg(test)]
mod tests {
    use super::is_keyword;
    use crate::gateway::COMMANDS;

    #[test]
    fn ignores_the_case_of_letters_and_nothing_else() {
        for name in COMMANDS.iter().map(|command| command.name) {
            for (at, byte) in (0..name.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
                let mut word = name.as_bytes().to_vec();
                word[at] = byte;
                assert_eq!(is_keyword(&word, name), word.eq_ignore_ascii_case(name.as_bytes()));
            }
        }
    }
}
