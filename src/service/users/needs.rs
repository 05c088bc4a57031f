//! The keys and channels that a request needs. They follow from the keys that the schema names, and from the
//! request's policy. A data request that is not mentioned here gets the strictest reading of those.

use crate::protocol::policy::Changes;
use crate::protocol::{Control, Read, Request, SetAnswer, SetCondition, Topic, Write};

/// What a request does with a key.
#[derive(Clone, Copy)]
pub enum Access {
    Read,
    /// It changes the value, and neither shows nor copies any of it.
    Write,
    Both,
    /// It shows no more than a write's reply would, such as a size.
    Either,
}

#[derive(Clone, Copy)]
pub enum Need<'a> {
    Key(&'a [u8], Access),
    /// To read every key that a glob could match.
    KeysMatching(&'a [u8]),
    ReadAllKeys,
    WriteAllKeys,
    Channel(&'a [u8]),
    ChannelPattern(&'a [u8]),
}

#[inline]
pub fn for_each_need<'a>(request: &Request<'a>, mut visit: impl FnMut(Need<'a>)) {
    let ([first, others], if_keyless) = match *request {
        Request::Read(Read::Keys { pattern } | Read::ScanKeys { pattern, .. }) => {
            return visit(Need::KeysMatching(pattern));
        }
        Request::Read(Read::KeyCount) => return,
        Request::Read(ref read) => ([access_of_read(read); 2], Some(Need::ReadAllKeys)),
        Request::Write(ref write) => (accesses_of_write(write), Some(Need::WriteAllKeys)),
        Request::Control(Control::Publish { channel, .. }) => return visit(Need::Channel(channel)),
        Request::Control(Control::Subscribe { channels, are_patterns }) => {
            let need = if are_patterns { Need::ChannelPattern } else { Need::Channel };
            return channels.iter().copied().map(need).for_each(visit);
        }
        Request::Control(Control::UnwatchTop { .. }) => return,
        Request::Control(ref control) => {
            ([access_of_control(control); 2], shows_all_keys(control).then_some(Need::ReadAllKeys))
        }
    };
    let mut has_keys = false;
    request.for_each_key(|key| {
        visit(Need::Key(key, if std::mem::replace(&mut has_keys, true) { others } else { first }))
    });
    if_keyless.filter(|_| !has_keys).into_iter().for_each(visit);
}

fn access_of_read(read: &Read<'_>) -> Access {
    match read {
        Read::Card { .. }
        | Read::Exists { .. }
        | Read::Type { .. }
        | Read::StringLength { .. }
        | Read::HasField { .. }
        | Read::FieldLength { .. }
        | Read::MemberCount { .. }
        | Read::HasMember { .. }
        | Read::ListLength { .. }
        | Read::StreamLength { .. }
        | Read::FieldCount { .. } => Access::Either,
        _ => Access::Read,
    }
}

/// The access to its first key, which is the destination if it has one, and to the others.
fn accesses_of_write(write: &Write<'_>) -> [Access; 2] {
    use SetCondition::{Always, IfAbsent, IfPresent};
    match write {
        _ if matches!(write.policy().changes, Changes::Destination(_)) => [Access::Write, Access::Read],
        Write::Rename { .. }
        | Write::Move { .. }
        | Write::MoveMember { .. }
        | Write::MoveElement { .. }
        | Write::MoveByScore { .. } => [Access::Write, Access::Both],
        Write::SetString(set)
            if set.answer != SetAnswer::Previous
                && matches!(set.condition, Always | IfAbsent | IfPresent) =>
        {
            [Access::Write; 2]
        }
        Write::Add { .. }
        | Write::Insert { increment: false, .. }
        | Write::Remove { .. }
        | Write::RemoveSpan { .. }
        | Write::Acknowledge { .. }
        | Write::ExpireMembers { .. }
        | Write::PersistMembers { .. }
        | Write::Delete { .. }
        | Write::Expire { .. }
        | Write::Persist { .. }
        | Write::SetFields { .. }
        | Write::SetFieldsUncounted { .. }
        | Write::SetStrings { .. }
        | Write::Append { .. }
        | Write::Overwrite { .. }
        | Write::AddMembers { .. }
        | Write::RemoveMembers { .. }
        | Write::PushElements { .. }
        | Write::ReplaceElement { .. }
        | Write::InsertElement { .. }
        | Write::RemoveElements { .. }
        | Write::KeepElements { .. }
        | Write::AddToStream(_)
        | Write::TrimStream { .. }
        | Write::RemoveStreamEntries { .. }
        | Write::SetLastId { .. }
        | Write::RemoveFields { .. } => [Access::Write; 2],
        _ => [Access::Both; 2],
    }
}

fn access_of_control(control: &Control<'_>) -> Access {
    match control {
        Control::Watch { .. } | Control::Operate { .. } => Access::Either,
        Control::WatchTop { .. } | Control::Feed { .. } | Control::ExportKey { .. } => Access::Read,
        // Each command that a script calls is checked too.
        Control::Eval(eval) if eval.read_only => Access::Read,
        _ => Access::Both,
    }
}

/// Whether a request could reveal any key without naming it. The match is exhaustive, so that each new request
/// has to be classified.
fn shows_all_keys(control: &Control<'_>) -> bool {
    use Control::*;
    use Topic::*;
    match control {
        ExportAll | Sync | Digest => true,
        Operate { topic, arguments } => match topic {
            Hotkeys => true,
            Slowlog => arguments.first().is_some_and(|name| name.eq_ignore_ascii_case(b"get")),
            Acl | Bgsave | Client | Cluster | Command | Config | Function | Info | Lastsave | Memory
            | Object => false,
            Pubsub | Role | Save | Script | Sentinel | Shutdown | Time => false,
        },
        Handshake { .. } | Hello { .. } | Auth { .. } | Ping | Echo { .. } | Select { .. } | Quit | Reset => {
            false
        }
        ReplicaReads { .. } | SlotMap | Multi | Exec | Discard | Watch { .. } | Unwatch | Eval(_) => false,
        WatchTop { .. } | UnwatchTop { .. } | Feed { .. } | Unfeed | ExportKey { .. } | ExportPart => false,
        Publish { .. } | Subscribe { .. } | Unsubscribe { .. } | WaitForReplicas { .. } | Replconf { .. } => {
            false
        }
    }
}
