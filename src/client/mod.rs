//! The typed clients: [`Client`] blocks, and with the feature `tokio`, `AsyncClient` serves one task and
//! `SharedClient` many. All get their methods from [`Commands`], as does a [`Pipeline`].
//!
#![doc = example!()]
//! use zedline::client::{Client, Commands, Select};
//!
//! let mut client = Client::connect(url)?; // such as "sbe://127.0.0.1:7379"
//! client.zadd("board", [("ada", 120.0), ("bob", 95.5)])?;
//! assert_eq!(client.zscore("board", "bob")?, Some(95.5));
//! assert_eq!(client.zrange("board", Select::ranks(0, 9).descending())?, [b"ada", b"bob"]);
//! # Ok::<(), zedline::client::Error>(())
//! ```
//!
//! Replies borrow from the client's buffers until its next call, so reading them allocates nothing.

mod add;
pub mod answer;
mod arguments;
#[cfg(feature = "tokio")]
mod asynchronous;
mod blocking;
pub mod cluster;
mod commands;
mod config;
mod connection;
mod declare;
mod error;
mod feed;
mod flags;
mod inbox;
mod lines;
mod mirror;
mod number;
mod owned;
mod parcel;
mod pipeline;
mod pushes;
#[cfg(target_os = "linux")]
mod ring;
#[cfg(all(target_os = "linux", feature = "tokio"))]
mod ring_async;
mod routing;
mod session;
#[cfg(feature = "tokio")]
mod shared;
mod socket;
#[cfg(feature = "tls")]
pub(crate) mod tls;

pub use add::Add;
pub use arguments::{Combine, Expiry, Select};
#[cfg(feature = "tokio")]
pub use asynchronous::{AsyncClient, Call};
pub use blocking::Client;
pub use commands::{Commands, List};
pub use config::Config;
pub use error::{Error, Result};
pub use feed::FeedPush;
#[cfg(feature = "tokio")]
pub use mirror::AsyncMirror;
pub use mirror::{Mirror, MirroredEntry, MirroredSet};
pub use number::{Int64, Number};
pub use owned::{Ownable, Owned};
pub use pipeline::{Pipeline, Replies, Ticket};
#[cfg(feature = "tokio")]
pub use shared::{SharedCall, SharedClient};

pub use crate::protocol::{
    Aggregate, Condition, End, Entry, ErrorCode, Operation, Order, Score, SetKind, Side, StreamId, Topic,
    Value,
};
