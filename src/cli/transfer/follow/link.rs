//! The replica's side of replication: it takes the dump and the stream as fast as they come, and reconnects.

use std::convert::Infallible;
use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Shared;
use super::connection::{Connection, NOT_REDIS, Outage};
use super::origin::{self, Position};
use super::spool::{Dump, TEMPORARY_FILE};
use crate::cli::transfer::source::Source;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Acknowledgements keep the link alive, and the first makes a source start its stream after a diskless dump.
const ACK_INTERVAL: Duration = Duration::from_millis(250);
/// How soon a newly confirmed offset is acknowledged, which is what WAIT on the source waits for.
const ACK_DELAY: Duration = Duration::from_millis(1);
/// Each attempt makes the source fork, so they do not go on for ever.
const DUMP_ATTEMPTS: u32 = 3;
/// The latest Valkey whose dumps we can read. If a replica announces no version, Valkey tries to write an old
/// format, and silently closes the link if the data does not fit it.
const VALKEY_VERSION: &[u8] = b"10.0.0";

struct Link<'s> {
    shared: &'s Shared,
    /// The end of what has been put in the spool. The stream resumes exactly there, so nothing arrives twice.
    received: Option<Position>,
    broken_dumps: u32,
    has_reported_outage: bool,
}

/// Feeds the spool, until a failure that connecting again cannot mend.
pub fn run(shared: &Shared) {
    let mut link = Link { shared, received: None, broken_dumps: 0, has_reported_outage: false };
    loop {
        let Err(error) = link.attach();
        shared.progress.lock().history = None;
        if !error.is::<Outage>() {
            return shared.spool.fail(error);
        }
        if !std::mem::replace(&mut link.has_reported_outage, true) {
            eprintln!("Lost the link to {}: {error}. Trying again.", shared.origin);
        }
        sleep(RETRY_PAUSE);
    }
}

impl Link<'_> {
    fn attach(&mut self) -> Result<Infallible> {
        let mut connection = self.shared.origin.connect()?;
        origin::position(&mut connection)?;
        // No listening port is announced, so Sentinel sees port 0, cannot reach it, and never promotes us.
        connection
            .call(&[b"REPLCONF", b"capa", b"eof", b"capa", b"psync2"])?
            .map_err(|refusal| origin::refused("REPLCONF", &refusal))?;
        let _unknown_to_redis = connection.call(&[b"REPLCONF", b"version", VALKEY_VERSION])?;
        let position = self.synchronise(&mut connection)?;
        self.shared.progress.lock().history = Some(position.history.clone());
        self.has_reported_outage = false;
        relay(self.shared, &mut connection, &mut self.received.insert(position).offset)
    }

    /// Asks to resume, or else takes a dump. Returns where the stream goes on.
    fn synchronise(&mut self, connection: &mut Connection) -> Result<Position> {
        let (history, next_offset) = match &self.received {
            Some(Position { history, offset }) => (history.as_str(), (offset + 1).to_string()),
            None => ("?", "-1".into()),
        };
        connection.use_replica_timeout()?;
        let reply = connection.call(&[b"PSYNC", history.as_bytes(), next_offset.as_bytes()])?;
        let reply = reply.map_err(|refusal| origin::refused("PSYNC", &refusal))?;
        match (&reply.split(' ').collect::<Vec<_>>()[..], &self.received) {
            (&["CONTINUE", history], &Some(Position { offset, .. })) => {
                eprintln!("Resumed where the link broke.");
                Ok(Position { history: history.into(), offset })
            }
            (&["FULLRESYNC", history, offset], received) => {
                if let Some(received) = received {
                    // If the source restarted empty, copying it again would erase the only copy of the data.
                    ensure!(
                        received.history == history,
                        "the source cannot resume and has a new replication id, so it may have restarted and lost \
                         data. Zedline keeps what it had received"
                    );
                    eprintln!(
                        "The source cannot resume, as its repl-backlog-size is too small. Copying it again."
                    );
                }
                let position =
                    Position { history: history.into(), offset: offset.parse().context(NOT_REDIS)? };
                self.take_dump(connection, position.offset)?;
                Ok(position)
            }
            _ => bail!(NOT_REDIS),
        }
    }

    fn take_dump(&mut self, connection: &mut Connection, offset: u64) -> Result<()> {
        eprintln!("Fetching a dump from {}.", self.shared.origin);
        let fetched = fetch_dump(connection);
        self.broken_dumps = if fetched.is_ok() { 0 } else { self.broken_dumps + 1 };
        match fetched {
            Ok(source) => self.shared.spool.start_over(Dump { source, offset }),
            Err(error) if self.broken_dumps < DUMP_ATTEMPTS => return Err(error),
            Err(error) => {
                return Err(anyhow!(
                    "the dump broke off {DUMP_ATTEMPTS} times ({error}): the source's log says why. Its \
                     client-output-buffer-limit for replicas must hold the writes made while it is sent"
                ));
            }
        }
        Ok(())
    }
}

/// A dump from the source's disk starts with its length. A diskless one starts with the mark that will end it.
fn fetch_dump(connection: &mut Connection) -> Result<Source> {
    let line = connection.line()?;
    let announced = line.strip_prefix('$').with_context(|| format!("the source sends no dump: {line}"))?;
    let (limit, mark) = match announced.strip_prefix("EOF:") {
        Some(mark) if !mark.is_empty() => (u64::MAX, mark.as_bytes()),
        _ => (announced.parse().context(NOT_REDIS)?, &[][..]),
    };
    let mut file = tempfile::tempfile().context(TEMPORARY_FILE)?;
    let (mut length, mut tail) = (0, Vec::<u8>::new());
    // Nothing follows the mark until we acknowledge, so it can only be at the end of what has arrived.
    while length < limit && (mark.is_empty() || tail != mark) {
        length += connection.receive(limit - length, ACK_INTERVAL, |bytes| {
            tail.extend(&bytes[bytes.len().saturating_sub(mark.len())..]);
            tail.drain(..tail.len().saturating_sub(mark.len()));
            file.write_all(bytes).context(TEMPORARY_FILE)
        })?;
    }
    Ok(Source::new(file, length - mark.len() as u64))
}

/// Spools the stream, and acknowledges as much of it as Zedline has confirmed.
fn relay(shared: &Shared, connection: &mut Connection, received_offset: &mut u64) -> Result<Infallible> {
    let (mut acknowledged, mut acknowledged_at) = (None, Instant::now());
    loop {
        let confirmed = shared.progress.lock().confirmed_offset;
        if acknowledged != Some(confirmed) || acknowledged_at.elapsed() >= ACK_INTERVAL {
            connection.send(&[b"REPLCONF", b"ACK", confirmed.unwrap_or(0).to_string().as_bytes()])?;
            (acknowledged, acknowledged_at) = (Some(confirmed), Instant::now());
        }
        let is_applying = confirmed.is_some_and(|offset| offset < *received_offset);
        let wait = if is_applying { ACK_DELAY } else { ACK_INTERVAL };
        *received_offset += connection.receive(u64::MAX, wait, |bytes| shared.spool.append(bytes))?;
    }
}
