//! The requests that a client has queued since MULTI.

use bumpalo::Bump;

use super::call::Call;
use super::cluster::Reach;
use super::{Outcome, Protocol};
use crate::database::for_each_batch;
use crate::memory::Buffer;
use crate::protocol::policy::InTransaction;
use crate::protocol::{Control, Error, ErrorCode, Request, limits};
use crate::sbe::encode_request;

/// Room in the log that a transaction with scripts needs for them, so that a nearly full disk refuses it whole.
const SCRIPT_LOG_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Transaction {
    /// The requests as SBE frames, because a decoded request only borrows its bytes.
    frames: Buffer,
    queued: Vec<Queued>,
    is_doomed: bool,
    /// Whether its MULTI was refused. It is then doomed too, and exists only to refuse the client's next requests.
    is_refused: bool,
    may_grow: bool,
    has_scripts: bool,
    /// The size of the frames that are writes.
    write_bytes: usize,
    /// In a cluster, what its requests touch.
    pub reach: Reach,
}

/// What a queued request has besides its frame.
pub struct Queued {
    pub command: Option<usize>,
    pub correlation_id: u64,
    pub sbe: Option<Protocol>,
    /// The result, if it is known already: for SELECT, or for a request with bad arguments, which Redis also
    /// reports only at EXEC. Such a request has no frame, so a PING takes its place among the frames.
    pub settled: Option<Box<Outcome>>,
}

/// There is only one database, so SELECT changes nothing.
pub fn select(database: i64) -> Outcome {
    if database == 0 { Ok(()) } else { Err(Error::invalid("DB index is out of range")) }
}

impl Transaction {
    /// Makes EXEC fail, and frees the requests.
    pub fn doom(&mut self) {
        *self = Self { is_doomed: true, is_refused: self.is_refused, reach: self.reach, ..Self::default() };
    }

    /// Makes it the transaction of a refused MULTI.
    pub fn refuse(&mut self) {
        *self = Self { is_doomed: true, is_refused: true, ..Self::default() };
    }

    pub fn is_refused(&self) -> bool {
        self.is_refused
    }

    pub fn is_doomed(&self) -> bool {
        self.is_doomed
    }

    pub fn len(&self) -> usize {
        self.queued.len()
    }

    /// Its requests, as SBE frames.
    pub fn frames(&self) -> &[u8] {
        &self.frames
    }

    /// The memory that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.frames.len() + self.queued.len() * size_of::<Queued>()
    }

    /// If it has writes, whether any of them may add data.
    pub fn writes(&self) -> Option<bool> {
        (self.write_bytes > 0).then_some(self.may_grow)
    }

    /// What its writes take in the log.
    pub fn write_bytes(&self) -> usize {
        self.write_bytes
    }

    /// What it is expected to take in the log, with its scripts' writes.
    pub fn log_bytes(&self) -> usize {
        if self.has_scripts { self.frames.len() + SCRIPT_LOG_BYTES } else { self.write_bytes }
    }

    /// Queues a request. An error dooms the transaction.
    pub fn push(&mut self, call: &Call<'_>) -> Outcome {
        self.try_push(call).inspect_err(|_| self.doom())
    }

    /// Passes the requests to `run` a batch at a time.
    #[inline]
    pub fn run(
        self,
        scratch: &mut Bump,
        mut run: impl FnMut(&[&Request<'_>], &mut std::vec::IntoIter<Queued>),
    ) -> Outcome {
        let mut queued = self.queued.into_iter();
        for_each_batch(&self.frames, scratch, |requests| {
            run(requests, &mut queued);
            Ok(())
        })
    }

    fn try_push(&mut self, call: &Call<'_>) -> Outcome {
        // QUEUED would mislead a client that saw MULTI fail, and will never send EXEC.
        if self.is_refused {
            let text = "Command not run because MULTI was refused. Send DISCARD to continue.";
            return Err(Error::new(ErrorCode::TransactionAborted, text));
        }
        let stand_in = &Request::Control(Control::Ping);
        let (request, settled) = match &call.request {
            Ok(request) if request.in_transaction() == InTransaction::Refused => {
                return Err(Error::invalid("Command not allowed inside a transaction"));
            }
            Ok(Request::Control(Control::Select { database })) => (stand_in, Some(select(*database))),
            Ok(request) => (*request, None),
            Err(error) => (stand_in, Some(Err(error.clone()))),
        };
        if self.is_doomed {
            return Ok(());
        }
        limits::TRANSACTION.check(self.bytes() + call.bytes)?;
        let start = self.frames.len();
        encode_request(request, 0, &mut self.frames.edit())?;
        if let Request::Write(write) = request {
            self.write_bytes += self.frames.len() - start;
            self.may_grow |= write.policy().may_grow;
        }
        self.has_scripts |= matches!(request, Request::Control(Control::Eval(_)));
        let Call { command, correlation_id, sbe, .. } = *call;
        self.queued.push(Queued { command, correlation_id, sbe, settled: settled.map(Box::new) });
        Ok(())
    }
}
