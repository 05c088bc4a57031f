use std::{fmt, io};

use crate::protocol::{self, ErrorCode};

/// The outcome of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug)]
pub enum Error {
    /// The request was refused: by the server, or before it left if it cannot be sent, as with a NaN score.
    Server(protocol::Error),
    /// The connection failed, or could not be opened. See [`is_outcome_unknown`](Self::is_outcome_unknown).
    Io(io::Error),
}

/// What was lost with a failed connection. It is the payload of an `io::Error`.
#[derive(Clone, Debug)]
enum Loss {
    /// With the cause.
    Outcome(String),
    Messages,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outcome(cause) => write!(f, "outcome unknown: the write may or may not have run ({cause})"),
            Self::Messages => {
                f.write_str("messages lost: the subscriptions were renewed on a new connection")
            }
        }
    }
}

impl std::error::Error for Loss {}

impl Error {
    /// The kind of refusal, if it is one.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Server(error) => Some(error.code),
            Self::Io(_) => None,
        }
    }

    /// Whether a write was sent and got no reply, so that it may or may not have run. If a connection fails
    /// without this, the call has changed nothing. It does not apply to requests that were queued with `send`.
    pub fn is_outcome_unknown(&self) -> bool {
        matches!(self.loss(), Some(Loss::Outcome(_)))
    }

    /// Whether messages may have been missed at this point. The subscriptions are in place again, so read on.
    pub fn is_messages_lost(&self) -> bool {
        matches!(self.loss(), Some(Loss::Messages))
    }

    fn loss(&self) -> Option<&Loss> {
        let Self::Io(error) = self else { return None };
        error.get_ref()?.downcast_ref()
    }

    pub(super) fn with_unknown_outcome(self) -> Self {
        let kind = match &self {
            _ if self.is_outcome_unknown() => return self,
            Self::Io(error) => error.kind(),
            // The server's reason for closing the connection, which does not say what became of the request.
            Self::Server(_) => io::ErrorKind::ConnectionAborted,
        };
        Self::Io(io::Error::new(kind, Loss::Outcome(self.to_string())))
    }

    pub(super) fn messages_lost() -> Self {
        Self::Io(io::Error::new(io::ErrorKind::ConnectionReset, Loss::Messages))
    }

    /// Whether the request has not run, and may succeed later or on another node.
    pub(super) fn is_temporary_refusal(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::Moved | ErrorCode::ClusterDown | ErrorCode::Loading))
    }

    /// Whether the request may succeed later, on another node, or on each shard.
    pub(super) fn needs_routing(&self) -> bool {
        self.is_temporary_refusal() || self.code() == Some(ErrorCode::CrossSlot)
    }

    pub(super) fn redirect(&self) -> Option<(u16, &str)> {
        let Self::Server(error) = self else { return None };
        error.redirect()
    }

    /// Whether trying again could end differently. It would not after a malformed reply, a certificate that is not
    /// trusted, a bad setting, or more pushes than can be kept.
    pub(super) fn is_transient(&self) -> bool {
        use io::ErrorKind::{InvalidData, InvalidInput, OutOfMemory};
        let Self::Io(error) = self else { return self.is_temporary_refusal() };
        !matches!(error.kind(), InvalidData | InvalidInput | OutOfMemory)
    }

    /// The same failure for another of the calls that it has hit.
    #[cfg(feature = "tokio")]
    pub(super) fn duplicate(&self) -> Self {
        match self {
            Self::Server(error) => Self::Server(error.clone()),
            Self::Io(error) => Self::io(error.kind(), error.to_string()),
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
