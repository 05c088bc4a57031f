//! What the integration tests share: server processes, and a plain RESP connection.
#![allow(unused, reason = "each test program uses a part")]

mod process;
mod resp;

pub use process::{Server, ZEDLINE, eventually, free_port, pause, peer_program, send_signal};
pub use resp::{Resp, encode};
