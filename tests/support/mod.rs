//! What the integration tests share: server processes, and a plain RESP connection.
#![allow(unused, reason = "each test program uses a part")]

mod process;
mod resp;

pub use process::{Server, ZEDLINE, free_port, peer_program};
pub use resp::{Resp, encode};
