//! The snapshots and segments that later snapshots have replaced, kept so that a restore can go back in time.
//!
//! A *span* is a snapshot, or the empty data before segment 1, with the segments from there to the next
//! snapshot. History is whole spans that lead up to the live files without a break, and the oldest goes first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::listing::names;
use super::log::{self, first_record_ms};
use super::spare::is_disk_full;
use super::{Disk, Header, Name, snapshot};

/// Bounds the number of files, for a server that is asked to save all the time.
const MAX_SPANS: usize = 4096;

struct Span {
    generations: Range<u64>,
    /// The earliest time that it can restore.
    start_ms: i64,
    bytes: u64,
}

#[derive(Default)]
struct Spans {
    /// Oldest first.
    old: VecDeque<Span>,
    /// The earliest time that the live files can restore, once they hold anything.
    live_start_ms: Option<i64>,
}

/// A directory's history. Any thread may use it.
pub struct History {
    disk: Arc<dyn Disk>,
    spans: Mutex<Spans>,
    /// Held while files are renamed or deleted, which is slow, so that `spans` never has to be.
    changing: Mutex<()>,
}

impl History {
    /// Takes over the history before the live files, which begin at `generation`, and deletes any other.
    pub(super) fn open(disk: Arc<dyn Disk>, generation: u64) -> io::Result<Self> {
        let history = Self { disk, spans: Mutex::default(), changing: Mutex::new(()) };
        history.retire_before(generation)?;
        Ok(history)
    }

    /// Turns the files that the snapshot of `generation` replaces into history. Its name must be durable.
    pub(super) fn retire_before(&self, generation: u64) -> io::Result<()> {
        let (_changing, disk) = (self.changing.lock(), &*self.disk);
        // The start must be known even if what follows fails.
        if self.start_ms().is_none() {
            let start_ms = span_starts(disk)?.into_values().next();
            self.spans.lock().live_start_ms = start_ms;
        }
        let files = names(disk)?;
        // Snapshots go first, so that one without its segment is never the work of a crash.
        for kind in [Name::Snapshot, Name::Log] {
            let is_replaced =
                |name: &&Name| name.generation().is_some_and(|it| it < generation && kind(it) == **name);
            for name in files.iter().filter(is_replaced) {
                match disk.rename(Path::new(&name.to_string()), &name.retired().to_string()) {
                    Err(error) if is_disk_full(&error) => disk.remove(&name.to_string())?,
                    renamed => renamed?,
                }
            }
            disk.sync()?;
        }
        self.catch_up(generation)
    }

    /// Adds the spans that end at `live`, and deletes the files that are in no span.
    fn catch_up(&self, live: u64) -> io::Result<()> {
        let known_end = self.spans.lock().old.back().map(|span| span.generations.end);
        let (mut added, mut end, mut bytes) = (Vec::new(), live, 0);
        for generation in (known_end.unwrap_or(1)..live).rev() {
            let Some(segment_bytes) = self.evict_and_measure(Name::OldLog(generation))? else { break };
            bytes += segment_bytes + self.evict_and_measure(Name::OldSnapshot(generation))?.unwrap_or(0);
            if let Some(start_ms) = start_ms(&*self.disk, generation)? {
                let generations = generation..std::mem::replace(&mut end, generation);
                added.push(Span { generations, start_ms, bytes: std::mem::take(&mut bytes) });
            } else if is_fresh(&*self.disk, generation)? {
                break;
            }
        }
        let live_start_ms = start_ms(&*self.disk, live)?;
        let kept = {
            let spans = &mut *self.spans.lock();
            if known_end != Some(end) {
                spans.old.clear();
            }
            spans.old.extend(added.into_iter().rev());
            spans.live_start_ms = live_start_ms;
            spans.old.front().map_or(live, |span| span.generations.start)..live
        };
        let is_stray =
            |name: &Name| name.retired() == *name && name.generation().is_some_and(|it| !kept.contains(&it));
        names(&*self.disk)?
            .into_iter()
            .filter(is_stray)
            .try_for_each(|name| self.disk.remove(&name.to_string()))
    }

    /// Drops a file, which will probably never be read again, from the page cache. Returns its size if it exists.
    fn evict_and_measure(&self, name: Name) -> io::Result<Option<u64>> {
        let Some(file) = self.disk.find(name)? else { return Ok(None) };
        file.evict_from_cache();
        file.size().map(Some)
    }

    /// Deletes the spans that are not needed to restore `since_ms` and later, and more until `max_bytes` are left.
    pub fn prune(&self, since_ms: i64, max_bytes: u64) {
        while self.drop_oldest_if(|spans| {
            // Any later start will do, so that one wrong reading of the clock cannot hold everything back.
            let mut later_starts =
                spans.old.iter().skip(1).map(|span| span.start_ms).chain(spans.live_start_ms);
            spans.old.len() > MAX_SPANS || spans.bytes() > max_bytes || later_starts.any(|it| it <= since_ms)
        }) {}
    }

    /// Deletes the oldest span, and returns whether there was one.
    pub(super) fn drop_oldest(&self) -> bool {
        self.drop_oldest_if(|_| true)
    }

    fn drop_oldest_if(&self, is_due: impl FnOnce(&Spans) -> bool) -> bool {
        let _changing = self.changing.lock();
        let mut spans = self.spans.lock();
        let Some(Span { generations, .. }) = is_due(&spans).then(|| spans.old.pop_front()).flatten() else {
            return false;
        };
        drop(spans);
        // A file that cannot be deleted now is a stray to the next snapshot or start.
        for name in [Name::OldSnapshot(generations.start)].into_iter().chain(generations.map(Name::OldLog)) {
            let _ = self.disk.remove(&name.to_string());
        }
        true
    }

    /// The room that it takes.
    pub fn bytes(&self) -> u64 {
        self.spans.lock().bytes()
    }

    /// The earliest time that can be restored, if the directory held anything at the start or the last snapshot.
    pub(super) fn start_ms(&self) -> Option<i64> {
        let spans = self.spans.lock();
        spans.old.front().map(|span| span.start_ms).or(spans.live_start_ms)
    }
}

impl Spans {
    fn bytes(&self) -> u64 {
        self.old.iter().map(|span| span.bytes).sum()
    }
}

/// The earliest time that a span which begins at `generation` can restore; `None` if none can begin there.
fn start_ms(disk: &dyn Disk, generation: u64) -> io::Result<Option<i64>> {
    if let Some((_, file)) = disk.find_live_or_old(Name::Snapshot(generation))? {
        let header = Header::decode(&file.read(0, Header::BYTES)?, snapshot::MAGIC);
        return Ok(header.ok().map(|header| header.time_ms));
    }
    if generation == 1 { first_write_ms(disk) } else { Ok(None) }
}

/// The time of the directory's first record, if no snapshot comes before it.
fn first_write_ms(disk: &dyn Disk) -> io::Result<Option<i64>> {
    // Each snapshot that failed before that record has left an empty segment.
    let mut generation = 1;
    while disk.find_live_or_old(Name::Snapshot(generation))?.is_none()
        && let Some((_, file)) = disk.find_live_or_old(Name::Log(generation))?
        && let Ok(header) = Header::decode(&file.read(0, Header::BYTES)?, log::MAGIC)
        && header.sequence == 0
        && (generation > 1 || header.link.unwrap_or_default().snapshot == 0)
    {
        if let Some(time_ms) = first_record_ms(&*file, header)? {
            return Ok(Some(time_ms));
        }
        generation += 1;
    }
    Ok(None)
}

/// Whether a segment starts afresh from a snapshot, instead of continuing the one before.
pub(super) fn is_fresh(disk: &dyn Disk, generation: u64) -> io::Result<bool> {
    let Some((_, file)) = disk.find_live_or_old(Name::Log(generation))? else { return Ok(true) };
    let header = Header::decode(&file.read(0, Header::BYTES)?, log::MAGIC);
    Ok(header.is_ok_and(|header| header.link.is_some_and(|link| link.previous == 0)))
}

/// The first generation of each span, live or old, with the earliest time that it can restore.
pub(super) fn span_starts(disk: &dyn Disk) -> io::Result<BTreeMap<u64, i64>> {
    // A listing can miss a file that is being renamed, but the next one then has it.
    let files = names(disk)?.into_iter().chain(names(disk)?).map(Name::retired);
    let starts = files.filter(|name| matches!(name, Name::OldSnapshot(_) | Name::OldLog(1)));
    let generations: BTreeSet<_> = starts.filter_map(Name::generation).collect();
    let timed = |generation| Ok(start_ms(disk, generation)?.map(|time_ms| (generation, time_ms)));
    generations.into_iter().map(timed).filter_map(Result::transpose).collect()
}
