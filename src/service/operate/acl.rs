//! ACL. Users change only through their file.

use super::{ANY, Answer, Subcommand, too_many_arguments};
use crate::gateway::Words;
use crate::protocol::{Error, Value, printable};
use crate::service::ClientId;
use crate::service::event::Event;
use crate::service::users::catalog::{CATEGORIES, OPERATIONS};

pub const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand {
        usage: "WHOAMI",
        arguments: (0, 0),
        run: |event, client, _| {
            Ok(event.parts.settings.users.name_of(event.parts.sessions[client].user()).into())
        },
    },
    Subcommand {
        usage: "LIST",
        arguments: (0, 0),
        run: |event, _, _| {
            Ok(Value::Array(event.parts.settings.users.descriptions().map(Value::Bytes).collect()))
        },
    },
    Subcommand {
        usage: "USERS",
        arguments: (0, 0),
        run: |event, _, _| Ok(Value::Array(event.parts.settings.users.names().map(Value::from).collect())),
    },
    Subcommand { usage: "CAT [category]", arguments: (0, ANY), run: categories },
    // `operate` handles ACL LOAD itself. This row is for HELP and for the check of the arguments.
    Subcommand { usage: "LOAD", arguments: (0, 0), run: |_, _, _| Err(Error::syntax()) },
];

fn categories(_: &mut Event<'_>, _: ClientId, words: Words<'_>) -> Answer {
    let wanted = match words {
        [] => return Ok(Value::Array(CATEGORIES.map(Value::from).into())),
        [wanted] => printable(wanted),
        _ => return Err(too_many_arguments("ACL", "cat")),
    };
    let category = CATEGORIES.iter().find(|category| category.eq_ignore_ascii_case(&wanted));
    let category = category.ok_or_else(|| Error::invalid(format!("Unknown category '{wanted}'")))?;
    let members = OPERATIONS.iter().filter(|operation| operation.categories.contains(category));
    Ok(Value::Array(members.map(|operation| operation.name.as_str().into()).collect()))
}
