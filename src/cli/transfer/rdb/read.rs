//! Reads a dump record by record.

use std::io::{Cursor, Read, Seek};

use anyhow::{Context, Result, bail, ensure};

use super::input::Input;
use super::layout::Version;
use super::omissions::{NO_SUCH_TYPE, Obstacle, Omissions};
use super::value::Values;
use super::{opcode, skip};
use crate::cli::transfer::{Sink, quoted};
use crate::protocol::limits;

/// Redis 8.12: the next key is never evicted, as no key in Zedline is.
const NO_EVICTION: u8 = 241;
/// Redis 8.10: names that hashes share.
const HASH_TEMPLATE: u8 = 242;

/// Which keys are wanted.
pub struct Filter<'a> {
    pub database: u64,
    pub key: Option<&'a [u8]>,
    /// Keys that expire before this time are left out.
    pub now_ms: i64,
}

/// Emits the wanted keys of a file of `length` bytes to `sink`. The checksum is known only at the end.
pub fn read(
    file: impl Read + Seek,
    length: u64,
    filter: &Filter<'_>,
    sink: &mut dyn Sink,
) -> Result<Omissions> {
    let mut input = Input::new(file, length);
    let version = Version::from_header(&input.array().unwrap_or_default())?;
    let mut reader = Reader { values: Values::new(input), version, filter, omissions: Omissions::default() };
    reader.records(sink).with_context(|| format!("at byte {}", length - reader.values.input.left))?;
    let Reader { values: Values { mut input, .. }, omissions, .. } = reader;
    let stated = if version.has_checksum() { u64::from_le_bytes(input.array()?) } else { 0 };
    ensure!(
        input.left == 0,
        "{} bytes follow the end of the dump: it is damaged, or an append-only file",
        input.left
    );
    check_sum(stated, &input)?;
    Ok(omissions)
}

/// Emits one value in the format of DUMP and RESTORE: its type, the value, a version and a checksum.
pub fn read_payload(payload: &[u8], name: &[u8], expiry_ms: Option<i64>, sink: &mut dyn Sink) -> Result<()> {
    let &[type_number, .., low, high, _, _, _, _, _, _, _, _] = payload else {
        bail!("the value is cut short")
    };
    let layout = Version(u16::from_le_bytes([low, high]).into()).layout(type_number)?;
    let mut values = Values::new(Input::new(Cursor::new(payload), payload.len() as u64));
    values.input.skip(1)?;
    if let Some(Obstacle { what, remedy }) = values.obstacle(layout)? {
        bail!("Zedline cannot hold {what}. {remedy}");
    }
    values.emit(layout, name, expiry_ms, sink)?;
    values.input.skip(2)?;
    let stated = u64::from_le_bytes(values.input.array()?);
    ensure!(values.input.left == 0, "the value is damaged");
    check_sum(stated, &values.input)
}

/// Zero is what `rdbchecksum no` writes.
fn check_sum(stated: u64, input: &Input<impl Read + Seek>) -> Result<()> {
    ensure!(stated == 0 || stated == input.checksum(), "the file is damaged: its checksum is wrong");
    Ok(())
}

struct Reader<'f, R> {
    values: Values<R>,
    version: Version,
    filter: &'f Filter<'f>,
    omissions: Omissions,
}

/// What earlier records said about the next key.
#[derive(Default)]
struct Attributes {
    database: u64,
    expiry_ms: Option<i64>,
    has_module_data: bool,
}

impl<R: Read + Seek> Reader<'_, R> {
    fn records(&mut self, sink: &mut dyn Sink) -> Result<()> {
        let (mut next, mut name) = (Attributes::default(), Vec::new());
        let (version, is_redis) = (self.version, !self.version.is_valkeys());
        loop {
            let input = &mut self.values.input;
            match input.byte()? {
                opcode::END => return Ok(()),
                opcode::DATABASE => next.database = input.number()?,
                opcode::EXPIRY_MS => next.expiry_ms = Some(i64::from_le_bytes(input.array()?)),
                opcode::EXPIRY_SECONDS => {
                    next.expiry_ms = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000)
                }
                opcode::PROPERTY => self.property()?,
                opcode::FREQUENCY => input.skip(1)?,
                opcode::IDLE_TIME => input.skip_numbers(1)?,
                opcode::TABLE_SIZES => input.skip_numbers(2)?,
                opcode::SLOT_SIZES => input.skip_numbers(3)?,
                opcode::MODULE_STATE => input.number().and_then(|_module| skip::module_data(input))?,
                opcode::FUNCTIONS => self.function_library()?,
                opcode::KEY_METADATA_OR_SLOT_IMPORT => {
                    ensure!(is_redis, "the dump was saved halfway through moving a slot");
                    input.each(|classes| classes.skip(4).and_then(|()| skip::module_data(classes)))?;
                    next.has_module_data = true;
                }
                HASH_TEMPLATE if is_redis => self.values.templates.read(input)?,
                NO_EVICTION if is_redis => {}
                // Types count up from 0, and other records down from 255.
                record @ 128.. if !version.is_known() => bail!(
                    "the record {record} of {version} is newer than this release of Zedline: use a later release"
                ),
                type_number => {
                    input.string(&limits::VALUE, &mut name)?;
                    self.key(type_number, &name, &next, sink)
                        .with_context(|| format!("key {}", quoted(&name)))?;
                    next = Attributes { database: next.database, ..Attributes::default() };
                }
            }
        }
    }

    fn string(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.values.input.string(&limits::VALUE, &mut bytes).map(|()| bytes)
    }

    fn property(&mut self) -> Result<()> {
        let (name, value) = (self.string()?, self.string()?);
        ensure!(
            name != b"aof-base" || value == b"0",
            "this is the base of an append-only file, and lacks the later writes: take a dump with `redis-cli --rdb`"
        );
        Ok(())
    }

    fn function_library(&mut self) -> Result<()> {
        let code = self.string()?;
        if self.filter.key.is_none() {
            let first_line = code.split(|&byte| byte == b'\n').next().unwrap_or_default();
            let remedy = "Call them as scripts with EVAL, and remove them with FUNCTION FLUSH";
            self.omissions.add(Obstacle::new("function libraries", remedy), first_line);
        }
        Ok(())
    }

    fn key(
        &mut self,
        type_number: u8,
        name: &[u8],
        attributes: &Attributes,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let &Attributes { database, expiry_ms, has_module_data } = attributes;
        let layout = self.version.layout(type_number)?;
        let is_elsewhere = database != self.filter.database;
        if self.filter.key.is_some_and(|key| key != name || is_elsewhere) {
            return self.values.skip(layout);
        }
        if expiry_ms.is_some_and(|at_ms| at_ms < self.filter.now_ms) {
            self.omissions.expired.add(name);
            return self.values.skip(layout);
        }
        let obstacle = match () {
            () if is_elsewhere => Some(Obstacle::other_database(database)),
            () if has_module_data => Some(Obstacle::new("keys with modules' metadata", NO_SUCH_TYPE)),
            () if name.len() > limits::KEY.max => {
                Some(Obstacle::new("keys longer than 64 KiB", "Rename them"))
            }
            () => self.values.obstacle(layout)?,
        };
        let Some(obstacle) = obstacle else { return self.values.emit(layout, name, expiry_ms, sink) };
        self.omissions.add(obstacle, name);
        self.values.skip(layout)
    }
}
