//! The three ways in which a small value is packed into one string, as elements that end at a byte of 255.

use std::borrow::Cow;

use super::signed;

const END: u8 = 255;
/// In a ziplist or a zipmap, a length of four bytes follows.
const LONG: u8 = 254;

#[derive(Clone, Copy)]
pub enum Packing {
    /// Since Redis 7.
    Listpack,
    /// Redis 2.6 to 6.
    Ziplist,
    /// Hashes before that.
    Zipmap,
}

#[derive(Clone, Copy)]
pub enum Element<'a> {
    Bytes(&'a [u8]),
    Integer(i64),
}

impl<'a> Element<'a> {
    pub fn text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Bytes(bytes) => bytes.into(),
            Self::Integer(integer) => integer.to_string().into_bytes().into(),
        }
    }
}

/// The elements of a packed value, two by two.
#[derive(Clone)]
pub struct Pairs<'a> {
    packing: Packing,
    rest: &'a [u8],
}

impl<'a> Pairs<'a> {
    /// The pairs and their number; `None` unless the whole of `packed` is well formed.
    pub fn new(packing: Packing, packed: &'a [u8]) -> Option<(Self, u64)> {
        let (header, body) = packed.split_at_checked(match packing {
            Packing::Listpack => 6,
            Packing::Ziplist => 10,
            Packing::Zipmap => 1,
        })?;
        let pairs = Self { packing, rest: body.strip_suffix(&[END])? };
        let (mut walk, mut count) = (pairs.clone(), 0);
        while !walk.rest.is_empty() {
            walk.next()?;
            count += 1;
        }
        let fits_header = match *header {
            [a, b, c, d, .., low, high] => {
                let elements = u16::from_le_bytes([low, high]);
                u32::from_le_bytes([a, b, c, d]) as usize == packed.len()
                    && (elements == u16::MAX || u64::from(elements) == 2 * count)
            }
            _ => header[0] >= LONG || u64::from(header[0]) == count,
        };
        fits_header.then_some((pairs, count))
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn word(&mut self) -> Option<u32> {
        self.take(4)?.try_into().ok().map(u32::from_le_bytes)
    }

    fn bytes(&mut self, length: u32) -> Option<Element<'a>> {
        self.take(length as usize).map(Element::Bytes)
    }

    fn integer(&mut self, width: usize) -> Option<Element<'a>> {
        self.take(width).map(signed).map(Element::Integer)
    }

    fn listpack_element(&mut self) -> Option<Element<'a>> {
        let before = self.rest.len();
        let first = self.byte()?;
        let element = match first {
            0..0x80 => Element::Integer(first.into()),
            0x80..0xc0 => self.bytes((first & 0x3f).into())?,
            0xc0..0xe0 => Element::Integer((i16::from_be_bytes([first, self.byte()?]) << 3 >> 3).into()),
            0xe0..0xf0 => {
                self.byte().and_then(|low| self.bytes(u16::from_be_bytes([first & 0xf, low]).into()))?
            }
            0xf0 => self.word().and_then(|length| self.bytes(length))?,
            0xf1..=0xf3 => self.integer(usize::from(first - 0xf1) + 2)?,
            0xf4 => self.integer(8)?,
            _ => return None,
        };
        // Its size follows, seven bits to a byte. Some releases pad a size of all ones with a zero in front.
        let size_bytes = (before - self.rest.len()).ilog2() as usize / 7 + 1;
        self.take(size_bytes + usize::from(self.rest.first() == Some(&0)))?;
        Some(element)
    }

    fn ziplist_element(&mut self) -> Option<Element<'a>> {
        let _size_of_previous = self.length()?;
        match self.byte()? {
            length @ 0..0x40 => self.bytes(length.into()),
            high @ 0x40..0x80 => {
                self.byte().and_then(|low| self.bytes(u16::from_be_bytes([high & 0x3f, low]).into()))
            }
            0x80 => self.word().and_then(|length| self.bytes(length.swap_bytes())),
            0xc0 => self.integer(2),
            0xd0 => self.integer(4),
            0xe0 => self.integer(8),
            0xf0 => self.integer(3),
            0xfe => self.integer(1),
            small @ 0xf1..=0xfd => Some(Element::Integer((small - 0xf1).into())),
            _ => None,
        }
    }

    fn zipmap_pair(&mut self) -> Option<[Element<'a>; 2]> {
        let name = self.length().and_then(|length| self.bytes(length))?;
        let (length, unused) = (self.length()?, self.byte()?);
        let value = self.bytes(length)?;
        self.take(unused.into()).map(|_| [name, value])
    }

    fn length(&mut self) -> Option<u32> {
        match self.byte()? {
            END => None,
            LONG => self.word(),
            short => Some(short.into()),
        }
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = [Element<'a>; 2];

    fn next(&mut self) -> Option<Self::Item> {
        match self.packing {
            Packing::Listpack => Some([self.listpack_element()?, self.listpack_element()?]),
            Packing::Ziplist => Some([self.ziplist_element()?, self.ziplist_element()?]),
            Packing::Zipmap => self.zipmap_pair(),
        }
    }
}
