//! PUBSUB.

use super::{ANY, Answer, Subcommand, too_many_arguments};
use crate::engine::Glob;
use crate::gateway::Words;
use crate::protocol::Value;
use crate::service::ClientId;
use crate::service::event::{Event, Parts};

pub const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand { usage: "CHANNELS [pattern]", arguments: (0, ANY), run: channels },
    Subcommand { usage: "NUMSUB [channel ...]", arguments: (0, ANY), run: subscriber_counts },
    Subcommand {
        usage: "NUMPAT",
        arguments: (0, 0),
        run: |event, _, _| Ok(event.parts.pubsub.subscriptions.pattern_count().into()),
    },
];

/// Lists only the channels that the user may use.
fn channels(event: &mut Event<'_>, client: ClientId, words: Words<'_>) -> Answer {
    let mut glob = match words {
        [] => Glob::new(b"*")?,
        [pattern] => Glob::new(pattern)?,
        _ => return Err(too_many_arguments("PUBSUB", "channels")),
    };
    let Parts { pubsub, settings, sessions, .. } = event.parts;
    let is_shown = |channel: &&[u8]| {
        glob.matches(channel) && settings.users.allows_channel(sessions[client].user(), channel)
    };
    let channels = pubsub.subscriptions.channels().filter(is_shown);
    Ok(Value::Array(channels.map(|channel| Value::Bytes(channel.to_vec())).collect()))
}

fn subscriber_counts(event: &mut Event<'_>, _: ClientId, channels: Words<'_>) -> Answer {
    let subscriptions = &event.parts.pubsub.subscriptions;
    let pair =
        |channel: &&[u8]| [Value::Bytes(channel.to_vec()), subscriptions.subscriber_count(channel).into()];
    Ok(Value::Array(channels.iter().flat_map(pair).collect()))
}
