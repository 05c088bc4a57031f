//! Saves one committed moment of each shard. The server sends a snapshot, which is kept or converted.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::BoolishValueParser;

use super::destination::Destination;
use super::download::download;
use super::{CSV_NEEDS_KEY, Discard, Format, Item, Key, Shards, Sink, Summary, csv, quoted};
use crate::client::Client;
use crate::dump::{self, Losses, rdb};
use crate::journal::{Contents, map_file};

/// What to export, and where to.
#[derive(Debug, clap::Args)]
pub struct Export {
    /// An .rdb, .csv or .snapshot file, or - for standard output
    file: PathBuf,
    /// The file's format [default: from its name]
    #[arg(long, env = "ZEDLINE_FORMAT")]
    format: Option<Format>,
    /// Export only this key. A CSV file needs it, since it holds one sorted set
    #[arg(long, env = "ZEDLINE_KEY")]
    key: Option<OsString>,
    /// Replace the file if it exists, once the export is complete
    #[arg(long, env = "ZEDLINE_OVERWRITE", value_parser = BoolishValueParser::new())]
    overwrite: bool,
    /// Write an RDB file even if it rounds INT64 scores, or drops arrival order, values or members' expiries
    #[arg(long, env = "ZEDLINE_ALLOW_LOSS", value_parser = BoolishValueParser::new())]
    allow_loss: bool,
}

impl Export {
    /// Writes the file, whole or not at all.
    pub fn run(&self, shards: &mut Shards) -> Result<Summary> {
        let format = Format::choose(self.format, &self.file)?;
        ensure!(format != Format::Csv || self.key.is_some(), CSV_NEEDS_KEY);
        let place = self.key().map(|key| shards.place_of(key));
        let servers = match place {
            Some(place) => &mut shards.clients[place..=place],
            None => &mut shards.clients[..],
        };
        let written = match format {
            Format::Rdb => self.write_rdb(servers),
            Format::Csv => self.write_csv(servers),
            Format::Snapshot => self.write_snapshots(servers),
        };
        written.with_context(|| format!("cannot export to {}", self.file.display()))
    }

    fn key(&self) -> Option<&[u8]> {
        self.key.as_deref().map(|key| key.as_encoded_bytes())
    }

    fn write_rdb(&self, servers: &mut [Client]) -> Result<Summary> {
        let destination = Destination::create(&self.file, self.overwrite)?;
        let (mut writer, mut losses) = (rdb::Writer::new(destination.file())?, Losses::default());
        let mut guard = LossGuard { writer: &mut writer, losses: &mut losses, allows_loss: self.allow_loss };
        let mut summary = self.convert(servers, &destination, &mut guard)?;
        if !self.allow_loss {
            losses.refuse().map_err(|refusal| anyhow!(refusal.text))?;
        }
        summary.notes.extend(losses.describe().map(|loss| format!("lost {loss}")));
        writer.finish()?;
        destination.commit()?;
        Ok(summary)
    }

    fn write_csv(&self, servers: &mut [Client]) -> Result<Summary> {
        let destination = Destination::create(&self.file, self.overwrite)?;
        let is_tsv = self.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("tsv"));
        let mut writer = csv::Writer::new(destination.file(), if is_tsv { b'\t' } else { b',' });
        let mut summary = self.convert(servers, &destination, &mut writer)?;
        if summary.has_expiring_keys() {
            summary.notes.push("left out the key's expiry, which a CSV file cannot hold".into());
        }
        writer.finish()?;
        destination.commit()?;
        Ok(summary)
    }

    fn convert(
        &self,
        servers: &mut [Client],
        destination: &Destination,
        sink: &mut impl Sink,
    ) -> Result<Summary> {
        let mut summary = Summary::default();
        for server in servers {
            self.fetch(server, &destination.scratch_file()?, &mut summary, sink)?;
        }
        Ok(summary)
    }

    /// Each shard gets a file of its own, since that is what restores a node. None appears until all are whole.
    fn write_snapshots(&self, servers: &mut [Client]) -> Result<Summary> {
        let (mut summary, mut paths) = (Summary::default(), vec![self.file.clone()]);
        if servers.len() > 1 {
            let is_stream =
                self.file.as_os_str() == "-" || self.file.metadata().is_ok_and(|it| !it.is_file());
            ensure!(
                !is_stream,
                "each of the cluster's {} shards needs a file: give a file's name",
                servers.len()
            );
            let path_of = |shard| self.file.with_extension(format!("shard-{shard}.snapshot"));
            paths = (0..servers.len()).map(path_of).collect();
            summary.notes.extend(paths.iter().map(|path| format!("wrote {}", path.display())));
        }
        let destinations = paths.iter().map(|path| Destination::create(path, self.overwrite));
        let destinations = destinations.collect::<Result<Vec<_>>>()?;
        for (server, destination) in servers.iter_mut().zip(&destinations) {
            if destination.is_file() {
                self.fetch(server, destination.file(), &mut summary, &mut Discard)?;
            } else {
                let snapshot =
                    self.fetch(server, &destination.scratch_file()?, &mut summary, &mut Discard)?;
                destination.file().write_all((*snapshot).as_ref())?;
            }
        }
        destinations.into_iter().try_for_each(Destination::commit)?;
        Ok(summary)
    }

    /// Downloads a snapshot to `file`, verifies it by reading all its keys into `sink`, and returns it.
    fn fetch(
        &self,
        server: &mut Client,
        file: &File,
        summary: &mut Summary,
        sink: &mut impl Sink,
    ) -> Result<Contents> {
        download(server, self.key(), file)?;
        let snapshot = map_file(file)?;
        dump::emit((*snapshot).as_ref(), &mut Counted { summary, sink })?;
        if let Some(key) = self.key() {
            ensure!(summary.keys() == 1, "the server has no key {}", quoted(key));
        }
        Ok(snapshot)
    }
}

/// Counts the keys on their way to a sink.
struct Counted<'a, S> {
    summary: &'a mut Summary,
    sink: &'a mut S,
}

impl<S: Sink> Sink for Counted<'_, S> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        self.summary.count(key, items);
        self.sink.begin(key, items)
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        self.sink.item(item)
    }

    fn wants_items(&self) -> bool {
        self.sink.wants_items()
    }

    fn end(&mut self) -> Result<()> {
        self.sink.end()
    }
}

/// Writes an RDB file up to the first loss that is not allowed, and then only notes the keys for the message.
struct LossGuard<'a, W: Write> {
    writer: &'a mut rdb::Writer<W>,
    losses: &'a mut Losses,
    allows_loss: bool,
}

impl<W: Write> Sink for LossGuard<'_, W> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        self.losses.add(key);
        if self.wants_items() { self.writer.begin(key, items) } else { Ok(()) }
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        if self.wants_items() { self.writer.item(item) } else { Ok(()) }
    }

    fn wants_items(&self) -> bool {
        self.allows_loss || self.losses.is_empty()
    }

    fn end(&mut self) -> Result<()> {
        if self.wants_items() { self.writer.end() } else { Ok(()) }
    }
}
