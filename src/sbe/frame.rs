//! Framing, and the check that makes a frame safe for the generated decoders.
//!
//! ```text
//! 0            4        6             8            10         12        14
//! | length u32 | 0xEB50 | blockLength | templateId | schemaId | version | correlationId u64, fields, groups, data
//! |      big-endian     |                 little-endian
//! ```

use super::message::{SCHEMA_ID, SCHEMA_VERSION, template};
use super::{header, twin};
use crate::protocol::Error;
use crate::protocol::limits::SizeLimit;

const TLS_ALERT: u8 = 0x15;
const ENCODING: [u8; 2] = [0xEB, 0x50];
const HEADER_BYTES: usize = 14;
const CORRELATION_BYTES: usize = 8;
pub(super) const GROUP_HEADER_BYTES: usize = 6;
pub(super) const LENGTH_BYTES: usize = 4;

/// What the schema says about one message.
#[derive(Debug)]
pub struct Template {
    /// The id in its header.
    pub id: u16,
    /// Its name in the schema.
    pub name: &'static str,
    /// The Redis command that it counts as, or `reply`.
    pub command: &'static str,
    /// The version of the schema that added it.
    pub since_version: u16,
    /// Its layout.
    pub shape: Shape,
}

/// The layout of a message or of a group's entry.
#[derive(Debug)]
pub struct Shape {
    /// The size of the fixed fields, by schema version.
    pub block_lengths: [usize; SCHEMA_VERSION as usize + 1],
    /// Their size without the int64 twins of its scores, which a block may leave out.
    pub twinless_length: usize,
    /// The groups that follow them.
    pub groups: &'static [Shape],
    /// The number of byte strings that follow those.
    pub data_count: usize,
}

/// The length of the frame that `input` starts with, once its first six bytes are there.
#[inline]
pub fn frame_length(input: &[u8], limit: &SizeLimit) -> Result<Option<usize>, Error> {
    let Some(&[a, b, c, d, encoding @ ..]) = input.first_chunk::<6>() else { return Ok(None) };
    let length = u32::from_be_bytes([a, b, c, d]) as usize;
    if encoding != ENCODING {
        return Err(Error::protocol(match a {
            TLS_ALERT => "not an SBE frame, but TLS: connect with sbes://",
            _ => "not an SBE frame; Redis clients belong on the RESP port",
        }));
    }
    if length < HEADER_BYTES + CORRELATION_BYTES {
        return Err(Error::protocol("frame is shorter than its header"));
    }
    limit.check(length).map_err(|error| Error::protocol(error.text))?;
    Ok(Some(length))
}

/// A whole frame whose lengths and counts all stay inside it.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    header: &'a [u8; HEADER_BYTES + CORRELATION_BYTES],
    bytes: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Checks the frame that `input` starts with; `None` until all of it is there.
    /// A message that this build does not know passes, so that it can be answered or skipped.
    #[inline(always)]
    pub fn parse(input: &'a [u8], limit: &SizeLimit) -> Result<Option<Self>, Error> {
        let Some(bytes) = frame_length(input, limit)?.and_then(|length| input.get(..length)) else {
            return Ok(None);
        };
        let frame = Self { header: bytes.first_chunk().expect("the length covers the header"), bytes };
        if frame.header_field(10) != SCHEMA_ID {
            return Err(Error::protocol("frame is of another schema"));
        }
        if let Some(template) = template(frame.template_id()) {
            let version = usize::from(frame.version().min(SCHEMA_VERSION));
            if !walk(&template.shape, frame.body(), frame.block_length().into(), version, |length, known| {
                length >= known
            })
            .is_some_and(<[u8]>::is_empty)
            {
                return Err(Error::protocol(format!("{} does not fit its frame", template.name)));
            }
        }
        Ok(Some(frame))
    }

    /// Whether the message or one of its groups has more fixed fields than this build knows of its version.
    pub fn has_unknown_fields(&self) -> bool {
        let Some(Template { shape, .. }) = template(self.template_id()) else { return false };
        let version = usize::from(self.version().min(SCHEMA_VERSION));
        let is_known = |length, known| length == known;
        walk(shape, self.body(), self.block_length().into(), version, is_known).is_none()
    }

    /// The whole frame.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Which message it holds.
    #[inline]
    pub fn template_id(&self) -> u16 {
        header::template_id(self.header)
    }

    /// The sender's schema version.
    #[inline]
    pub fn version(&self) -> u16 {
        self.header_field(12)
    }

    /// The first field of every message.
    #[inline]
    pub fn correlation_id(&self) -> u64 {
        header::correlation_id(self.header)
    }

    #[inline]
    pub(super) fn block_length(&self) -> u16 {
        self.header_field(6)
    }

    /// Whether one of its blocks has twins, which would start at `twinless_length`.
    #[inline(always)]
    pub(super) fn has_twins(&self, block_length: u16, twinless_length: u16) -> bool {
        block_length > twinless_length && self.version() >= twin::SINCE_VERSION
    }

    #[inline]
    pub(super) fn body(&self) -> &'a [u8] {
        &self.bytes[HEADER_BYTES..]
    }

    /// The bytes at the coordinates that a generated decoder returned.
    #[inline]
    pub(super) fn slice(&self, (offset, length): (usize, usize)) -> &'a [u8] {
        &self.body()[offset..offset + length]
    }

    #[inline]
    fn header_field(&self, at: usize) -> u16 {
        u16::from_le_bytes([self.header[at], self.header[at + 1]])
    }
}

/// Steps over a message, and returns the bytes after it. Returns `None` if the message is truncated, or if
/// `accepts(actual length, length in the schema)` is false for one of its blocks.
#[inline(always)]
fn walk<'a>(
    shape: &Shape,
    body: &'a [u8],
    block_length: usize,
    version: usize,
    accepts: impl Fn(usize, usize) -> bool,
) -> Option<&'a [u8]> {
    let accepts = |length, shape: &Shape| {
        let known = shape.block_lengths[version];
        let ends_with_twins = known == shape.block_lengths[usize::from(twin::SINCE_VERSION)];
        accepts(length, known) || ends_with_twins && length == shape.twinless_length
    };
    let mut rest = body.get(block_length..).filter(|_| accepts(block_length, shape))?;
    for group in shape.groups {
        let (&[low, high, count @ ..], entries) = rest.split_first_chunk::<GROUP_HEADER_BYTES>()?;
        let entry_length = usize::from(u16::from_le_bytes([low, high]));
        rest = accepts(entry_length, group).then_some(entries)?;
        // Every entry takes at least a byte, so the frame's length bounds this loop even if the count is wrong.
        for _ in 0..u32::from_le_bytes(count) {
            rest = skip_data(rest.get(entry_length..)?, group.data_count)?;
        }
    }
    skip_data(rest, shape.data_count)
}

#[inline(always)]
fn skip_data(mut bytes: &[u8], count: usize) -> Option<&[u8]> {
    for _ in 0..count {
        let (length, rest) = bytes.split_first_chunk::<LENGTH_BYTES>()?;
        bytes = rest.get(u32::from_le_bytes(*length) as usize..)?;
    }
    Some(bytes)
}

/// Appends a frame's header and returns its zeroed body.
#[inline(always)]
pub(super) fn append_frame(
    out: &mut Vec<u8>,
    template_id: u16,
    version: u16,
    block_length: u16,
    body_length: usize,
) -> &mut [u8] {
    let start = out.len();
    out.resize(start + HEADER_BYTES + body_length, 0);
    let frame = &mut out[start..];
    set_length(frame, HEADER_BYTES + body_length);
    frame[4..6].copy_from_slice(&ENCODING);
    let fields = [block_length, template_id, SCHEMA_ID, version].map(u16::to_le_bytes);
    frame[6..HEADER_BYTES].copy_from_slice(fields.as_flattened());
    &mut frame[HEADER_BYTES..]
}

/// Writes a frame's length into its header. A length over 32 bits becomes one that every reader refuses.
#[inline]
pub(super) fn set_length(frame: &mut [u8], length: usize) {
    let length = u32::try_from(length).unwrap_or(u32::MAX);
    frame[..4].copy_from_slice(&length.to_be_bytes());
}
