//! Calls that depend on the state of a connection, or change it.

use bumpalo::Bump;

use super::Session;
use crate::client::config::Login;
use crate::client::flags::new_name;
use crate::client::lines::{Line, Place};
use crate::client::parcel::{Form, Parcel, ReplyFrames};
use crate::client::pushes::Registrations;
use crate::client::routing::{self, Attempt, Job, Target};
use crate::client::{Error, ErrorCode, Result, inbox};
use crate::protocol::{self, Control, hash_slot};
use crate::sbe::message::{Message, NullReply};

/// Which connection a job needs.
enum Binding {
    Any,
    /// The one on which its transaction began, with the slot of the watched keys.
    Only(Place, Option<u16>),
    /// One that is gone.
    Lost,
}

pub fn lost_transaction() -> Error {
    let text = "the connection of the transaction was lost, so none of it runs: end it with DISCARD";
    protocol::Error::new(ErrorCode::TransactionAborted, text).into()
}

fn crossed_slots() -> Error {
    let text = "the keys that a transaction watches and names must share a hash slot";
    protocol::Error::new(ErrorCode::CrossSlot, text).into()
}

/// The replies to a transaction whose watched keys may have changed.
fn conflict(job: &Job) -> ReplyFrames {
    let mut replies = vec![Vec::new(); job.items.len()];
    NullReply {}.encode(0, replies.last_mut().expect("it has an Exec"));
    replies
}

impl<L: Line> Session<L> {
    /// Gets the replies to a parcel, after the attempt that the caller may have made.
    pub async fn deliver(&mut self, parcel: Parcel, made: Option<Attempt>) -> Result<ReplyFrames> {
        let mut job = Job::new(parcel, &self.lines.router)?;
        let is_transaction = job.parcel.form == Form::Transaction;
        match self.bind(&mut job)? {
            Binding::Any => routing::deliver(&mut self.lines, &mut job, made).await?,
            Binding::Lost if is_transaction && self.multi.is_none() => return Ok(conflict(&job)),
            Binding::Lost => return Err(lost_transaction()),
            Binding::Only(Place { node, .. }, slot) => {
                let replies = self.exchange_once(node, &job.parcel).await?;
                let refusal =
                    replies.last().and_then(|exec| inbox::temporary_refusal(exec)).filter(|_| is_transaction);
                if let Some(refusal) = refusal {
                    self.lines.router.handle_error(node, &refusal);
                    // The keys are watched on a node that does not serve the transaction.
                    let is_crossed = refusal.redirect().is_some_and(|(moved, _)| Some(moved) != slot);
                    return if is_crossed { Err(crossed_slots()) } else { Ok(conflict(&job)) };
                }
                job.answer_all(node, replies);
            }
        }
        self.note_all(&job);
        Ok(job.into_replies())
    }

    async fn exchange_once(&mut self, node: usize, parcel: &Parcel) -> Result<ReplyFrames> {
        self.lines.exchange_if_open(node, parcel).await.map_err(|failure| {
            self.lines.router.handle_error(node, &failure.error);
            let may_have_run = failure.was_sent && parcel.flags.writes;
            if may_have_run { failure.error.with_unknown_outcome() } else { failure.error }
        })
    }

    /// Ties a job to the connections whose state it needs. A transaction uses up the watched keys here, whatever
    /// becomes of it.
    fn bind(&mut self, job: &mut Job) -> Result<Binding> {
        let (scratch, multi) = (Bump::new(), self.multi);
        let (mut opens_transaction, mut pins) = (job.parcel.form == Form::Transaction, Vec::new());
        for (index, control, _) in job.stateful(&scratch) {
            let mut holders = self.registrations.holders(control);
            match control {
                // Until `note` knows where it has opened, what follows must not run outside it.
                Control::Multi => (opens_transaction, self.multi) = (true, Some(Place::LOST)),
                Control::Exec | Control::Discard | Control::Reset => self.multi = None,
                Control::Unwatch => holders.extend(self.watched.iter().map(|&(place, _)| place)),
                _ => {}
            }
            pins.extend(holders.into_iter().find(|&it| self.lines.is_open(it)).map(|it| (index, it.node)));
        }
        pins.into_iter().for_each(|(index, node)| job.items[index].target = Target::Node(node));
        let (place, slot) = match multi {
            Some(place) => (place, None),
            None if opens_transaction && self.is_watching() => self.take_watched()?,
            None => return Ok(Binding::Any),
        };
        let is_open = self.lines.is_usable(place.node, true) && self.lines.is_open(place);
        Ok(if is_open { Binding::Only(place, slot) } else { Binding::Lost })
    }

    /// The one connection on which keys are watched.
    fn take_watched(&mut self) -> Result<(Place, Option<u16>)> {
        if let [only] = self.watched[..] {
            self.watched.clear();
            return Ok(only);
        }
        let open = self.watched.iter().filter(|&&(place, _)| self.lines.is_open(place));
        let slots: Vec<_> = open.map(|&(_, slot)| slot).collect();
        self.forget_watched(Place::LOST);
        if slots.iter().any(|&slot| slot != slots[0]) {
            Err(crossed_slots())
        } else {
            Ok((Place::LOST, None))
        }
    }

    /// The server has ended the watching at `ended`. Other connections are closed, as theirs would fail a later
    /// transaction.
    fn forget_watched(&mut self, ended: Place) {
        let watched = std::mem::take(&mut self.watched);
        self.lines.close_if(|place| place != ended && watched.iter().any(|&(other, _)| other == place));
    }

    fn note_all(&mut self, job: &Job) {
        for (index, control, frame) in job.stateful(&Bump::new()) {
            let Some((node, reply)) = &job.items[index].reply else { continue };
            let place = self.lines.place(*node).unwrap_or(Place::LOST);
            if *control == Control::Multi {
                // Even if it was refused, as one within another is.
                self.multi = self.multi.map(|_| place);
            } else if !reply.is_empty() && !inbox::is_refusal(reply) {
                self.note(control, frame, place);
            }
        }
    }

    /// Takes note of a request that has succeeded.
    fn note(&mut self, control: &Control<'_>, frame: &[u8], place: Place) {
        self.push_places.0 = None;
        match *control {
            Control::Watch { keys } if self.watched.iter().all(|&(other, _)| other != place) => {
                self.watched.push((place, keys.first().map(|key| hash_slot(key))));
            }
            Control::Unwatch | Control::Exec | Control::Discard => self.forget_watched(place),
            Control::Quit => self.lines.close_if(|other| other == place),
            Control::Reset => {
                self.forget_watched(place);
                self.registrations = Registrations::default();
                self.change_login(place, |login| *login = Login::default());
            }
            Control::Handshake { user, password, client_name, .. } => self.change_login(place, |login| {
                login.credentials = Some([user.to_vec(), password.to_vec()]);
                login.name = Some(client_name.to_vec());
            }),
            Control::Auth { user, password } => {
                self.change_login(place, |login| {
                    login.credentials = Some([user.to_vec(), password.to_vec()])
                });
            }
            Control::ReplicaReads { allow } => {
                self.change_login(place, |login| login.replica_reads = Some(allow));
            }
            _ if let Some(name) = new_name(control) => {
                self.change_login(place, |login| login.name = Some(name.to_vec()));
            }
            _ => {
                self.has_had_pushes |= !matches!(control, Control::Watch { .. });
                let superseded = self.registrations.note(control, frame, place);
                self.lines.close_if(|other| Some(other) == superseded);
            }
        }
    }

    /// Records a change of login at `place`, and closes the other connections so that they log in again.
    fn change_login(&mut self, place: Place, change: impl Fn(&mut Login)) {
        self.lines.router.configs_mut().iter_mut().for_each(|config| change(&mut config.login));
        self.lines.close_if(|other| other != place);
    }
}
