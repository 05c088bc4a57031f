//! Streams: nodes of entries, then the stream's length and ids, and then its consumer groups and producers.
//!
//! ```text
//! node     = first id, listpack of: live count, deleted count, count of names, names, 0, entry*
//! entry    = flags, id less the node's, (a value for each of the node's names | count, name and value*), size
//! ```

use std::borrow::Cow;
use std::io::{Read, Seek};

use anyhow::{Context, Result, ensure};

use super::input::Input;
use super::omissions::Obstacle;
use super::packed::{Elements, MALFORMED, Packing};
use super::skip::TIME_BYTES;
use crate::cli::transfer::{Item, Key, Sink};
use crate::protocol::{Pair, StreamId, limits};

const ID_BYTES: u64 = 16;
const IS_DELETED: i64 = 1;
const HAS_NODES_NAMES: i64 = 2;
const DISORDER: &str = "the file is damaged: a stream's entries do not fit its ids or its length";

/// Steps over a whole stream, and says what it has that Zedline's cannot.
pub fn obstacle(input: &mut Input<impl Read + Seek>, revision: u8) -> Result<Option<Obstacle>> {
    length_and_last_id(input)?;
    read_rest(input, revision)
}

/// Reads what follows the last id.
fn read_rest(input: &mut Input<impl Read + Seek>, revision: u8) -> Result<Option<Obstacle>> {
    // The first id, the last one deleted, and the number ever added. Only consumer groups use them.
    input.skip_numbers(if revision >= 2 { 5 } else { 0 })?;
    let mut obstacle = None;
    input.each(|group| {
        obstacle =
            Some(Obstacle::new("streams with consumer groups", "Remove the groups with XGROUP DESTROY"));
        skip_consumer_group(group, revision)
    })?;
    if revision >= 4 {
        // What makes additions idempotent: two settings, each producer's ids, and two counters.
        input.skip_numbers(2)?;
        input.each(|producer| {
            let remedy = "Add entries without IDMP until the source has forgotten its producers";
            obstacle.get_or_insert(Obstacle::new("streams with idempotent producers", remedy));
            producer.skip_strings(1)?;
            producer.each(|ids| ids.skip_strings(1).and_then(|()| ids.skip_numbers(2)))
        })?;
        input.skip_numbers(2)?;
    }
    Ok(obstacle)
}

pub fn emit(
    input: &mut Input<impl Read + Seek>,
    revision: u8,
    key: Key<'_>,
    node: &mut Vec<u8>,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (length, last_id) = input.peek(length_and_last_id)?;
    sink.begin(Key { last_id, ..key }, length)?;
    let (mut emitted, mut previous_id) = (0, StreamId::MIN);
    input.each(|input| {
        input.string(&limits::KEY, node)?;
        let first_id = u128::from_be_bytes(node[..].try_into().ok().context(MALFORMED)?);
        input.string(&limits::REQUEST, node)?;
        for_each_entry(first_id, node, |id, fields| {
            ensure!(previous_id < id && id <= last_id, DISORDER);
            (emitted, previous_id) = (emitted + 1, id);
            sink.item(Item::StreamEntry { id, fields })
        })
    })?;
    ensure!(emitted == length, DISORDER);
    // The length and the last id.
    input.skip_numbers(3)?;
    read_rest(input, revision)?;
    sink.end()
}

/// Visits the entries of a node that have not been deleted.
fn for_each_entry(
    first_id: u128,
    node: &[u8],
    mut visit: impl FnMut(StreamId, &[Pair<'_>]) -> Result<()>,
) -> Result<()> {
    let mut elements = Elements::new(Packing::Listpack, node)?;
    let (_live, _deleted, count) = (elements.number()?, elements.number()?, elements.number()?);
    let names = texts(&mut elements, count)?;
    ensure!(elements.number()? == 0, MALFORMED);
    while elements.len > 0 {
        let flags = elements.number()?;
        let ms = ((first_id >> 64) as u64).wrapping_add_signed(elements.number()?);
        let id = StreamId { ms, sequence: (first_id as u64).wrapping_add_signed(elements.number()?) };
        let has_nodes_names = flags & HAS_NODES_NAMES != 0;
        let count = if has_nodes_names { count } else { elements.number()?.saturating_mul(2) };
        let own = texts(&mut elements, count)?;
        let _size = elements.number()?;
        let fields: Vec<_> = match has_nodes_names {
            true => names.iter().zip(&own).map(|(name, value)| Pair { name, value }).collect(),
            false => own.as_chunks().0.iter().map(|[name, value]| Pair { name, value }).collect(),
        };
        if flags & IS_DELETED == 0 {
            visit(id, &fields)?;
        }
    }
    Ok(())
}

fn texts<'a>(elements: &mut Elements<'a>, count: i64) -> Result<Vec<Cow<'a, [u8]>>> {
    ensure!(count > 0, MALFORMED);
    (0..count).map(|_| elements.text()).collect()
}

/// Steps over the nodes to read these.
fn length_and_last_id<R: Read + Seek>(input: &mut Input<R>) -> Result<(u64, StreamId)> {
    input.each(|node| node.skip_strings(2))?;
    Ok((input.number()?, StreamId { ms: input.number()?, sequence: input.number()? }))
}

fn skip_consumer_group(input: &mut Input<impl Read + Seek>, revision: u8) -> Result<()> {
    input.skip_strings(1)?;
    input.skip_numbers(if revision >= 2 { 3 } else { 2 })?;
    input.each(|pending| pending.skip(ID_BYTES + TIME_BYTES).and_then(|()| pending.skip_numbers(1)))?;
    input.each(|consumers| {
        consumers.skip_strings(1)?;
        consumers.skip(if revision >= 3 { 2 * TIME_BYTES } else { TIME_BYTES })?;
        consumers.each(|pending| pending.skip(ID_BYTES))
    })?;
    if revision >= 5 { input.each(|released| released.skip(ID_BYTES)) } else { Ok(()) }
}
