//! An import reads its file twice: to check it against itself and the server, and then to load it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::BoolishValueParser;

use super::follow::Follow;
use super::load::Loader;
use super::pipeline::Pipeline;
use super::source::Source;
use super::survey::Survey;
use super::{CSV_NEEDS_KEY, Format, Key, Kind, Shards, Sink, Summary, csv, quoted, rdb};
use crate::protocol::StreamId;
use crate::server::clock;

/// What to do about a key that is both in the file and on the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum IfExists {
    /// Import nothing at all
    Refuse,
    /// Replace the key
    Replace,
    /// Add the file's members or fields to the key. Where both have the same one, the file wins
    Merge,
}

/// What to import, and how.
#[derive(Debug, clap::Args)]
pub struct Import {
    /// An .rdb or .csv file, or - for standard input
    #[arg(required_unless_present = "url", conflicts_with = "url")]
    file: Option<PathBuf>,
    /// The file's format [default: from its name]
    #[arg(long, env = "ZEDLINE_FORMAT")]
    format: Option<Format>,
    /// The sorted set to create from a CSV file, or the only key to import from an RDB file
    #[arg(long, env = "ZEDLINE_KEY")]
    key: Option<OsString>,
    /// What to do if the server has one of the keys already
    #[arg(long, env = "ZEDLINE_IF_EXISTS", value_name = "ACTION", default_value = "refuse")]
    if_exists: IfExists,
    /// Check everything, and write nothing
    #[arg(long, env = "ZEDLINE_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// The number of the database to import
    #[arg(long, env = "ZEDLINE_DATABASE", value_name = "N", default_value_t = 0, help_heading = "RDB")]
    database: u64,
    /// Leave out other databases and what Zedline cannot hold, such as modules' values
    #[arg(long, env = "ZEDLINE_SKIP_UNSUPPORTED", help_heading = "RDB", value_parser = BoolishValueParser::new())]
    skip_unsupported: bool,
    #[command(flatten)]
    follow: Follow,
    #[command(flatten)]
    csv: csv::Hints,
}

const NOTHING_IMPORTED: &str = "nothing was imported";

impl Import {
    /// Imports the file or follows the server, and prints the outcome.
    pub fn run(&self, shards: &mut Shards) -> Result<()> {
        let Some(file) = &self.file else { return self.follow(shards) };
        let start = Instant::now();
        let summary = self.import_file(shards, file)?;
        let verb = if self.dry_run { "Would import" } else { "Imported" };
        Ok(writeln!(io::stdout(), "{verb} {summary}\nTook {:.1} s", start.elapsed().as_secs_f64())?)
    }

    fn follow(&self, shards: &mut Shards) -> Result<()> {
        ensure!(
            self.if_exists == IfExists::Refuse,
            "--follow makes an exact copy, so it has no --if-exists: --flush deletes all of Zedline's keys first"
        );
        ensure!(!self.dry_run, "--follow has no --dry-run: take a dump with `redis-cli --rdb`, and try that");
        ensure!(
            !self.skip_unsupported
                && self.key.is_none()
                && self.format.is_none()
                && !self.csv.asks_for_extras(),
            "--follow copies a whole database, since a later write may depend on any key: --key, --format, \
             --skip-unsupported and the CSV flags are for files"
        );
        self.follow.run(shards, self.database)
    }

    /// Checks the whole file and then, unless this is a dry run, loads it.
    fn import_file(&self, shards: &mut Shards, file: &Path) -> Result<Summary> {
        let format = Format::choose(self.format, file)?;
        let mut source = Source::open(file).with_context(|| format!("cannot read {}", file.display()))?;
        let key = self.key.as_deref().map(|key| key.as_encoded_bytes());
        match format {
            Format::Rdb => {
                ensure!(!self.csv.asks_for_extras(), "--kind and --value-column are for CSV files");
                rdb::drop_replication_mark(&mut source)?;
                self.import_rdb(shards, file, &source, key)
            }
            Format::Csv => self.import_csv(shards, file, &source, key.context(CSV_NEEDS_KEY)?),
            Format::Snapshot => {
                bail!("a snapshot is not imported: use `zedline restore {} --out NEW_DIR`", file.display())
            }
        }
    }

    fn import_rdb(
        &self,
        shards: &mut Shards,
        file: &Path,
        source: &Source,
        key: Option<&[u8]>,
    ) -> Result<Summary> {
        let filter = rdb::Filter { database: self.database, key, now_ms: clock::now_ms() };
        let emit = |activity, sink: &mut dyn Sink| {
            rdb::read(source.reader_showing(activity), source.length, &filter, sink)
        };
        let mut survey = Survey::new(shards, self.if_exists);
        let omissions = in_file(file, emit("Checking", &mut survey))?;
        let summary = self.approve(survey, &omissions).context(NOTHING_IMPORTED)?;
        self.load(shards, |loader| emit("Importing", loader).map(drop))?;
        Ok(summary)
    }

    fn import_csv(&self, shards: &mut Shards, file: &Path, source: &Source, name: &[u8]) -> Result<Summary> {
        let sheet = in_file(file, csv::Sheet::check(source, &self.csv, clock::now_ms()))?;
        let key = Key {
            name,
            kind: Kind::SortedSet,
            expiry_ms: None,
            extras: sheet.extras(),
            last_id: StreamId::MIN,
        };
        let mut survey = Survey::new(shards, self.if_exists);
        survey.begin(key, sheet.entries)?;
        let mut summary = self.approve(survey, &rdb::Omissions::default()).context(NOTHING_IMPORTED)?;
        summary.notes.push(sheet.describe());
        summary.note("left out as expired", &sheet.expired);
        self.load(shards, |loader| sheet.emit(key, loader))?;
        Ok(summary)
    }

    fn load(&self, shards: &mut Shards, emit: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<()> {
        if self.dry_run {
            return Ok(());
        }
        let mut pipeline = Pipeline::new(shards);
        let mut loader = Loader::new(&mut pipeline, Some(self.if_exists));
        let outcome = emit(&mut loader);
        loader.finish(outcome).context(match self.if_exists {
            IfExists::Merge => {
                "the import stopped part of the way, and a large key may have been merged in part"
            }
            _ => "the import stopped part of the way, leaving each key either whole or as it was",
        })
    }

    /// Fails if the import would drop or overwrite anything without having been told to.
    fn approve(&self, mut survey: Survey<'_>, omissions: &rdb::Omissions) -> Result<Summary> {
        survey.look_up()?;
        let Survey { mut summary, existing, of_another_type, unmergeable, of_another_kind, .. } = survey;
        if let Some(list) = omissions.list_unless(|_| self.skip_unsupported) {
            bail!(
                "the file has what Zedline cannot hold:\n{list}\nAdd --skip-unsupported to import the rest."
            );
        }
        if summary.keys() == 0 && (self.key.is_some() || self.database != 0) {
            let key = self.key.as_ref().map(|key| quoted(key.as_encoded_bytes()) + " ").unwrap_or_default();
            bail!("database {} of the file has no key {key}that is supported and unexpired", self.database);
        }
        match self.if_exists {
            IfExists::Refuse => ensure!(
                existing.is_empty(),
                "the server has {existing} already: add --if-exists replace or --if-exists merge"
            ),
            IfExists::Merge => {
                ensure!(
                    of_another_type.is_empty(),
                    "cannot merge into keys of another type: {of_another_type}"
                );
                ensure!(
                    unmergeable.is_empty(),
                    "cannot merge lists or streams, whose order would be a guess: {unmergeable}. Delete them, or \
                     use --if-exists replace"
                );
                ensure!(
                    of_another_kind.is_empty(),
                    "cannot merge into sorted sets of another kind: {of_another_kind}. For a CSV file, state the \
                     set's kind with --kind"
                );
                summary.note("merged", &existing);
            }
            IfExists::Replace => summary.note("replaced", &existing),
        }
        omissions.note_in(&mut summary);
        Ok(summary)
    }
}

fn in_file<T>(file: &Path, checked: Result<T>) -> Result<T> {
    checked.with_context(|| format!("{NOTHING_IMPORTED} from {}", file.display()))
}
