//! Reads a running server key by key, and writes nothing to it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::BoolishValueParser;
use foldhash::HashSet;
use indicatif::{HumanCount, ProgressBar};
use xxhash_rust::xxh3::xxh3_128;

use super::destination::Destination;
use super::spool::Spool;
use super::summary::{Tally, progress_bar};
use super::{CSV_NEEDS_KEY, Format, Item, Key, Kind, Shards, Sink, Summary, csv, quoted, rdb, unexpected};
use crate::client::Client;
use crate::protocol::{Control, ErrorCode, Order, Read, Request, Selection, TimeKind};
use crate::sbe::Response;

const KEYS_PER_PAGE: u64 = 256;
const ENTRIES_PER_PAGE: u64 = 4096;

/// What to export, and where to.
#[derive(Debug, clap::Args)]
pub struct Export {
    /// An .rdb or .csv file, or - for standard output
    file: PathBuf,
    /// The file's format, if its name does not tell
    #[arg(long, env = "ZEDLINE_FORMAT")]
    format: Option<Format>,
    /// The sorted set that a CSV file gets, or the only key to put in an RDB file
    #[arg(long, env = "ZEDLINE_KEY")]
    key: Option<OsString>,
    /// Replace the file if it exists, once the export is complete
    #[arg(long, env = "ZEDLINE_OVERWRITE", value_parser = BoolishValueParser::new())]
    overwrite: bool,
}

impl Export {
    /// Writes the file, whole or not at all.
    pub fn run(&self, shards: &mut Shards) -> Result<Summary> {
        let format = Format::choose(self.format, &self.file)?;
        ensure!(format == Format::Rdb || self.key.is_some(), CSV_NEEDS_KEY);
        self.write(shards, format).with_context(|| format!("cannot export to {}", self.file.display()))
    }

    fn write(&self, shards: &mut Shards, format: Format) -> Result<Summary> {
        let destination = Destination::create(&self.file, self.overwrite)?;
        let summary = if format == Format::Rdb {
            let mut writer = rdb::Writer::new(destination.file())?;
            let summary = self.pour(shards, &mut writer)?;
            writer.finish().map(|()| summary)?
        } else {
            let is_tsv = self.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("tsv"));
            let mut writer = csv::Writer::new(destination.file(), if is_tsv { b'\t' } else { b',' });
            let summary = self.pour(shards, &mut writer)?;
            writer.finish().map(|()| summary)?
        };
        destination.commit()?;
        Ok(summary)
    }

    fn pour(&self, shards: &mut Shards, sink: &mut dyn Sink) -> Result<Summary> {
        let key = self.key.as_deref().map(|key| key.as_encoded_bytes());
        let count = |client: &mut Client| integer(client.call(&Request::Read(Read::KeyCount))?);
        let keys = if key.is_some() { 1 } else { shards.clients.iter_mut().map(count).sum::<Result<_>>()? };
        let progress = progress_bar("Exporting", keys as u64, "{human_pos}/{human_len} keys{msg}");
        let first = key.map_or(0, |key| shards.place_of(key));
        let (client, others) = shards.clients[first..].split_first_mut().expect("every slot has a server");
        let mut exporter =
            Exporter { client, sink, progress, summary: Summary::default(), changed: Tally::default() };
        match key {
            None => {
                exporter.all_keys()?;
                for client in others {
                    exporter.client = client;
                    exporter.all_keys()?;
                }
            }
            Some(key) => {
                exporter.keys(&[key.to_vec()])?;
                ensure!(exporter.summary.keys() == 1, "the server has no key {}", quoted(key));
            }
        }
        exporter.summary.note("changed while being read, so in no order", &exporter.changed);
        Ok(exporter.summary)
    }
}

/// The type of each key that exists.
pub(super) fn kinds_of(client: &mut Client, keys: &[Vec<u8>]) -> Result<Vec<Option<Kind>>> {
    keys.iter().try_for_each(|key| client.send(&Request::Read(Read::Type { key })))?;
    let kind = |_| match client.receive()? {
        Response::Status(status) => Ok(Kind::named(status.text)),
        _ => Err(unexpected()),
    };
    keys.iter().map(kind).collect()
}

struct Exporter<'a> {
    client: &'a mut Client,
    sink: &'a mut dyn Sink,
    progress: ProgressBar,
    summary: Summary,
    changed: Tally,
}

impl Exporter<'_> {
    /// A key's place in a scan depends on its name alone, so none comes twice.
    fn all_keys(&mut self) -> Result<()> {
        let mut cursor = 0;
        loop {
            let scan = Read::ScanKeys { cursor, page_size: KEYS_PER_PAGE, pattern: b"*", type_name: b"" };
            let Response::MemberPage(page) = self.client.call(&Request::Read(scan))? else {
                bail!(unexpected())
            };
            cursor = page.cursor;
            let names: Vec<_> = page.members.iter().map(|name| name.to_vec()).collect();
            self.keys(&names)?;
            if cursor == 0 {
                return Ok(());
            }
        }
    }

    fn keys(&mut self, names: &[Vec<u8>]) -> Result<()> {
        let kinds = kinds_of(self.client, names)?;
        let keys = names.iter().zip(kinds).filter_map(|(name, kind)| Some((&name[..], kind?)));
        for (key, kind) in keys.clone() {
            let value = match kind {
                Kind::SortedSet => ranks(key, 0, ENTRIES_PER_PAGE),
                Kind::Hash => Read::AllFields { key },
                Kind::String => Read::Get { key },
            };
            self.send_with_expiry(key, value)?;
        }
        let mut large_sets = Vec::new();
        for (name, kind) in keys {
            let key = Key { name, kind, expiry_ms: self.receive_expiry()?.flatten() };
            if !self.receive_whole(key).with_context(|| format!("key {}", quoted(name)))? {
                large_sets.push(name);
            }
        }
        self.progress.inc((names.len() - large_sets.len()) as u64);
        large_sets
            .into_iter()
            .try_for_each(|name| self.large_set(name).with_context(|| format!("key {}", quoted(name))))
    }

    /// Asks for a key's expiry and for `read` in one transaction.
    fn send_with_expiry(&mut self, key: &[u8], read: Read<'_>) -> Result<()> {
        let expiry = Read::Ttl { key, time_kind: TimeKind::AtMilliseconds };
        let [multi, exec] = [Control::Multi, Control::Exec].map(Request::Control);
        let requests = [multi, Request::Read(expiry), Request::Read(read), exec];
        Ok(requests.iter().try_for_each(|request| self.client.send(request))?)
    }

    /// Takes that transaction's replies but the last. `None` if a watched key cancelled it.
    fn receive_expiry(&mut self) -> Result<Option<Option<i64>>> {
        loop {
            match self.client.receive()? {
                Response::Ok(_) | Response::Queued(_) | Response::Exec(_) => {}
                Response::Null(_) => return Ok(None),
                reply => return Ok(Some(Some(integer(reply)?).filter(|&at_ms| at_ms >= 0))),
            }
        }
    }

    /// Passes on the value in the next reply, unless it is only the start of a sorted set.
    fn receive_whole(&mut self, key: Key<'_>) -> Result<bool> {
        let items: Vec<_> = match self.client.receive() {
            Ok(Response::Entries(page)) if page.entries.len() as u64 == ENTRIES_PER_PAGE => return Ok(false),
            Err(error) if key.kind == Kind::SortedSet && error.code() == Some(ErrorCode::Limit) => {
                return Ok(false);
            }
            Ok(Response::Entries(set)) => set.entries.iter().copied().map(Item::Entry).collect(),
            Ok(Response::Pairs(hash)) => hash.pairs.iter().copied().map(Item::Field).collect(),
            Ok(Response::Bytes(string)) => vec![Item::String(string.value)],
            // The key has gone since it was listed.
            Ok(Response::Null(_)) => Vec::new(),
            Err(error) if error.code() == Some(ErrorCode::WrongType) => Vec::new(),
            Ok(_) => bail!(unexpected()),
            Err(error) => bail!(error),
        };
        if !items.is_empty() {
            self.summary.count(key, items.len() as u64);
            self.sink.begin(key, items.len() as u64)?;
            items.into_iter().try_for_each(|item| self.sink.item(item))?;
            self.sink.end()?;
        }
        Ok(true)
    }

    /// Ranks give an exact copy in order, if the set stays as it is. If not, only a scan misses no member.
    fn large_set(&mut self, name: &[u8]) -> Result<()> {
        self.client.call(&Request::Control(Control::Watch { keys: &[name] }))?;
        let mut spool = self.spool(name, Paging::ByRank)?;
        let expiry_ms = loop {
            self.send_with_expiry(name, Read::Type { key: name })?;
            if let Some(expiry_ms) = self.receive_expiry()? {
                break expiry_ms;
            }
            self.changed.add(name);
            spool = self.spool(name, Paging::ByScan)?;
        };
        let Response::Status(kind) = self.client.receive()? else { bail!(unexpected()) };
        if spool.entries > 0 && Kind::named(kind.text) == Some(Kind::SortedSet) {
            let key = Key { name, kind: Kind::SortedSet, expiry_ms };
            self.summary.count(key, spool.entries);
            self.sink.begin(key, spool.entries)?;
            spool.pour(self.sink)?;
            self.sink.end()?;
        }
        self.progress.set_message("");
        self.progress.inc(1);
        Ok(())
    }

    fn spool(&mut self, key: &[u8], paging: Paging) -> Result<Spool> {
        let (mut spool, mut cursor, mut page_size) = (Spool::new()?, 0, ENTRIES_PER_PAGE);
        // A scan may repeat members, and Redis refuses a file that does.
        let mut seen = HashSet::default();
        loop {
            let read = match paging {
                Paging::ByRank => ranks(key, cursor, page_size),
                Paging::ByScan => {
                    Read::ScanSortedSet { key, cursor, page_size, pattern: b"*", with_scores: true }
                }
            };
            let entries;
            (entries, cursor) = match self.client.call(&Request::Read(read)) {
                Ok(Response::Entries(page)) if (page.entries.len() as u64) < page_size => (page.entries, 0),
                Ok(Response::Entries(page)) => (page.entries, cursor + page_size),
                Ok(Response::EntryPage(page)) => (page.entries, page.cursor),
                Err(error) if error.code() == Some(ErrorCode::WrongType) => return Ok(spool),
                Err(error) if error.code() == Some(ErrorCode::Limit) && page_size > 1 => {
                    page_size = page_size.div_ceil(16);
                    continue;
                }
                Ok(_) => bail!(unexpected()),
                Err(error) => bail!(error),
            };
            let mut fresh = entries
                .iter()
                .filter(|entry| paging == Paging::ByRank || seen.insert(xxh3_128(entry.member)));
            fresh.try_for_each(|&entry| spool.push(entry))?;
            self.progress.set_message(format!(", {} members", HumanCount(spool.entries)));
            if cursor == 0 {
                return Ok(spool);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Paging {
    ByRank,
    ByScan,
}

fn ranks(key: &[u8], start: u64, count: u64) -> Read<'_> {
    let selection =
        Selection::Rank { start: start as i64, stop: (start + count - 1) as i64, order: Order::Ascending };
    Read::Range { key, selection, with_scores: true }
}

fn integer(reply: Response<'_>) -> Result<i64> {
    if let Response::Integer(integer) = reply { Ok(integer.value) } else { Err(unexpected()) }
}
