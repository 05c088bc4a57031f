//! MULTI, queueing a transaction's requests, and EXEC.

use super::call::Call;
use super::event::{Author, Event};
use super::transaction::Transaction;
use super::{ClientId, Outcome};
use crate::database::Claim;
use crate::gateway::{COMMANDS, Flag};
use crate::protocol::{Error, ErrorCode, Reply, Request};
use crate::wire::Replier;

impl Event<'_> {
    pub(super) fn multi(&mut self, client: ClientId) -> Outcome {
        let mut session = self.parts.sessions.edit(client);
        if session.transaction().is_some_and(|transaction| !transaction.is_refused()) {
            return Err(Error::invalid("MULTI calls can not be nested"));
        }
        session.begin_transaction();
        Ok(())
    }

    /// Dooms the transaction that a refused request belongs to. A refused MULTI opens one, because the requests
    /// that a client has pipelined behind it must not run on their own.
    pub(super) fn doom_transaction(&mut self, client: ClientId, refused: &Call<'_>) {
        let name = refused.command.map(|command| COMMANDS[command].name);
        let mut session = self.parts.sessions.edit(client);
        match (session.transaction_mut(), name) {
            // A user who is denied MULTI is usually denied DISCARD too, and still needs a way out.
            (Some(transaction), Some("discard")) if transaction.is_refused() => {
                session.take_transaction();
            }
            (Some(transaction), _) => transaction.doom(),
            (None, Some("multi")) => {
                session.begin_transaction();
                session.transaction_mut().into_iter().for_each(Transaction::refuse);
            }
            (None, _) => {}
        }
    }

    pub(super) fn enqueue(&mut self, client: ClientId, call: &Call<'_>, reply: &mut Replier<'_>) {
        // Logging in may be what the client needs before it tries MULTI again.
        if self.parts.sessions[client].transaction().is_some_and(Transaction::is_refused)
            && call.has_flag(Flag::NoAuth)
            && let Ok(Request::Control(control)) = call.request
        {
            return self.run_control(client, call.command, control, reply);
        }
        let pushed = self.parts.sessions.edit(client).transaction_mut().map_or(Ok(()), |it| it.push(call));
        match pushed {
            Ok(()) => reply.queued(),
            Err(error) => {
                self.parts.stats.count_rejection(call.command, &error);
                reply.error(&error);
            }
        }
    }

    pub(super) fn discard(&mut self, client: ClientId) -> Outcome {
        self.end_transaction(client).map(drop).ok_or_else(|| Error::invalid("DISCARD without MULTI"))
    }

    /// Drops the transaction of an EXEC that was refused, and returns what to tell the client.
    pub(super) fn abandon_transaction(&mut self, client: ClientId, cause: &Error) -> Error {
        self.end_transaction(client);
        let cause = cause.to_string();
        let text = format!("Transaction discarded because of: {}", cause.trim_start_matches("ERR "));
        Error::new(ErrorCode::TransactionAborted, text)
    }

    pub(super) fn exec(&mut self, client: ClientId, reply: &mut Replier<'_>) -> Outcome {
        let is_stale = self.parts.watched.is_stale(client, &self.step);
        let transaction = self.end_transaction(client).ok_or_else(|| Error::invalid("EXEC without MULTI"))?;
        if transaction.is_doomed() {
            let text = "Transaction discarded because of previous errors.";
            return Err(Error::new(ErrorCode::TransactionAborted, text));
        }
        let writes = transaction.writes();
        if let Some(may_grow) = writes {
            self.admit_write(Claim::of_writes(may_grow), transaction.log_bytes())
                .map_err(|cause| self.abandon_transaction(client, &cause))?;
        }
        if is_stale {
            reply.null_list();
            return Ok(());
        }
        reply.transaction(transaction.len());
        // A script may only read, so a full disk does not refuse the transaction. The scripts' writes fail instead.
        let has_room = writes.is_some()
            || transaction.log_bytes() == 0
            || self.step.reserve_log(transaction.log_bytes(), Claim::Growth).is_ok();
        let spare_log_bytes = if has_room { transaction.write_bytes() } else { transaction.log_bytes() };
        self.parts.scripts.begin_transaction(spare_log_bytes);
        let ran = self.with_scratch(|event, scratch| {
            transaction.run(scratch, |requests, queued| {
                event.step.look_ahead(requests.iter().copied());
                for (&request, queued) in requests.iter().zip(queued) {
                    reply.correlation_id = queued.correlation_id;
                    reply.protocol = reply.protocol.map(|protocol| queued.sbe.unwrap_or(protocol));
                    let outcome = match queued.settled {
                        None => event.execute(client, request, Author::Transaction, reply),
                        Some(outcome) => outcome.map(|()| reply.ok()),
                    };
                    event.conclude(queued.command, outcome, reply);
                    // The rest must still run, but this client will be closed for the size of its replies.
                    reply.protocol.take_if(|_| reply.out.len() > event.parts.settings.max_buffered_bytes);
                }
            })
        });
        self.parts.scripts.end_transaction();
        ran
    }

    /// Takes a client's transaction, if it has one, and then ends its watches.
    fn end_transaction(&mut self, client: ClientId) -> Option<Transaction> {
        let session = &mut self.parts.sessions.edit(client);
        session.take_transaction().inspect(|_| self.parts.watched.unwatch(session, &mut self.step))
    }
}
