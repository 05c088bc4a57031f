//! Rebuilds the data as it was at some past time. A server may be running on the directory meanwhile.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;

use super::history::{is_fresh, span_starts};
use super::log::{self, stream_records};
use super::{Disk, Flaw, Header, Name, Recovery, Replay, Source};

/// How often a restore looks for its files, since the server may delete one that it is about to open.
const MAX_ATTEMPTS: usize = 5;

/// A point in a directory's past.
#[derive(Debug)]
pub struct Moment {
    /// The last record that the data includes.
    pub sequence: u64,
    /// The time of that record, or of the snapshot if no record was replayed.
    pub time_ms: i64,
    /// The time of the first record that was left out, if the span has one.
    pub next_ms: Option<i64>,
    /// Whether records were left out whose times are early enough, because the clock had been set back.
    pub has_clock_stepped_back: bool,
}

type OpenFile = (Name, Arc<dyn Source>);

/// The files that hold a time. They are open, so they can be read even once the server has deleted them.
struct Span {
    start_ms: i64,
    snapshot: Option<OpenFile>,
    segments: Vec<OpenFile>,
    /// When the next span starts, and whether its data came from elsewhere instead of from this span.
    next: Option<(i64, bool)>,
    /// Whether a span after the next holds the time too, because the clock was set back.
    recurs: bool,
}

/// A time in RFC 3339.
pub fn format_time(time_ms: i64) -> String {
    Timestamp::from_millisecond(time_ms).map_or_else(|_| format!("{time_ms} ms"), |time| format!("{time:.3}"))
}

/// Loads the data as it was just before the first write whose time is later than `until_ms`.
pub fn rewind(disk: &dyn Disk, until_ms: i64, now_ms: i64, target: &mut impl Replay) -> Result<Moment> {
    let open = || Span::open(disk, until_ms);
    let span = (1..MAX_ATTEMPTS).fold(open(), |opened, _| opened.or_else(|_| open()))?;
    let until = format_time(until_ms);
    let moment = span.replay(disk, until_ms, target)?;
    match span.next {
        _ if moment.next_ms.is_some() || until_ms == moment.time_ms => {}
        Some((next_ms, true)) => bail!(
            "history has a gap at {until}: it ends at {}, and goes on at {} with a snapshot from elsewhere. \
             Give one of those times, or restore from another node",
            format_time(moment.time_ms),
            format_time(next_ms)
        ),
        Some((_, false)) => {}
        None => ensure!(until_ms <= now_ms, "{until} is in the future: it is now {}", format_time(now_ms)),
    }
    Ok(moment)
}

impl Span {
    fn open(disk: &dyn Disk, until_ms: i64) -> Result<Self> {
        let directory = disk.path().display();
        let starts = span_starts(disk).with_context(|| format!("cannot read {directory}"))?;
        let Some((_, &oldest_ms)) = starts.first_key_value() else {
            bail!("{directory} holds no snapshot and no write that this release can read");
        };
        // No snapshot's time is before that of a record in the span that it ends.
        let reached = starts.iter().take_while(|&(_, &start_ms)| start_ms <= until_ms).last();
        let Some((&first, &start_ms)) = reached else {
            bail!("history reaches back to {}, not to {}", format_time(oldest_ms), format_time(until_ms));
        };
        let next = starts.range(first + 1..).next();
        let recurs = starts.range(first + 1..).any(|(_, &start_ms)| start_ms <= until_ms);
        let snapshot = disk.find_live_or_old(Name::Snapshot(first))?;
        let mut span = Self { start_ms, snapshot, segments: Vec::new(), next: None, recurs };
        for generation in first..next.map_or(u64::MAX, |(&generation, _)| generation) {
            let Some(segment) = disk.find_live_or_old(Name::Log(generation))? else { break };
            span.segments.push(segment);
        }
        let missing = |name| anyhow!("{} is missing", disk.path_of(name).display());
        let end = first + span.segments.len() as u64;
        match next {
            _ if span.snapshot.is_none() && (first > 1 || end == first) => {
                return Err(missing(Name::Snapshot(first)));
            }
            Some((&generation, &next_ms)) if generation == end => {
                span.next = Some((next_ms, is_fresh(disk, end)?))
            }
            // If there are later files, this is a gap: the server may have just deleted the missing segment.
            _ if has_later_segment(disk, end)? || next.is_some() => return Err(missing(Name::Log(end))),
            _ => {}
        }
        Ok(span)
    }

    fn replay(&self, disk: &dyn Disk, until_ms: i64, target: &mut impl Replay) -> Result<Moment> {
        let mut recovery = Recovery::default();
        let fail = |name: Name, flaw: Flaw| anyhow!(flaw.describe(disk.path_of(name).display()));
        let cannot_read = |name: Name| move || format!("cannot read {}", disk.path_of(name).display());
        if let Some(&(name, ref file)) = self.snapshot.as_ref() {
            let contents = file.map().with_context(cannot_read(name))?;
            let generation = name.generation().expect("a snapshot has one");
            recovery
                .load_snapshot(generation, (*contents).as_ref(), target)
                .map_err(|flaw| fail(name, flaw))?;
        }
        let (mut time_ms, mut next_ms, mut has_clock_stepped_back) = (self.start_ms, None, self.recurs);
        for &(name, ref file) in &self.segments {
            let start = file.read(0, Header::BYTES).with_context(cannot_read(name))?;
            let header = Header::decode(&start, log::MAGIC).map_err(|flaw| fail(name, flaw))?;
            recovery.begin_segment(disk, &header)?.map_err(|flaw| fail(name, flaw))?;
            let streamed = stream_records(&**file, header, |offset, record| {
                if next_ms.is_none() && record.time_ms <= until_ms {
                    time_ms = record.time_ms;
                    return recovery.replay_record(offset, record, target).map(|()| true);
                }
                next_ms = next_ms.or(Some(record.time_ms));
                has_clock_stepped_back |= record.time_ms <= until_ms;
                Ok(!has_clock_stepped_back)
            });
            let streamed = streamed.with_context(cannot_read(name))?;
            // Damage beyond the time that was asked for does not matter.
            if next_ms.is_some() {
                break;
            }
            streamed.map_err(|flaw| fail(name, flaw))?;
        }
        Ok(Moment { sequence: recovery.sequence, time_ms, next_ms, has_clock_stepped_back })
    }
}

/// Whether segment `missing` is still missing although there is a later one.
fn has_later_segment(disk: &dyn Disk, missing: u64) -> Result<bool> {
    let is_later = |name: Name| matches!(name.retired(), Name::OldLog(generation) if generation > missing);
    Ok(super::listing::names(disk)?.into_iter().any(is_later)
        && disk.find_live_or_old(Name::Log(missing))?.is_none())
}
