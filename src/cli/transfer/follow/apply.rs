//! Takes dumps and writes from the spool to Zedline, and records how far Zedline has confirmed them.

use std::io::{self, Write as _};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use bumpalo::Bump;
use indicatif::HumanCount;

use super::other_writers::OtherWriters;
use super::spool::{Arrival, Dump};
use super::translate::{Action, Translator, describe, next_unit};
use super::{Follow, Shared, Verdict};
use crate::cli::transfer::batch::InPlace;
use crate::cli::transfer::load::Loader;
use crate::cli::transfer::pipeline::{Pipeline, Refusal};
use crate::cli::transfer::postpone::Postponer;
use crate::cli::transfer::summary::counted;
use crate::cli::transfer::{Shards, Sink, Summary, rdb};
use crate::gateway::Words;
use crate::protocol::{Control, Request, Write};

/// How much of the stream is sent before the replies are read.
const ROUND_BYTES: usize = 256 << 10;
/// How often to check the monitor's verdict and to postpone expiries while the source is silent.
const IDLE_WAIT: Duration = Duration::from_millis(100);

/// What Zedline holds, which the operator needs to know after a failure.
#[derive(Clone, Copy, PartialEq)]
enum Holding {
    WhatItHad,
    /// The source's data as of one moment.
    Copy,
    /// A part of a dump, or writes that may not all have been applied.
    Doubtful,
    /// A copy that another client has written to.
    Altered,
}

pub struct Applier<'a> {
    options: &'a Follow,
    shared: &'a Shared,
    pipeline: Pipeline<'a>,
    translator: Translator,
    holding: Holding,
    /// `None` until the first dump has arrived.
    other_writers: Option<OtherWriters>,
    /// The end of what has been sent to Zedline.
    offset: u64,
    last_write_offset: u64,
    writes: u64,
}

impl<'a> Applier<'a> {
    pub fn new(options: &'a Follow, shared: &'a Shared, shards: &'a mut Shards, database: u64) -> Self {
        Self {
            options,
            shared,
            pipeline: Pipeline::new(shards),
            translator: Translator::new(database, options.skip_other_databases),
            holding: Holding::WhatItHad,
            other_writers: None,
            offset: 0,
            last_write_offset: 0,
            writes: 0,
        }
    }

    pub fn run(mut self) -> Result<()> {
        let outcome = self.follow();
        let postponer = self.pipeline.postponer.take();
        let finished = postponer.map_or(Ok(()), |postponer| postponer.finish(self.pipeline.shards()));
        outcome
            .and(finished)
            .and_then(|()| self.check_other_writers())
            .map_err(|error| self.explain(&error))?;
        let skipped = match self.translator.skipped_writes {
            0 => String::new(),
            count => format!(", and left out {} to other databases", HumanCount(count)),
        };
        Ok(writeln!(
            io::stdout(),
            "Applied {} after the dump{skipped}.\nIt is safe to switch: Zedline has all that {} has.",
            counted(self.writes, "write", "writes"),
            self.shared.origin
        )?)
    }

    fn explain(&self, error: &Error) -> Error {
        let state = match self.holding {
            Holding::WhatItHad => return anyhow!("{error:#}\nNothing was imported."),
            Holding::Copy => "Zedline has the source's data as of an earlier moment",
            Holding::Doubtful => "Zedline's copy is incomplete",
            Holding::Altered => "Zedline's copy may differ from the source",
        };
        anyhow!("{error:#}\nDo not switch: {state}. To start again, add --flush.")
    }

    /// Returns when it is safe to switch.
    fn follow(&mut self) -> Result<()> {
        // The start of a command or a transaction whose end has not arrived.
        let mut input = Vec::new();
        loop {
            // An incomplete command is scanned again in each round. Doubling the input keeps that linear.
            let limit = ROUND_BYTES.max(input.len());
            let arrival = self.shared.spool.take(&mut input, limit, IDLE_WAIT)?;
            let is_idle = matches!(arrival, Arrival::Nothing);
            match arrival {
                Arrival::Dump(dump) => {
                    input.clear();
                    self.load(&dump)?;
                }
                Arrival::Bytes => {
                    let applied = self.apply(&input)?;
                    input.drain(..applied);
                }
                Arrival::Nothing => self.confirm(&[])?,
            }
            if self.other_writers.as_ref().is_some_and(OtherWriters::is_due) {
                self.check_other_writers()?;
            }
            let verdict = self.shared.progress.lock().verdict;
            match verdict {
                Some(Verdict::Quiet { last_write_offset })
                    if last_write_offset == self.last_write_offset && input.is_empty() =>
                {
                    return Ok(());
                }
                Some(Verdict::Unreachable) if is_idle => {
                    bail!("the source cannot be reached, so it may have taken writes that never arrived")
                }
                _ => {}
            }
        }
    }

    fn check_other_writers(&mut self) -> Result<()> {
        let Some(others) = &mut self.other_writers else { return Ok(()) };
        if others.have_written(self.pipeline.shards()).context("cannot keep Zedline in step")? {
            self.holding = Holding::Altered;
            bail!(
                "another client has sent Zedline a write: its CLIENT LIST and INFO commandstats may tell which"
            );
        }
        Ok(())
    }

    /// Checks a dump, and only then replaces all of Zedline's keys with it.
    fn load(&mut self, dump: &Dump) -> Result<()> {
        // Only the source can tell that a key has expired, so none is left out.
        let filter = rdb::Filter { database: self.translator.wanted, key: None, now_ms: i64::MIN };
        let emit = |activity, sink: &mut dyn Sink| {
            rdb::read(dump.source.reader_showing(activity), dump.source.length, &filter, sink)
        };
        let mut summary = Summary::default();
        let omissions = emit("Checking", &mut summary).context("cannot read the source's dump")?;
        let may_skip =
            |obstacle: &rdb::Obstacle| obstacle.is_other_database() && self.options.skip_other_databases;
        if let Some(list) = omissions.list_unless(may_skip) {
            let has_others = omissions.unsupported.keys().any(|it| it.is_other_database() && !may_skip(it));
            let advice = if has_others { "\nAdd --skip-other-databases to leave those out." } else { "" };
            bail!("the source has what Zedline cannot hold:\n{list}{advice}");
        }
        omissions.note_in(&mut summary);
        self.other_writers = Some(OtherWriters::watch(self.pipeline.shards())?);
        if self.holding == Holding::WhatItHad {
            // Check again, since keys may have been written while the dump arrived.
            self.options.check_destination(self.pipeline.shards())?;
        }

        self.holding = Holding::Doubtful;
        self.shared.progress.lock().confirmed_offset = None;
        self.pipeline.postponer = None;
        self.pipeline.write_to_all_shards(Write::Flush)?;
        self.pipeline.drain()?;
        let margin_ms = i64::from(self.options.expiry_margin) * 1000;
        self.pipeline.postponer = Some(Postponer::new(self.pipeline.shards(), margin_ms)?);
        let mut loader = Loader::new(&mut self.pipeline, None);
        let outcome = emit("Importing", &mut loader).map(drop);
        loader.finish(outcome).context("cannot load the source's dump")?;
        eprintln!("Imported {summary}");
        (self.holding, self.offset, self.last_write_offset, self.writes) =
            (Holding::Copy, dump.offset, dump.offset, 0);
        self.confirm(&[])
    }

    /// Applies the whole commands and transactions that `input` starts with, and returns their length.
    fn apply(&mut self, input: &[u8]) -> Result<usize> {
        let (scratch, mut sent, start_offset) = (Bump::new(), Vec::new(), self.offset);
        let outcome = self.send_units(input, &scratch, &mut sent);
        // Whatever came before a command that cannot be applied still counts.
        self.confirm(&sent).and(outcome)?;
        Ok((self.offset - start_offset) as usize)
    }

    /// The tag of each request is its command's place in `sent`.
    fn send_units<'i>(
        &mut self,
        mut input: &'i [u8],
        scratch: &'i Bump,
        sent: &mut Vec<Words<'i>>,
    ) -> Result<()> {
        while let Some((commands, length)) = next_unit(input, scratch)? {
            let mut actions = Vec::new();
            for words in commands {
                let action = self.translator.translate(words, scratch);
                let action = action.with_context(|| format!("cannot apply {}", describe(words)))?;
                actions.extend(action.map(|action| (words, action)));
            }
            let client_writes = actions.iter().filter(|(_, action)| self.is_clients_write(action)).count();
            self.send_atomically(&actions, sent)?;
            (input, self.offset) = (&input[length..], self.offset + length as u64);
            if client_writes > 0 {
                (self.last_write_offset, self.writes) = (self.offset, self.writes + client_writes as u64);
            }
        }
        Ok(())
    }

    /// Keys go on expiring, and Sentinel goes on publishing, after all writers have stopped.
    fn is_clients_write(&self, action: &Action<'_>) -> bool {
        match action {
            Action::Write(Write::Delete { keys: [key] }) => {
                !self.pipeline.postponer.as_ref().is_some_and(|postponer| postponer.is_postponed(key))
            }
            action => !matches!(action, Action::Publish(_)),
        }
    }

    fn send_atomically<'i>(
        &mut self,
        actions: &[(Words<'i>, Action<'i>)],
        sent: &mut Vec<Words<'i>>,
    ) -> Result<()> {
        let pipeline = &mut self.pipeline;
        pipeline.tag = sent.len();
        sent.extend(actions.iter().map(|(words, _)| words));
        let is_flush = |action: &Action<'_>| matches!(action, Action::Write(Write::Flush));
        let is_transaction = match actions {
            [] => return Ok(()),
            [(_, action)] if is_flush(action) => return pipeline.write_to_all_shards(Write::Flush),
            [(_, action)] => matches!(action, Action::Restore { .. }),
            _ => true,
        };
        ensure!(
            pipeline.shards().clients.len() == 1 || !actions.iter().any(|(_, action)| is_flush(action)),
            "cannot apply FLUSHALL or FLUSHDB within a transaction, since Zedline has several shards"
        );
        // A cluster refuses the request or the transaction if its other keys are in another slot.
        let mut keyed = actions.iter().filter(|(_, action)| !matches!(action, Action::Publish(_)));
        keyed.find_map(|(words, _)| words.get(1)).into_iter().for_each(|key| pipeline.route(key));
        if is_transaction {
            pipeline.send(Request::Control(Control::Multi))?;
        }
        for ((_, action), tag) in actions.iter().zip(pipeline.tag..) {
            pipeline.tag = tag;
            match *action {
                Action::Write(write) => pipeline.write(write)?,
                Action::Publish(request) => pipeline.send(request)?,
                Action::Restore { key, expiry_ms, payload } => {
                    rdb::read_payload(payload, key, expiry_ms, &mut InPlace::new(pipeline))?
                }
            }
        }
        if is_transaction { pipeline.send(Request::Control(Control::Exec)) } else { Ok(()) }
    }

    /// Waits for Zedline's replies, and then lets the link acknowledge them.
    fn confirm(&mut self, sent: &[Words<'_>]) -> Result<()> {
        if self.holding == Holding::WhatItHad {
            return Ok(());
        }
        if let Err(error) = self.pipeline.drain() {
            // There is no telling which requests a broken connection applied, so none is sent again.
            self.holding = Holding::Doubtful;
            return Err(match error.downcast_ref::<Refusal>().and_then(|refusal| sent.get(refusal.tag)) {
                Some(words) => error.context(format!("Zedline refused {}", describe(words))),
                None => error.context("cannot keep Zedline in step"),
            });
        }
        let mut progress = self.shared.progress.lock();
        (progress.confirmed_offset, progress.last_write_offset) = (Some(self.offset), self.last_write_offset);
        Ok(())
    }
}
