//! Zedline is a sorted-set server that speaks SBE and the Redis protocol. This crate is both the server and
//! its Rust client: start at [`client`]. With `default-features = false` only the client is built.

/// Opens a documentation example in which `url` names a server of the example's own. A build without the
/// server only compiles it.
macro_rules! example {
    () => {
        cfg_select! {
            feature = "server" => { "```\n# let url = &zedline::server::start_for_example();" }
            _ => { "```no_run\n# let url = \"\";" }
        }
    };
}

pub mod client;
#[cfg(feature = "tls")]
mod pem;
pub mod protocol;
#[cfg(target_os = "linux")]
pub mod ring;
pub mod sbe;

#[cfg(feature = "server")]
pub mod bench;
#[cfg(feature = "server")]
pub mod cli;
#[cfg(feature = "server")]
pub mod cluster;
#[cfg(feature = "server")]
pub mod codegen;
#[cfg(feature = "server")]
pub mod engine;
#[cfg(feature = "server")]
#[path = "../gateway/mod.rs"]
pub mod gateway;
#[cfg(feature = "server")]
mod interrupt;
#[cfg(feature = "server")]
pub mod journal;
#[cfg(feature = "server")]
pub mod memory;
#[cfg(feature = "server")]
pub mod script;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
pub mod service;
#[cfg(feature = "server")]
mod shell;
#[cfg(feature = "server")]
mod transfer;
#[cfg(feature = "server")]
pub mod zset;

/// This release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The cryptography behind every TLS connection.
#[cfg(feature = "tls")]
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds wherever Rust links")]
fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Compiles the README's example.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Runs the examples of the client's manual.
#[cfg(all(doctest, feature = "server"))]
#[doc = include_str!("../docs/client.md")]
struct ClientManual;
