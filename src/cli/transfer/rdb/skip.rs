//! Steps over the values that Zedline cannot hold. None states its size, so each must be walked.

use std::io::Read;

use anyhow::{Result, bail};

use super::Family;
use super::input::Input;

const TIME_BYTES: u64 = 8;
const STREAM_ID_BYTES: u64 = 16;

/// Skips a value, and says what such values are called.
pub fn value(input: &mut Input<impl Read>, encoding: u8, family: Family) -> Result<&'static str> {
    const EXPIRING_FIELDS: &str = "hashes whose fields expire";
    let (what, skipped) = match (encoding, family) {
        (1 | 14, _) => ("lists", input.each(|input| input.skip_strings(1))),
        (10, _) => ("lists", input.skip_strings(1)),
        (18, _) => ("lists", input.each(|input| tagged_strings(input, 1))),
        (2, _) => ("plain sets", input.each(|input| input.skip_strings(1))),
        (11 | 20, _) => ("plain sets", input.skip_strings(1)),
        (7, _) => ("values of modules", input.number().and_then(|_module| module_data(input))),
        (15, _) => ("streams", stream(input, 1)),
        (19, _) => ("streams", stream(input, 2)),
        (21, _) => ("streams", stream(input, 3)),
        (26, Family::Redis) => ("streams", stream(input, 4)),
        (27, Family::Redis) => ("streams", stream(input, 5)),
        (28, Family::Redis) => ("arrays", array(input)),
        (22, Family::Valkey) => {
            (EXPIRING_FIELDS, input.each(|input| input.skip_strings(2).and_then(|()| input.skip(TIME_BYTES))))
        }
        (22..=25, Family::Redis) => (EXPIRING_FIELDS, expiring_fields(input, encoding)),
        _ => bail!("the file is damaged, or has a record of the unknown type {encoding}"),
    };
    skipped.map(|()| what)
}

/// What a module saved: tagged values, up to a tag of 0.
pub fn module_data(input: &mut Input<impl Read>) -> Result<()> {
    loop {
        match input.number()? {
            0 => return Ok(()),
            1 | 2 => input.skip_numbers(1)?,
            3 => input.skip(4)?,
            4 => input.skip(8)?,
            5 => input.skip_strings(1)?,
            tag => bail!("the file is damaged: a module's value has the tag {tag}"),
        }
    }
}

fn tagged_strings(input: &mut Input<impl Read>, strings: usize) -> Result<()> {
    input.number()?;
    input.skip_strings(strings)
}

fn expiring_fields(input: &mut Input<impl Read>, encoding: u8) -> Result<()> {
    let (has_earliest_time, is_packed) = (encoding >= 24, encoding % 2 == 1);
    input.skip(if has_earliest_time { TIME_BYTES } else { 0 })?;
    if is_packed { input.skip_strings(1) } else { input.each(|input| tagged_strings(input, 2)) }
}

fn array(input: &mut Input<impl Read>) -> Result<()> {
    let (elements, has_cursor) = (input.number()?, input.number()? != 0);
    input.skip_numbers(has_cursor.into())?;
    (0..elements).try_for_each(|_| match (input.number()?, input.number()?) {
        (_index, 1 | 2) => input.skip(8),
        _ => input.skip_strings(1),
    })
}

fn stream(input: &mut Input<impl Read>, revision: u8) -> Result<()> {
    input.each(|nodes| nodes.skip_strings(2))?;
    // Its length and last id; later also the first id, the last one deleted, and the number ever added.
    input.skip_numbers(if revision >= 2 { 8 } else { 3 })?;
    input.each(|groups| consumer_group(groups, revision))?;
    if revision >= 4 {
        // What makes additions idempotent: two settings, each producer's ids, and two counters.
        input.skip_numbers(2)?;
        input.each(|producers| {
            producers.skip_strings(1)?;
            producers.each(|ids| ids.skip_strings(1).and_then(|()| ids.skip_numbers(2)))
        })?;
        input.skip_numbers(2)?;
    }
    Ok(())
}

fn consumer_group(input: &mut Input<impl Read>, revision: u8) -> Result<()> {
    input.skip_strings(1)?;
    input.skip_numbers(if revision >= 2 { 3 } else { 2 })?;
    input
        .each(|pending| pending.skip(STREAM_ID_BYTES + TIME_BYTES).and_then(|()| pending.skip_numbers(1)))?;
    input.each(|consumers| {
        consumers.skip_strings(1)?;
        consumers.skip(if revision >= 3 { 2 * TIME_BYTES } else { TIME_BYTES })?;
        consumers.each(|pending| pending.skip(STREAM_ID_BYTES))
    })?;
    if revision >= 5 { input.each(|released| released.skip(STREAM_ID_BYTES)) } else { Ok(()) }
}
