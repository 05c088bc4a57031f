use std::{fmt, io};

use crate::protocol::{self, ErrorCode};

/// The outcome of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug)]
pub enum Error {
    /// The request was refused: by the server, or before it left if it cannot be sent, as with a NaN score.
    Server(protocol::Error),
    /// The connection failed, and the request may or may not have run.
    Io(io::Error),
}

impl Error {
    /// The kind of refusal, if it is one.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Server(error) => Some(error.code),
            Self::Io(_) => None,
        }
    }

    /// The server sent something that it should not have.
    #[cold]
    pub(super) fn malformed(what: impl fmt::Display) -> Self {
        Self::Io(io::Error::new(io::ErrorKind::InvalidData, format!("bad reply: {what}")))
    }

    pub(super) fn io(kind: io::ErrorKind, text: impl Into<String>) -> Self {
        Self::Io(io::Error::new(kind, text.into()))
    }

    pub(super) fn timed_out() -> Self {
        Self::io(io::ErrorKind::TimedOut, "the server did not answer in time")
    }

    /// Adds the likely cause of a handshake that timed out: a RESP port waits for the end of the line.
    pub(super) fn in_handshake(self) -> Self {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::TimedOut => {
                Self::io(error.kind(), format!("{error}: is this its SBE port, by default 7379?"))
            }
            error => error,
        }
    }

    pub(super) fn hung_up() -> Self {
        Self::io(io::ErrorKind::UnexpectedEof, "the server closed the connection")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<protocol::Error> for Error {
    fn from(error: protocol::Error) -> Self {
        Self::Server(error)
    }
}
