//! COMMAND: the command table, in the forms that `redis-cli` and cluster clients read.

use super::{ANY, Answer, Subcommand, is};
use crate::engine::Glob;
use crate::gateway::{COMMANDS, Command, Extent, Flag, Keys, Keyword, Parser, Words, find_command};
use crate::protocol::{Error, Value, limits, parse_integer};
use crate::service::users::catalog::OPERATIONS;

pub const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand { usage: "COUNT", arguments: (0, 0), run: |_, _, _| Ok(COMMANDS.len().into()) },
    Subcommand {
        usage: "LIST [FILTERBY PATTERN pattern|ACLCAT category|MODULE name]",
        arguments: (0, ANY),
        run: |_, _, words| list(words),
    },
    Subcommand { usage: "INFO [name ...]", arguments: (0, ANY), run: |_, _, names| info(names) },
    Subcommand { usage: "DOCS [name ...]", arguments: (0, ANY), run: |_, _, names| docs(names) },
    Subcommand {
        usage: "GETKEYS command [argument ...]",
        arguments: (1, ANY),
        run: |_, _, words| keys_of(words),
    },
];

/// The commands with these names, or all if there are none.
fn named(names: Words<'_>) -> Result<Vec<Option<&'static Command>>, Error> {
    limits::DESCRIBED_COMMANDS.check(names.len())?;
    Ok(match names {
        [] => COMMANDS.iter().map(Some).collect(),
        _ => names.iter().map(|name| find_command(name).map(|index| &COMMANDS[index])).collect(),
    })
}

fn list(words: Words<'_>) -> Answer {
    let mut commands: Vec<&Command> = COMMANDS.iter().collect();
    match words {
        [] => {}
        [filter, by, pattern] if is(filter, "filterby") && is(by, "pattern") => {
            let pattern = pattern.to_ascii_lowercase();
            let mut glob = Glob::new(&pattern)?;
            commands.retain(|command| glob.matches(command.name.as_bytes()));
        }
        [filter, by, wanted] if is(filter, "filterby") && is(by, "aclcat") => {
            commands.retain(|command| categories(command).iter().any(|category| is(wanted, &category[1..])));
        }
        [filter, by, _] if is(filter, "filterby") && is(by, "module") => commands.clear(),
        _ => return Err(Error::syntax()),
    }
    Ok(Value::Array(commands.iter().map(|command| command.name.into()).collect()))
}

pub fn info(names: Words<'_>) -> Answer {
    Ok(Value::Array(named(names)?.into_iter().map(|command| command.map_or(Value::Nil, describe)).collect()))
}

fn describe(command: &Command) -> Value {
    let Keys { first, last, step, .. } = command.keys;
    let (tips, subcommands) = (Value::Set(Vec::new()), Value::Set(Vec::new()));
    Value::Array(vec![
        command.name.into(),
        Value::Integer(command.arity.into()),
        statuses(flags(command)),
        Value::Integer(first.into()),
        Value::Integer(last.into()),
        Value::Integer(if first > 0 { step.into() } else { 0 }),
        statuses(categories(command)),
        tips,
        Value::Set(key_specifications(command)),
        subcommands,
    ])
}

fn statuses(words: impl IntoIterator<Item = impl Into<String>>) -> Value {
    Value::Set(words.into_iter().map(|word| Value::Status(word.into())).collect())
}

fn only_reads(command: &Command) -> bool {
    matches!(command.parser, Parser::Read(_)) || command.flags.contains(&Flag::ReadOnly)
}

fn flags(command: &Command) -> Vec<&'static str> {
    let flags = [
        ("write", matches!(command.parser, Parser::Write(_))),
        ("readonly", only_reads(command)),
        ("blocking", command.flags.contains(&Flag::Blocking)),
        ("no_mandatory_keys", command.flags.contains(&Flag::NoMandatoryKeys)),
        ("movablekeys", command.keys.counted_at.is_some() || command.keys.after_keyword.is_some()),
    ];
    flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect()
}

fn categories(command: &Command) -> Vec<String> {
    let place = find_command(command.name.as_bytes()).expect("it is in the table");
    OPERATIONS[place].categories.iter().map(|category| format!("@{category}")).collect()
}

fn key_specifications(command: &Command) -> Vec<Value> {
    let Keys { first, last, step: key_step, counted_at, after_keyword } = command.keys;
    let step = |kind: &str, fields: &[(&str, i32)]| {
        let fields = fields.iter().map(|&(name, number)| (name, Value::Integer(number.into())));
        Value::map([("type", kind.into()), ("spec", Value::map(fields))])
    };
    let specification = |start: Value, is_only_read: bool, find_keys: Value| {
        Value::map([
            ("flags", statuses([if is_only_read { "RO" } else { "RW" }])),
            ("begin_search", start),
            ("find_keys", find_keys),
        ])
    };
    let at = |word: i32| step("index", &[("index", word)]);
    let range = |first: i32, last: i32, is_only_read: bool| {
        let fields =
            [("lastkey", if last < 0 { last } else { last - first }), ("keystep", key_step), ("limit", 0)];
        specification(at(first), is_only_read, step("range", &fields))
    };
    // A destination and its sources need different flags, and so a specification each.
    let fixed = match command.name {
        _ if first == 0 => vec![],
        "copy" => vec![range(1, 1, true), range(2, 2, false)],
        name if name.ends_with("store") && last != first => vec![range(1, 1, false), range(2, last, true)],
        _ => vec![range(first, last, only_reads(command))],
    };
    let counted = counted_at.map(|word| {
        // Counted keys after a destination are sources.
        specification(
            at(word as i32),
            only_reads(command) || first > 0,
            step("keynum", &[("keynumidx", 0), ("firstkey", 1), ("keystep", 1)]),
        )
    });
    let listed = after_keyword.map(|Keyword { text, from, extent }| {
        let search = Value::map([("keyword", text.into()), ("startfrom", from.into())]);
        let is_only_read = !matches!(command.parser, Parser::Write(_));
        let (last, limit) = match extent {
            Extent::Next => (0, 0),
            Extent::Half => (-1, 2),
            Extent::All => (-1, 0),
        };
        let rest = step("range", &[("lastkey", last), ("keystep", 1), ("limit", limit)]);
        specification(Value::map([("type", "keyword".into()), ("spec", search)]), is_only_read, rest)
    });
    fixed.into_iter().chain(counted).chain(listed).collect()
}

fn keys_of(words: Words<'_>) -> Answer {
    let command =
        &COMMANDS[find_command(words[0]).ok_or_else(|| Error::invalid("Invalid command specified"))?];
    let Keys { first, last, step, counted_at, after_keyword } = command.keys;
    if first == 0 && counted_at.is_none() && after_keyword.is_none() {
        return Err(Error::invalid("The command has no key arguments"));
    }
    if !command.accepts(words.len()) {
        return Err(Error::invalid("Invalid number of arguments specified for command"));
    }
    let last = if last < 0 { words.len() - last.unsigned_abs() as usize } else { last as usize };
    let named = after_keyword.and_then(|Keyword { text, from, extent }| {
        let keys = words.get(from..)?.splitn(2, |word| word.eq_ignore_ascii_case(text.as_bytes())).nth(1)?;
        keys.get(
            ..match extent {
                Extent::Next => 1,
                Extent::Half => keys.len() / 2,
                Extent::All => keys.len(),
            },
        )
    });
    let fixed = match after_keyword {
        _ if first > 0 => words.get(first as usize..=last),
        Some(_) => named.and(Some(&[][..])),
        None => Some(&[][..]),
    };
    let counted = counted_at.map_or(Some(&[][..]), |word| {
        let keys = words[word + 1..].get(..usize::try_from(parse_integer(words[word])?).ok()?)?;
        (!keys.is_empty() || flags(command).contains(&"no_mandatory_keys")).then_some(keys)
    });
    let (fixed, counted) =
        fixed.zip(counted).ok_or_else(|| Error::invalid("Invalid arguments specified for command"))?;
    let keys = fixed.iter().step_by(step as usize).chain(counted).chain(named.unwrap_or_default());
    Ok(Value::Array(keys.map(|key| Value::Bytes(key.to_vec())).collect()))
}

fn docs(names: Words<'_>) -> Answer {
    Ok(Value::map(named(names)?.into_iter().flatten().map(|command| {
        let arguments = Value::Array(top_level_parts(command.syntax).map(document_argument).collect());
        let fields =
            [("summary", command.summary.into()), ("group", command.group.into()), ("arguments", arguments)];
        (command.name, Value::map(fields))
    })))
}

/// Splits a command's syntax at the blanks that are outside brackets.
fn top_level_parts(syntax: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = syntax.split(move |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ' ' && depth == 0
    });
    parts.filter(|part| !part.is_empty())
}

fn document_argument(part: &str) -> Value {
    let optional = part.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'));
    let text = optional.unwrap_or(part);
    let is_keyword = |word: &str| word.bytes().all(|byte| byte.is_ascii_uppercase());
    let mut fields = vec![("name", text.to_lowercase().as_str().into())];
    match text.split_once(' ') {
        _ if is_keyword(text) => fields.extend([("type", "pure-token".into()), ("token", text.into())]),
        _ if text.split('|').all(is_keyword) => {
            let choices = Value::Array(text.split('|').map(document_argument).collect());
            fields.extend([("type", "oneof".into()), ("arguments", choices)]);
        }
        Some((keyword, rest)) if is_keyword(keyword) => {
            fields.extend([
                ("type", "string".into()),
                ("display_text", rest.into()),
                ("token", keyword.into()),
            ]);
        }
        _ => fields.extend([("type", "string".into()), ("display_text", text.into())]),
    }
    fields.extend(optional.map(|_| ("flags", statuses(["optional"]))));
    Value::map(fields)
}
