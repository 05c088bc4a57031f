//! The load generator behind `zedline bench`. A workload is written once, as a command's words, and reaches
//! an SBE server through the gateway's parser.
//!
//! It runs in rounds. A round's requests are made first, then sent on the clock, and then what they changed
//! is undone, so every round meets the same data. Requests are encoded beforehand. RESP replies are only
//! counted; SBE replies go through the real client, which decodes them on the clock.

mod data;
mod draw;
mod link;
mod reply;
mod resp;
mod round;
mod route;
mod shape;
mod workloads;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use data::{Data, Part};
use draw::Draw;
pub use link::Endpoint;
use link::Link;
use round::{Framing, Round};
use route::Route;
pub use shape::Shape;
pub use workloads::{WORKLOADS, Workload};

use crate::cli::interrupt;

const MAX_ROUND_REQUESTS: usize = 1 << 15;
const MAX_ROUND_BYTES: usize = 32 << 20;
/// Passes its arguments on as one command.
const SCRIPT: &str = "return(redis.call(unpack(ARGV)))";

/// How commands are presented to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// As they are, in SBE or RESP2
    Plain,
    /// In RESP3
    Resp3,
    /// In transactions of up to ten
    Multi,
    /// Each from a Lua script
    Lua,
}

/// How hard to push, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The commands that a connection sends before it reads their replies.
    pub depth: usize,
    /// The connections, which one thread serves in turn.
    pub connections: usize,
    /// The time for one workload, with what is off the clock.
    pub duration: Duration,
}

/// What one workload measured. A latency runs from sending a batch to reading its last reply.
#[derive(Debug, serde::Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Report {
    pub workload: &'static str,
    pub mode: Mode,
    pub requests: usize,
    pub ops_per_second: f64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub p999_ns: u64,
    /// From INFO, so it includes any time that the server spends polling.
    pub server_cpu_ns_per_op: Option<f64>,
}

/// The sum of the rounds that count.
#[derive(Default)]
struct Totals {
    requests: usize,
    elapsed: Duration,
    server_cpu_seconds: Option<f64>,
    latencies_ns: Vec<u64>,
}

/// One server, and the data that has been loaded into it.
pub struct Bench {
    endpoint: Endpoint,
    data: Data,
    loaded: Vec<Part>,
    routes: HashMap<Part, Route>,
    /// Loads, undoes, and asks for the server's CPU time.
    control: Link,
}

impl Bench {
    /// Connects.
    pub fn new(endpoint: Endpoint, shape: Shape) -> Result<Self> {
        let data = Data::new(shape)?;
        Ok(Self { control: endpoint.connect()?, endpoint, data, loaded: Vec::new(), routes: HashMap::new() })
    }

    /// Whether the server has Zedline's own commands.
    pub fn is_zedline(&mut self) -> Result<bool> {
        Ok(self.control.ask(&["INFO", "server"])?.contains("zedline_version:"))
    }

    /// Loads what a workload needs, unless an earlier one has, and measures it.
    pub fn run(&mut self, workload: &'static Workload, mode: Mode, pace: Pace) -> Result<Report> {
        workload.parts.iter().try_for_each(|&part| self.load(part)).context("cannot load the data")?;
        self.find_route(workload.parts[0]).context("cannot find the order of work")?;
        let mut links = (0..pace.connections).map(|_| self.endpoint.connect()).collect::<Result<Vec<_>>>()?;
        let framing = match mode {
            Mode::Plain => Framing::Bare,
            Mode::Resp3 => {
                ensure!(matches!(self.endpoint, Endpoint::Resp { .. }), "RESP3 needs a redis:// URL");
                links.iter_mut().try_for_each(|link| link.ask(&["HELLO", "3"]).map(drop))?;
                Framing::Bare
            }
            Mode::Multi => Framing::Transaction,
            Mode::Lua => Framing::Script(self.control.ask(&["SCRIPT", "LOAD", SCRIPT])?),
        };
        let mut totals = self.measure(workload, &framing, &mut links, pace)?;
        totals.latencies_ns.sort_unstable();
        let percentile = |per_mille: usize| {
            totals.latencies_ns[(totals.latencies_ns.len() * per_mille).div_ceil(1000) - 1]
        };
        Ok(Report {
            workload: workload.name,
            mode,
            requests: totals.requests,
            ops_per_second: totals.requests as f64 / totals.elapsed.as_secs_f64(),
            p50_ns: percentile(500),
            p99_ns: percentile(990),
            p999_ns: percentile(999),
            server_cpu_ns_per_op: totals
                .server_cpu_seconds
                .map(|seconds| seconds * 1e9 / totals.requests as f64),
        })
    }

    /// Deletes every key that it has made.
    pub fn clean_up(self) -> Result<()> {
        // After a failure, the old connection may still be owed replies.
        let mut link = self.endpoint.connect()?;
        round::run_untimed(&mut link, self.loaded.iter().flat_map(|&part| self.data.removal(part)))
            .with_context(|| format!("cannot remove the keys that start with {}", self.data.prefix))
    }

    fn load(&mut self, part: Part) -> Result<()> {
        let part = self.data.canonical(part);
        if !self.loaded.contains(&part) {
            self.loaded.push(part);
            round::run_untimed(
                &mut self.control,
                self.data.contents(part).take_while(|_| !interrupt::is_pending()),
            )?;
        }
        Ok(())
    }

    fn find_route(&mut self, part: Part) -> Result<()> {
        if !self.routes.contains_key(&part) {
            // This only lists the spare keys for the clean-up.
            self.load(Part::Spare)?;
            self.routes.insert(part, Route::find(&self.data, self.data.canonical(part), &mut self.control)?);
        }
        Ok(())
    }

    /// The first round has one request, since that alone may take seconds. Rounds then grow, and only those of
    /// about the final size are counted.
    fn measure(
        &mut self,
        workload: &Workload,
        framing: &Framing,
        links: &mut [Link],
        pace: Pace,
    ) -> Result<Totals> {
        let (started, mut totals, mut size) = (Instant::now(), Totals::default(), 1);
        let (part, mut scratch) = (workload.parts[0], bumpalo::Bump::new());
        let mut draw = Draw::new(&self.data, part, &self.routes[&part]);
        while totals.requests == 0 || started.elapsed() < pace.duration {
            ensure!(!interrupt::is_pending(), "interrupted");
            scratch.reset();
            let steps = draw.round(workload, size, MAX_ROUND_BYTES);
            let round = Round::new(&steps, framing, pace.depth, &self.control, &scratch)?;
            let cpu_before = self.control.server_cpu_seconds();
            let (elapsed, latencies_ns) = round.run(links)?;
            let cpu = self.control.server_cpu_seconds().zip(cpu_before).map(|(after, before)| after - before);
            drop(round);
            let (requests, wanted) = (steps.len(), round_size(elapsed / steps.len() as u32, pace));
            if requests < size || wanted < 2 * size {
                totals.requests += requests;
                totals.elapsed += elapsed;
                totals.server_cpu_seconds =
                    cpu.map(|seconds| seconds + totals.server_cpu_seconds.unwrap_or(0.0));
                totals.latencies_ns.extend(latencies_ns);
            }
            size = wanted.clamp(size, 16 * size);
            round::run_untimed(&mut self.control, steps.into_iter().filter_map(|step| step.undo))?;
        }
        Ok(totals)
    }
}

/// Enough requests that a round's start and end hardly count, and to keep every connection busy if time allows.
fn round_size(each: Duration, pace: Pace) -> usize {
    let fitting =
        (pace.duration / 4).clamp(Duration::from_millis(4), Duration::from_millis(50)).div_duration_f64(each);
    let filling = (2 * pace.connections * pace.depth).min((10.0 * fitting) as usize);
    (fitting as usize).min(MAX_ROUND_REQUESTS).max(filling).max(1)
}
