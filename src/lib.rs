//! Zedline is a sorted-set server that speaks SBE and the Redis protocol. This crate is both the server and
//! its Rust client: start at [`client`]. With `default-features = false` only the client is built.

/// Opens a documentation example in which `url` names a server of the example's own. A build without the
/// server only compiles it.
macro_rules! example {
    () => {
        cfg_select! {
            feature = "server" => { "```\n# let url = &zedline::cli::serve::start_for_example();" }
            _ => { "```no_run\n# let url = \"\";" }
        }
    };
}

// The modules are layers: each uses only those before it, which `tests/layers.rs` checks. Only `client`,
// `protocol` and `sbe` are for users; the rest is public for the program, the tests and the fuzz targets.

#[cfg(feature = "tls")]
mod credentials;

pub mod protocol;

pub mod sbe;

#[cfg(target_os = "linux")]
#[doc(hidden)]
pub mod ring;

pub mod client;

#[cfg(feature = "server")]
#[doc(hidden)]
#[path = "../gateway/mod.rs"]
pub mod gateway;

#[cfg(feature = "server")]
mod wire;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod codegen;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod memory;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod zset;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod engine;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod journal;

#[cfg(feature = "server")]
mod dump;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod script;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod database;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod service;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod server;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod cluster;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod cli;

/// This release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
