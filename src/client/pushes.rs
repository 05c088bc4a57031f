//! The watches, the feed and the subscriptions that a client has asked for, so that it can ask again.

use std::collections::BTreeMap;

use super::answer::Any;
use super::connection::encode;
use super::inbox::Wanted;
use super::lines::Place;
use super::parcel::Parcel;
use super::{FeedPush, Result};
use crate::protocol::{Control, Request};

#[derive(Default)]
pub struct Registrations {
    /// By key, each with the frame that asked for it.
    watches: BTreeMap<Vec<u8>, (Place, Vec<u8>)>,
    feed: Option<Feed>,
    /// By whether it is a pattern, and its name.
    subscriptions: BTreeMap<(bool, Vec<u8>), Place>,
    /// Whether a subscription was renewed, and its reader has not been told.
    pub has_lost_messages: bool,
}

struct Feed {
    place: Place,
    keys: Vec<Vec<u8>>,
    /// The position that the reader is at. Empty between positions, where only resets can bring it in step.
    after: Vec<u8>,
}

impl Registrations {
    /// Takes note of a request that has succeeded at `place`. If that leaves a watch or a feed running on another
    /// connection, it returns that one.
    pub fn note(&mut self, control: &Control<'_>, frame: &[u8], place: Place) -> Option<Place> {
        let replaced = match *control {
            Control::WatchTop { key, .. } => {
                self.watches.insert(key.to_vec(), (place, frame.to_vec())).map(|(old, _)| old)
            }
            Control::Feed { keys, after } => {
                let keys = keys.iter().map(|key| key.to_vec()).collect();
                self.feed.replace(Feed { place, keys, after: after.to_vec() }).map(|old| old.place)
            }
            Control::Subscribe { are_patterns, channels } => {
                for channel in channels {
                    let old = self.subscriptions.insert((are_patterns, channel.to_vec()), place);
                    self.has_lost_messages |= old.is_some_and(|old| old != place);
                }
                None
            }
            Control::UnwatchTop { key } => self.watches.remove(key).map(|(old, _)| old),
            Control::Unfeed => self.feed.take().map(|old| old.place),
            Control::Unsubscribe { are_patterns, channels } => {
                self.subscriptions
                    .retain(|&(is_pattern, _), _| !channels.is_empty() || is_pattern != are_patterns);
                channels
                    .iter()
                    .for_each(|channel| _ = self.subscriptions.remove(&(are_patterns, channel.to_vec())));
                None
            }
            _ => None,
        };
        replaced.filter(|&old| old != place)
    }

    /// The connections that hold what a request would end or add to.
    pub fn holders(&self, control: &Control<'_>) -> Vec<Place> {
        match *control {
            Control::UnwatchTop { key } => Vec::from_iter(self.watches.get(key).map(|&(place, _)| place)),
            Control::Unfeed => self.places(Wanted::FeedPush).collect(),
            Control::Subscribe { .. } | Control::Unsubscribe { .. } => self.places(Wanted::Message).collect(),
            _ => Vec::new(),
        }
    }

    /// The connection of each registration of a kind.
    pub fn places(&self, wanted: Wanted) -> impl Iterator<Item = Place> {
        let watches = (wanted == Wanted::WatchPush).then(|| self.watches.values().map(|&(place, _)| place));
        let feed = self.feed.as_ref().filter(|_| wanted == Wanted::FeedPush).map(|feed| feed.place);
        let subscriptions = (wanted == Wanted::Message).then(|| self.subscriptions.values().copied());
        watches.into_iter().flatten().chain(feed).chain(subscriptions.into_iter().flatten())
    }

    pub fn has_feed(&self) -> bool {
        self.feed.is_some()
    }

    /// Takes note of a push of the feed that the reader is given.
    pub fn note_feed_push(&mut self, push: FeedPush<'_>) {
        if let Some(feed) = &mut self.feed {
            let position = if let FeedPush::Position(position) = push { position } else { &[] };
            position.clone_into(&mut feed.after);
        }
    }

    /// The requests that renew those of a kind whose connections are lost.
    pub fn renewals(&self, wanted: Wanted, is_lost: impl Fn(Place) -> bool) -> Result<Parcel> {
        let mut parcel = Parcel::default();
        parcel.flags.is_stateful = true;
        let frames = &mut parcel.frames;
        match wanted {
            Wanted::WatchPush => {
                let lost = self.watches.values().filter(|&&(place, _)| is_lost(place));
                lost.for_each(|(_, frame)| frames.extend_from_slice(frame));
            }
            Wanted::FeedPush => {
                if let Some(Feed { keys, after, .. }) = self.feed.as_ref().filter(|feed| is_lost(feed.place))
                {
                    let keys = &keys.iter().map(Vec::as_slice).collect::<Vec<_>>();
                    encode::<Any>(&Request::Control(Control::Feed { keys, after }), 0, frames)?;
                }
            }
            Wanted::Message => {
                for ((are_patterns, name), _) in
                    self.subscriptions.iter().filter(|&(_, &place)| is_lost(place))
                {
                    let renewal = Control::Subscribe { are_patterns: *are_patterns, channels: &[name] };
                    encode::<Any>(&Request::Control(renewal), 0, frames)?;
                }
            }
            Wanted::Any => {}
        }
        Ok(parcel)
    }
}
