use std::fmt;

/// A RESP2 or RESP3 reply, with nothing lost. It prints as `[a 1 nil]`, and a push as `>[a 1]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tree {
    pub marker: u8,
    pub is_null: bool,
    pub text: Vec<u8>,
    pub items: Vec<Tree>,
}

impl Tree {
    /// The replies in `bytes`, which must all be whole and well-formed.
    pub fn parse_all(mut bytes: &[u8]) -> Vec<Self> {
        std::iter::from_fn(|| (!bytes.is_empty()).then(|| Self::take(&mut bytes))).collect()
    }

    pub fn take(bytes: &mut &[u8]) -> Self {
        let end = bytes.iter().position(|byte| b"\r\n".contains(byte)).expect("a line ends");
        let (marker, line) = (bytes[0], &bytes[1..end]);
        *bytes = bytes[end..].strip_prefix(b"\r\n").expect("a line ends in CR LF");
        let length = || str::from_utf8(line).unwrap().parse::<usize>().unwrap();
        let mut tree = Self { marker, ..Self::default() };
        match (marker, line) {
            (b'_', b"") | (b'$' | b'*', b"-1") => tree.is_null = true,
            (b'+' | b'-' | b':' | b',' | b'#', _) => tree.text = line.to_vec(),
            (b'$' | b'=', _) => {
                tree.text = bytes[..length()].to_vec();
                *bytes = bytes[length()..].strip_prefix(b"\r\n").expect("a string ends in CR LF");
            }
            (b'*' | b'~' | b'>', _) => tree.items = (0..length()).map(|_| Self::take(bytes)).collect(),
            (b'%', _) => tree.items = (0..2 * length()).map(|_| Self::take(bytes)).collect(),
            _ => panic!("no reply starts with {marker}"),
        }
        tree
    }

    pub fn is_error(&self) -> bool {
        self.marker == b'-'
    }

    pub fn number(&self) -> Option<f64> {
        str::from_utf8(&self.text).ok()?.parse().ok()
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items = self.items.iter().map(Self::to_string).collect::<Vec<_>>().join(" ");
        match self.marker {
            _ if self.is_null => f.write_str("nil"),
            b'>' => write!(f, ">[{items}]"),
            b'*' | b'~' | b'%' => write!(f, "[{items}]"),
            _ => f.write_str(&String::from_utf8_lossy(&self.text)),
        }
    }
}
