//! Sends requests in batches, and checks their replies.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bumpalo::Bump;
use bumpalo::collections::CollectIn;

use super::draw::Step;
use super::link::{Encoded, Link};
use super::reply::{Expect, Gist, Last};
use crate::protocol::printable;
use crate::server::clock::stopwatch;

const TRANSACTION_COMMANDS: usize = 10;
const UNTIMED_BATCH_BYTES: usize = 128 << 10;

/// What surrounds each command.
pub enum Framing {
    Bare,
    Transaction,
    /// The digest of a script that runs its arguments.
    Script(String),
}

/// What one connection sends at once.
struct Batch<'a> {
    encoded: Encoded,
    /// For each reply, the command that it answers.
    expected: Vec<(&'a str, Expect)>,
}

impl<'a> Batch<'a> {
    fn new(steps: &'a [Step], framing: &'a Framing, link: &Link, scratch: &'a Bump) -> Result<Self> {
        let (mut encoded, mut expected) = (link.start_encoding(), Vec::with_capacity(steps.len()));
        let prefix: &[&str] =
            if let Framing::Script(digest) = framing { &["EVALSHA", digest, "0"] } else { &[] };
        let mut push = |command: &'a str| {
            let words = prefix.iter().copied().chain(command.split(' ')).map(str::as_bytes);
            encoded.push(words.collect_in::<bumpalo::collections::Vec<_>>(scratch).into_bump_slice(), scratch)
        };
        for group in steps.chunks(TRANSACTION_COMMANDS) {
            let commands = group.iter().map(|step| step.command.as_str());
            if let Framing::Transaction = framing {
                for command in ["MULTI"].into_iter().chain(commands) {
                    push(command)?;
                    expected.push((command, Expect::default()));
                }
                push("EXEC")?;
                let last = Some(Last::Number(group.len() as f64));
                expected.push(("EXEC", Expect { values: None, last, opens_transaction: true }));
            } else {
                commands.into_iter().try_for_each(&mut push)?;
            }
            expected.extend(group.iter().map(|step| (step.command.as_str(), step.expect.clone())));
        }
        Ok(Self { encoded, expected })
    }

    fn check_replies(&self, link: &mut Link) -> Result<()> {
        for (command, expect) in &self.expected {
            let checked =
                link.receive(expect.opens_transaction).and_then(|gist| match expect.is_met_by(gist) {
                    true => Ok(()),
                    false => Err(mismatch(expect, gist)),
                });
            checked.with_context(|| printable(command.as_bytes()))?;
        }
        Ok(())
    }
}

#[cold]
fn mismatch(expect: &Expect, gist: Gist<'_>) -> anyhow::Error {
    fn show(last: &Last<impl AsRef<[u8]>>) -> String {
        match last {
            Last::Nothing => "nothing".into(),
            Last::Number(number) => number.to_string(),
            Last::Text(text) => printable(text.as_ref()),
        }
    }
    let (values, last) =
        (expect.values.unwrap_or(gist.values), expect.last.as_ref().map_or(show(&gist.last), show));
    anyhow!(
        "wrong reply: {} values ending in '{}', not {values} ending in '{last}'",
        gist.values,
        show(&gist.last)
    )
}

/// Requests that are ready to be timed.
pub struct Round<'a> {
    batches: Vec<Batch<'a>>,
}

impl<'a> Round<'a> {
    pub fn new(
        steps: &'a [Step],
        framing: &'a Framing,
        depth: usize,
        link: &Link,
        scratch: &'a Bump,
    ) -> Result<Self> {
        let batches = steps.chunks(depth).map(|steps| Batch::new(steps, framing, link, scratch));
        Ok(Self { batches: batches.collect::<Result<_>>()? })
    }

    /// Keeps one batch on its way on each link. Returns the time for all, and each batch's in nanoseconds.
    pub fn run(&self, links: &mut [Link]) -> Result<(Duration, Vec<u64>)> {
        // Until a batch's replies are in, its slot holds the time when it was sent.
        let (mut latencies_ns, width) = (vec![0; self.batches.len()], links.len());
        // The system's clock would add a tenth to a round trip over the ring.
        let started_ns = stopwatch();
        for index in 0..self.batches.len() + width {
            let link = &mut links[index % width];
            if let Some(earlier) = index.checked_sub(width) {
                self.batches[earlier].check_replies(link)?;
                latencies_ns[earlier] = stopwatch() - latencies_ns[earlier];
            }
            if let Some(batch) = self.batches.get(index) {
                latencies_ns[index] = stopwatch();
                link.send(&batch.encoded)?;
            }
        }
        Ok((Duration::from_nanos(stopwatch() - started_ns), latencies_ns))
    }
}

/// Runs commands that need only succeed.
pub fn run_untimed(link: &mut Link, commands: impl Iterator<Item = String>) -> Result<()> {
    let (mut commands, mut scratch) = (commands.peekable(), Bump::new());
    while commands.peek().is_some() {
        scratch.reset();
        let (mut steps, mut bytes) = (Vec::new(), 0);
        while let Some(command) = commands.next_if(|_| bytes < UNTIMED_BATCH_BYTES) {
            bytes += command.len();
            steps.push(Step::new(command));
        }
        let batch = Batch::new(&steps, &Framing::Bare, link, &scratch)?;
        link.send(&batch.encoded)?;
        batch.check_replies(link)?;
    }
    Ok(())
}
