//! The first entries of a sorted set, shown again whenever the server pushes them.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use console::{Term, truncate_str};

use super::answer::Answer;
use super::{escape, events, json, text};
use crate::client::Client;
use crate::protocol::{Order, Value};
use crate::sbe::Response;

/// The time between redraws. Faster ones could not be read.
const FRAME_TIME: Duration = Duration::from_millis(50);
/// The columns kept free for a row's position and score.
const NUMBERS_WIDTH: usize = 36;

/// Shows a watch's pushes until Ctrl-C, or the connection or the output ends. It changes no mode of the
/// terminal, so there is nothing to restore.
pub fn show(client: &mut Client, key: &[u8], order: Order, take: u64, as_json: bool) -> Result<()> {
    let terminal = Term::stdout();
    if terminal.is_term() && !as_json {
        let end = if order == Order::Descending { "highest" } else { "lowest" };
        return draw_latest(client, &terminal, &format!("{}: the {take} {end}", escape::word(key)));
    }
    loop {
        let (sequence, entries) = next_state(client)?;
        let frame = if as_json {
            let (key, sequence) = (Value::Bytes(key.to_vec()).into(), Value::Integer(sequence as i64).into());
            json::render(&Answer::Parts(vec![("key", key), ("sequence", sequence), ("entries", entries)]))
        } else {
            text::lines(&entries).join("\n") + "\n"
        };
        writeln!(io::stdout(), "{frame}")?;
    }
}

fn next_state(client: &mut Client) -> Result<(u64, Answer)> {
    loop {
        if let Response::Push(push) = events::next_push(client)? {
            return Ok((push.sequence, Answer::entries(push.entries, Some(0))));
        }
    }
}

/// Draws on a thread of its own, so that a slow terminal skips states and never falls behind.
fn draw_latest(client: &mut Client, terminal: &Term, title: &str) -> Result<()> {
    let latest = Mutex::new(None);
    let (is_over, lock) = (AtomicBool::new(false), || latest.lock().expect("no holder panics"));
    thread::scope(|scope| {
        scope.spawn(|| -> io::Result<()> {
            let (mut state, mut drawn_size) = (None, None);
            while !is_over.load(Ordering::Relaxed) {
                let (fresh, size) = (lock().take(), terminal.size());
                if (fresh.is_some() || drawn_size != Some(size))
                    && let Some(shown) = fresh.or(state.take())
                {
                    terminal.write_str(&frame(title, &shown, size))?;
                    (state, drawn_size) = (Some(shown), Some(size));
                }
                thread::sleep(FRAME_TIME);
            }
            Ok(())
        });
        let ended = loop {
            match next_state(client) {
                Ok(state) => *lock() = Some(state),
                Err(error) => break Err(error),
            }
        };
        is_over.store(true, Ordering::Relaxed);
        ended
    })
}

/// Overwrites the screen from its top, without clearing it first, which would flicker.
fn frame(title: &str, (sequence, entries): &(u64, Answer), (height, width): (u16, u16)) -> String {
    let (height, width) = (usize::from(height), usize::from(width));
    let mut lines = vec![format!("{title} (update {sequence}; Ctrl-C ends)"), String::new()];
    if let Answer::Table { columns, cells } = entries {
        let member_width = width.saturating_sub(NUMBERS_WIDTH).clamp(12, text::MAX_PADDED_WIDTH);
        lines.extend(text::table(columns, cells, member_width));
    }
    let rows = lines.iter().take(height.saturating_sub(1));
    let rows: String =
        rows.map(|line| truncate_str(line, width.saturating_sub(1), "…").into_owned() + "\x1b[K\n").collect();
    format!("\x1b[H{rows}\x1b[J")
}
