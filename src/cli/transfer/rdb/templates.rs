//! Hashes whose names are stored apart from their values, as Redis does since 8.10. They become ordinary hashes.

use std::collections::HashMap;
use std::io::{Read, Seek};

use anyhow::{Context, Result, bail, ensure};

use super::input::Input;
use super::packed::{Elements, MALFORMED, Packing};
use super::value::emit_items;
use crate::cli::transfer::{Item, Key, Sink};
use crate::protocol::{Pair, limits};

type Names = Vec<Vec<u8>>;

/// The lists of names that a file's hashes share, by their ids.
#[derive(Default)]
pub struct Templates {
    by_id: HashMap<u64, Names>,
    /// The memory that they take, which is bounded as one compact value's is.
    bytes: usize,
}

impl Templates {
    /// Reads a template's record.
    pub fn read(&mut self, input: &mut Input<impl Read + Seek>) -> Result<()> {
        let (id, names) = (input.number()?, listed_names(input, &mut self.bytes)?);
        ensure!(
            self.by_id.insert(id, names).is_none(),
            "the file is damaged: two hash templates have the id {id}"
        );
        Ok(())
    }

    fn get(&self, id: u64) -> Result<&Names> {
        self.by_id.get(&id).with_context(|| format!("the file is damaged: no hash template has the id {id}"))
    }

    /// Packed values start with their template's id, even if they bring their own names.
    pub fn emit(
        &self,
        input: &mut Input<impl Read + Seek>,
        is_shared: bool,
        is_packed: bool,
        key: Key<'_>,
        buffer: &mut Vec<u8>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let own = if is_shared { Names::new() } else { own_names(input)? };
        if is_packed {
            input.string(&limits::REQUEST, buffer)?;
            let mut values = Elements::new(Packing::Listpack, buffer)?;
            let id = values.number()?.cast_unsigned();
            let names = if is_shared { self.get(id)? } else { &own };
            ensure!(values.len == names.len() as u64, MALFORMED);
            emit_fields(key, names, sink, |name, sink| {
                sink.item(Item::Field(Pair { name, value: &values.text()? }))
            })
        } else {
            let names = if is_shared { self.get(input.number()?)? } else { &own };
            emit_fields(key, names, sink, |name, sink| {
                input.string(&limits::VALUE, buffer)?;
                sink.item(Item::Field(Pair { name, value: buffer }))
            })
        }
    }

    pub fn skip(&self, input: &mut Input<impl Read + Seek>, is_shared: bool, is_packed: bool) -> Result<()> {
        let fields = match (is_shared, is_packed) {
            (true, true) => 0,
            (true, false) => self.get(input.number()?)?.len(),
            (false, _) => own_names(input)?.len(),
        };
        input.skip_strings(if is_packed { 1 } else { fields })
    }
}

fn emit_fields(
    key: Key<'_>,
    names: &Names,
    sink: &mut dyn Sink,
    mut field: impl FnMut(&[u8], &mut dyn Sink) -> Result<()>,
) -> Result<()> {
    let mut rest = names.iter();
    emit_items(key, names.len() as u64, sink, |sink| field(rest.next().context(MALFORMED)?, sink))
}

/// The names that a hash brings along, in a listpack or one by one.
fn own_names(input: &mut Input<impl Read + Seek>) -> Result<Names> {
    let mut bytes = 0;
    match input.number()? {
        0 => {
            let mut packed = Vec::new();
            input.string(&limits::REQUEST, &mut packed)?;
            let mut names = Elements::new(Packing::Listpack, &packed)?;
            (0..names.len).map(|_| keep(names.text()?.into_owned(), &mut bytes)).collect()
        }
        1 => listed_names(input, &mut bytes),
        tag => bail!("the file is damaged: a hash's names have the tag {tag}"),
    }
}

fn listed_names(input: &mut Input<impl Read + Seek>, bytes: &mut usize) -> Result<Names> {
    let count = input.count()?;
    ensure!(count > 0, "the file is damaged: a hash template has no names");
    let read = |_| {
        let mut name = Vec::new();
        input.string(&limits::VALUE, &mut name)?;
        keep(name, bytes)
    };
    (0..count).map(read).collect()
}

fn keep(name: Vec<u8>, bytes: &mut usize) -> Result<Vec<u8>> {
    *bytes += size_of::<Vec<u8>>() + name.len();
    ensure!(*bytes <= limits::REQUEST.max, "the names in hash templates exceed the limit of 512 MiB");
    Ok(name)
}
