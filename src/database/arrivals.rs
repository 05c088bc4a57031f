//! Keys that arrive from another shard, by way of the log.
//!
//! Their snapshot is first stored as ordinary strings, so that replicas, snapshots and recovery all have it.
//! `Adopt` records then take its keys over, a few at a time. The loaded snapshot follows from those strings
//! alone, so it is only a cache. An `Adopt` record with no keys fills a slice of it, so that neither the primary nor
//! its replicas stall; one with keys first loads whatever is missing.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use bumpalo::Bump;

use super::Database;
use crate::engine::{KeyFilter, Keyspace, Stored};
use crate::journal::Flaw;
use crate::journal::snapshot::Loader;
use crate::protocol::Error;
use crate::protocol::limits::SizeLimit;
use crate::sbe::message::{Adopt, Message, TokenBase};
use crate::sbe::{Frame, header};

/// A snapshot that is being loaded, or what is left of it while its keys are adopted.
pub struct Arrivals {
    prefix: Vec<u8>,
    stage: Stage,
}

enum Stage {
    Joining { snapshot: Vec<u8>, next_part: u64 },
    Loading(Loading),
    Loaded(Box<Keyspace>),
    Failed(Error),
}

/// A loader together with the bytes that it borrows, which only a future can hold. Each poll loads one slice.
struct Loading {
    future: Pin<Box<dyn Future<Output = Result<Keyspace, Flaw>> + Send>>,
    /// Makes the next poll return the keys so far.
    is_cancelled: Arc<AtomicBool>,
}

impl Loading {
    fn new(snapshot: Vec<u8>) -> Self {
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let must_stop = Arc::clone(&is_cancelled);
        let future = Box::pin(async move {
            let (mut loader, mut keys) = (Loader::new(&snapshot)?, Keyspace::default());
            poll_fn(|_| match !must_stop.load(Relaxed) && loader.advance(&mut keys)? {
                true => Poll::Pending,
                false => Poll::Ready(Ok::<_, Flaw>(())),
            })
            .await?;
            Ok(keys)
        });
        Self { future, is_cancelled }
    }

    fn advance(&mut self) -> Poll<Result<Keyspace, Flaw>> {
        self.future.as_mut().poll(&mut Context::from_waker(Waker::noop()))
    }
}

impl Arrivals {
    /// The key of the string that holds one part.
    pub fn part_key(prefix: &[u8], number: u64) -> Vec<u8> {
        [prefix, number.to_string().as_bytes()].concat()
    }

    /// Loads a little more from the parts in `keyspace`, and returns whether there was anything to do.
    fn advance(&mut self, keyspace: &Keyspace, parts: u64) -> bool {
        let part = |number| match keyspace.peek(&Self::part_key(&self.prefix, number))?.value() {
            Stored::String(part) => Some(&part[..]),
            _ => None,
        };
        let failed = |text: String| Stage::Failed(Error::invalid(text));
        match &mut self.stage {
            Stage::Joining { snapshot, next_part } if *next_part == parts => {
                self.stage = Stage::Loading(Loading::new(std::mem::take(snapshot)));
            }
            Stage::Joining { snapshot, next_part } => match part(*next_part) {
                Some(bytes) => {
                    if *next_part == 0 {
                        snapshot.reserve_exact((0..parts).map_while(part).map(<[u8]>::len).sum());
                    }
                    snapshot.extend_from_slice(bytes);
                    *next_part += 1;
                }
                None => self.stage = failed("a part of the snapshot of moved keys is missing".into()),
            },
            Stage::Loading(loading) => match loading.advance() {
                Poll::Pending => {}
                Poll::Ready(Ok(keys)) => self.stage = Stage::Loaded(Box::new(keys)),
                Poll::Ready(Err(flaw)) => self.stage = failed(flaw.describe("the snapshot of moved keys")),
            },
            Stage::Loaded(_) | Stage::Failed(_) => return false,
        }
        true
    }

    /// Whatever has been loaded and not adopted.
    fn into_keys(self) -> Option<Keyspace> {
        match self.stage {
            Stage::Loaded(keys) => Some(*keys),
            Stage::Loading(mut loading) => {
                loading.is_cancelled.store(true, Relaxed);
                if let Poll::Ready(keys) = loading.advance() { keys.ok() } else { None }
            }
            Stage::Joining { .. } | Stage::Failed(_) => None,
        }
    }
}

impl Database {
    /// Leaves these keys out of listings and scans.
    pub fn hide_keys(&mut self, keys: Option<KeyFilter>) {
        self.engine.keyspace.hide(keys);
    }

    /// The keys that have yet to be adopted, or `None` while their snapshot is not wholly loaded.
    pub fn arriving_keys(&self) -> Result<Option<impl Iterator<Item = &[u8]>>, Error> {
        match self.arrivals.as_ref().map(|arrivals| &arrivals.stage) {
            Some(Stage::Loaded(keys)) => Ok(Some(keys.iter(i64::MIN).map(|record| record.key()))),
            Some(Stage::Failed(error)) => Err(error.clone()),
            _ => Ok(None),
        }
    }

    /// Empties the cache. Its keys are freed in slices.
    pub(super) fn discard_arrivals(&mut self) {
        if let Some(keys) = self.arrivals.take().and_then(Arrivals::into_keys) {
            self.engine.keyspace.dispose_of(keys);
        }
    }

    /// Acts on a record's first frame if that is no write. Returns the writes, and a token that must count as
    /// given out once they have run.
    #[inline]
    pub(super) fn run_preface<'a>(&mut self, frames: &'a [u8]) -> Result<(&'a [u8], u64), Error> {
        if frames.is_empty()
            || !matches!(header::template_id(frames), Adopt::TEMPLATE_ID | TokenBase::TEMPLATE_ID)
        {
            return Ok((frames, 0));
        }
        let (frame, scratch) =
            (Frame::parse(frames, &SizeLimit::NONE)?.expect("it was checked"), Bump::new());
        let writes = &frames[frame.bytes().len()..];
        if frame.template_id() == Adopt::TEMPLATE_ID {
            return self.adopt(Adopt::decode(&frame, &scratch)?).map(|()| (writes, 0));
        }
        Ok((writes, self.engine.keyspace.replace_last_token(TokenBase::decode(&frame, &scratch)?.last_token)))
    }

    fn adopt(&mut self, Adopt { parts, names, prefix }: Adopt<'_>) -> Result<(), Error> {
        if self.arrivals.as_ref().is_some_and(|arrivals| parts == 0 || arrivals.prefix != prefix) {
            self.discard_arrivals();
        }
        if parts == 0 {
            return Ok(());
        }
        let keyspace = &mut self.engine.keyspace;
        let arrivals = self.arrivals.get_or_insert_with(|| Arrivals {
            prefix: prefix.to_vec(),
            stage: Stage::Joining { snapshot: Vec::new(), next_part: 0 },
        });
        while arrivals.advance(keyspace, parts) && !names.is_empty() {}
        names.iter().try_for_each(|name| match &mut arrivals.stage {
            Stage::Loaded(keys) => keyspace
                .take_from(keys, name)
                .ok_or_else(|| Error::invalid("a moved key is not in its snapshot")),
            Stage::Failed(error) => Err(error.clone()),
            Stage::Joining { .. } | Stage::Loading(_) => unreachable!("it has been loaded to its end"),
        })
    }
}
