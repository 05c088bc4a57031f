//! Reads the value of one key, a part at a time.

use std::io::{Read, Seek};

use anyhow::{Context, Result, bail, ensure};

use super::input::Input;
use super::layout::Layout;
use super::omissions::{NO_SUCH_TYPE, Obstacle};
use super::packed::{Element, Elements, MALFORMED, Packing};
use super::skip::{self, TIME_BYTES};
use super::stream;
use super::templates::Templates;
use crate::cli::transfer::{Extras, Item, Key, Kind, Sink};
use crate::protocol::{Entry, Pair, Score, StreamId, limits};

const BAD_SCORE: &str = "the file is damaged: a score is not a number";

pub struct Values<R> {
    pub input: Input<R>,
    pub templates: Templates,
    buffers: [Vec<u8>; 2],
}

impl<R: Read + Seek> Values<R> {
    pub fn new(input: Input<R>) -> Self {
        Self { input, templates: Templates::default(), buffers: Default::default() }
    }

    pub fn skip(&mut self, layout: Layout) -> Result<()> {
        skip::value(&mut self.input, layout, &self.templates)
    }

    /// What keeps Zedline from holding the next value, if anything does. The value is still to be read.
    pub fn obstacle(&mut self, layout: Layout) -> Result<Option<Obstacle>> {
        let (input, [packed, _]) = (&mut self.input, &mut self.buffers);
        let expiring = |kind| match kind {
            Kind::Hash => Obstacle::new("hashes whose fields expire", "Remove the expiries with HPERSIST"),
            _ => Obstacle::new("plain sets whose members expire", "Use sorted sets, whose members can"),
        };
        Ok(Some(match layout {
            Layout::Stream { revision } => return input.peek(|input| stream::obstacle(input, revision)),
            // A small value keeps this layout after its last expiry is gone.
            Layout::Expiring { kind, has_earliest, is_packed: true } => {
                input.peek(|input| read_expiring(input, has_earliest, packed))?;
                return Ok(has_expiries(packed, kind)?.then(|| expiring(kind)));
            }
            Layout::Expiring { kind, .. } => expiring(kind),
            Layout::TrailingExpiries => expiring(Kind::Hash),
            Layout::Module => {
                let name = module_type_name(input.peek(Input::number)?);
                Obstacle::new(format!("values of the module type {name}"), NO_SUCH_TYPE)
            }
            Layout::Array => Obstacle::new("arrays", NO_SUCH_TYPE),
            Layout::Bitmap => Obstacle::new("Roaring bitmaps", NO_SUCH_TYPE),
            Layout::RateLimiter => Obstacle::new("GCRA rate limiters", NO_SUCH_TYPE),
            Layout::PathHash => Obstacle::new("path hashes", NO_SUCH_TYPE),
            _ => return Ok(None),
        }))
    }

    /// Gives a sink the next value, which must have no [`obstacle`](Self::obstacle).
    pub fn emit(
        &mut self,
        layout: Layout,
        name: &[u8],
        expiry_ms: Option<i64>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let key = |kind| Key { name, kind, expiry_ms, extras: Extras::default(), last_id: StreamId::MIN };
        let (input, [first, _]) = (&mut self.input, &mut self.buffers);
        match layout {
            Layout::String => {
                input.string(&limits::VALUE, first)?;
                emit_items(key(Kind::String), 1, sink, |sink| sink.item(Item::String(first)))
            }
            Layout::Plain(kind) => self.emit_plain(key(kind), binary_score, sink),
            Layout::TextScores => self.emit_plain(key(Kind::SortedSet), text_score, sink),
            Layout::Packed(kind, packing) => {
                input.string(&limits::REQUEST, first)?;
                emit_packed(Elements::new(packing, first)?, key(kind), 0, sink)
            }
            Layout::Expiring { kind, has_earliest, is_packed: true } => {
                read_expiring(input, has_earliest, first)?;
                emit_packed(Elements::new(Packing::Listpack, first)?, key(kind), 1, sink)
            }
            Layout::Quicklist => self.emit_quicklist(key(Kind::List), false, sink),
            Layout::TaggedQuicklist => self.emit_quicklist(key(Kind::List), true, sink),
            Layout::Stream { revision } => stream::emit(input, revision, key(Kind::Stream), first, sink),
            Layout::Template { is_shared, is_packed } => {
                self.templates.emit(input, is_shared, is_packed, key(Kind::Hash), first, sink)
            }
            _ => unreachable!("every other layout is an obstacle"),
        }
    }

    fn emit_plain(
        &mut self,
        key: Key<'_>,
        score: fn(&mut Input<R>, &mut Vec<u8>) -> Result<Score>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (input, [first, second]) = (&mut self.input, &mut self.buffers);
        emit_items(key, input.count()?, sink, |sink| {
            input.string(&limits::VALUE, first)?;
            sink.item(match key.kind {
                Kind::SortedSet => Item::Entry(Entry { score: score(input, second)?, member: first }.into()),
                Kind::Hash => {
                    input.string(&limits::VALUE, second)?;
                    Item::Field(Pair { name: first, value: second })
                }
                _ => Item::Element(first),
            })
        })
    }

    /// The file states only the number of nodes, so they are read once more to count the elements.
    fn emit_quicklist(&mut self, key: Key<'_>, is_tagged: bool, sink: &mut dyn Sink) -> Result<()> {
        let (input, [node, _]) = (&mut self.input, &mut self.buffers);
        let mut length = 0;
        input.peek(|input| {
            input.each(|input| {
                length += quicklist_node(input, is_tagged, node)?.map_or(1, |elements| elements.len);
                Ok(())
            })
        })?;
        if length == 0 {
            return self.skip(if is_tagged { Layout::TaggedQuicklist } else { Layout::Quicklist });
        }
        sink.begin(key, length)?;
        input.each(|input| match quicklist_node(input, is_tagged, node)? {
            Some(mut elements) => {
                (0..elements.len).try_for_each(|_| sink.item(Item::Element(&elements.text()?)))
            }
            None => sink.item(Item::Element(node)),
        })?;
        sink.end()
    }
}

/// Reads a node into `node`, and returns its elements unless it is one large element itself.
fn quicklist_node<'n>(
    input: &mut Input<impl Read + Seek>,
    is_tagged: bool,
    node: &'n mut Vec<u8>,
) -> Result<Option<Elements<'n>>> {
    let packing = match is_tagged.then(|| input.number()).transpose()? {
        None => Packing::Ziplist,
        Some(1) => return input.string(&limits::VALUE, node).map(|()| None),
        Some(2) => Packing::Listpack,
        Some(tag) => bail!("the file is damaged: a list's node has the tag {tag}"),
    };
    input.string(&limits::REQUEST, node)?;
    Elements::new(packing, node).map(Some)
}

/// Emits a key with its items. Old releases could save an empty collection, which is skipped.
pub fn emit_items(
    key: Key<'_>,
    items: u64,
    sink: &mut dyn Sink,
    mut next: impl FnMut(&mut dyn Sink) -> Result<()>,
) -> Result<()> {
    if items == 0 {
        return Ok(());
    }
    sink.begin(key, items)?;
    (0..items).try_for_each(|_| next(sink))?;
    sink.end()
}

/// The elements in one item.
fn item_width(kind: Kind) -> u64 {
    if matches!(kind, Kind::SortedSet | Kind::Hash) { 2 } else { 1 }
}

/// Each item is followed by `ignored` further elements.
fn emit_packed(mut elements: Elements<'_>, key: Key<'_>, ignored: u64, sink: &mut dyn Sink) -> Result<()> {
    let width = item_width(key.kind) + ignored;
    ensure!(elements.len.is_multiple_of(width), MALFORMED);
    emit_items(key, elements.len / width, sink, |sink| {
        let first = &elements.text()?;
        match key.kind {
            Kind::SortedSet => {
                let score = match elements.element()? {
                    Element::Integer(integer) => Score::from_integer(integer),
                    Element::Bytes(text) => Score::parse_saturating(text).context(BAD_SCORE)?,
                };
                sink.item(Item::Entry(Entry { score, member: first }.into()))?
            }
            Kind::Hash => sink.item(Item::Field(Pair { name: first, value: &elements.text()? }))?,
            _ => sink.item(Item::Element(first))?,
        }
        (0..ignored).try_for_each(|_| elements.element().map(drop))
    })
}

fn read_expiring(
    input: &mut Input<impl Read + Seek>,
    has_earliest: bool,
    packed: &mut Vec<u8>,
) -> Result<()> {
    input.skip(if has_earliest { TIME_BYTES } else { 0 })?;
    input.string(&limits::REQUEST, packed)
}

/// Whether the time after any item is other than 0.
fn has_expiries(packed: &[u8], kind: Kind) -> Result<bool> {
    let mut elements = Elements::new(Packing::Listpack, packed)?;
    while elements.len > 0 {
        (0..item_width(kind)).try_for_each(|_| elements.element().map(drop))?;
        if elements.number()? != 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A module type's id is nine characters of six bits each, and then ten bits of version.
fn module_type_name(id: u64) -> String {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    (0..9).map(|place| char::from(ALPHABET[((id >> (58 - 6 * place)) & 63) as usize])).collect()
}

fn binary_score(input: &mut Input<impl Read + Seek>, _: &mut Vec<u8>) -> Result<Score> {
    Score::new(f64::from_le_bytes(input.array()?)).context(BAD_SCORE)
}

pub fn text_score(input: &mut Input<impl Read + Seek>, text: &mut Vec<u8>) -> Result<Score> {
    match input.byte()? {
        255 => Ok(Score::MIN),
        254 => Ok(Score::MAX),
        253 => bail!(BAD_SCORE),
        length => {
            input.bytes(length.into(), &limits::VALUE, text)?;
            Score::parse_saturating(text).context(BAD_SCORE)
        }
    }
}
