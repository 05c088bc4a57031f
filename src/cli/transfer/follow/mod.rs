//! `zedline import --follow`: copies a live Redis or Valkey as one of its replicas would.
//!
//! ```text
//! source ── link ── spool (temporary files) ── applier ── Zedline
//!   └────── monitor: reports the lag, and decides when it is safe to switch
//! ```
//!
//! Each of the three has a thread. The link never waits for Zedline, so the source neither times out nor has to
//! buffer writes while the dump is loaded.

mod apply;
mod connection;
mod link;
mod monitor;
mod origin;
mod other_writers;
mod spool;
mod translate;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::builder::BoolishValueParser;
use parking_lot::Mutex;

use self::apply::Applier;
use self::origin::Origin;
use self::spool::Spool;
use super::Shards;
use crate::cli::interrupt;

/// Which server to follow, and how.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Following a live server")]
pub struct Follow {
    /// Copy the Redis or Valkey at redis://HOST:PORT or rediss://HOST:PORT (TLS), and keep up with it
    #[arg(long = "follow", env = "ZEDLINE_FOLLOW", value_name = "URL", hide_env_values = true)]
    url: Option<String>,
    /// The user to log in as on the source
    #[arg(long, env = "ZEDLINE_SOURCE_USER", value_name = "NAME", requires = "url")]
    source_user: Option<String>,
    /// A file whose first line is the source's password
    #[arg(long, env = "ZEDLINE_SOURCE_PASSWORD_FILE", value_name = "FILE", requires = "url")]
    source_password_file: Option<PathBuf>,
    /// The PEM file of the authority that signed the source's certificate
    #[arg(long, env = "ZEDLINE_SOURCE_TLS_CA", value_name = "FILE", requires = "url")]
    source_tls_ca: Option<PathBuf>,
    /// The PEM file with a client's certificate, if the source asks for one
    #[arg(long, env = "ZEDLINE_SOURCE_TLS_CERT", value_name = "FILE")]
    #[arg(requires_all = ["source_tls_key", "source_tls_ca"])]
    source_tls_cert: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[arg(long, env = "ZEDLINE_SOURCE_TLS_KEY", value_name = "FILE", requires = "source_tls_cert")]
    source_tls_key: Option<PathBuf>,
    /// Delete all of Zedline's keys, once the source's dump has arrived and passed its check
    #[arg(long, env = "ZEDLINE_FLUSH", requires = "url", value_parser = BoolishValueParser::new())]
    flush: bool,
    /// Leave out the source's other databases, instead of stopping at them
    #[arg(long, env = "ZEDLINE_SKIP_OTHER_DATABASES", requires = "url")]
    #[arg(value_parser = BoolishValueParser::new())]
    skip_other_databases: bool,
    /// Give up when the writes that wait in $TMPDIR to be applied exceed this size
    #[arg(long, env = "ZEDLINE_MAX_LAG", value_name = "SIZE", default_value = "8GiB")]
    max_lag: ByteSize,
    /// Until the switch, postpone expiries in Zedline to this many seconds ahead, so that lag expires no key early
    #[arg(long, env = "ZEDLINE_EXPIRY_MARGIN", value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    expiry_margin: u32,
}

/// What the threads share.
struct Shared {
    origin: Origin,
    spool: Spool,
    progress: Mutex<Progress>,
}

/// How far the copy has come. Offsets count the bytes of the source's replication stream.
#[derive(Clone, Default)]
struct Progress {
    /// The source's replication id, while the link is up.
    history: Option<String>,
    /// Zedline has confirmed every write up to here. `None` until a dump has been loaded.
    confirmed_offset: Option<u64>,
    /// The end of the last write that came from a client, as opposed to the deletion of an expired key.
    last_write_offset: u64,
    /// The monitor's request to stop.
    verdict: Option<Verdict>,
}

#[derive(Clone, Copy)]
enum Verdict {
    /// The source has taken no write since this one.
    Quiet {
        last_write_offset: u64,
    },
    Unreachable,
}

impl Follow {
    /// Follows until the operator asks to switch. It succeeds only if that is safe.
    pub(super) fn run(&self, shards: &mut Shards, database: u64) -> Result<()> {
        let origin = Origin::new(self)?;
        let database = origin.database.unwrap_or(database);
        origin.check().with_context(|| format!("cannot follow {origin}"))?;
        self.check_destination(shards)?;
        let shared = Arc::new(Shared { origin, spool: Spool::new(self.max_lag), progress: Mutex::default() });
        interrupt::arm(&[libc::SIGINT, libc::SIGTERM]);
        // These threads only talk to the source, so they need not be joined.
        for task in [link::run, monitor::run] {
            let shared = Arc::clone(&shared);
            thread::spawn(move || task(&shared));
        }
        Applier::new(self, &shared, shards, database).run()
    }

    fn check_destination(&self, shards: &mut Shards) -> Result<()> {
        ensure!(
            self.flush || shards.key_count()? == 0,
            "Zedline has keys already, and a copy cannot be mixed with them: use an empty server, or add --flush \
             to delete all of its keys"
        );
        Ok(())
    }
}
