//! `replies.py`: a function for each reply that returns its natural value.
//!
//! A reply with one member becomes that member, and one with several a named tuple.

use std::collections::BTreeMap;

use super::decoders::decoder;
use super::syntax::{bracketed, constant, docstring, field_type, identifier, lines, null_value};
use crate::codegen::model::{Field, Label, Member, Message, Record, Schema};

const PRELUDE: &str = r#""""One function for each reply, which decodes its frame.

Block lengths are read from the frame, so fields that a later server appends are passed over.
Enums stay integers, which compare equal to the members of `schema`, for it may add values too.
"""

from __future__ import annotations

from collections.abc import Callable
from struct import Struct
from typing import Any, NamedTuple

from . import errors, values, wire
"#;

/// A Python expression and its type.
pub struct Value {
    pub annotation: String,
    pub expression: String,
}

fn value(annotation: impl Into<String>, expression: impl Into<String>) -> Value {
    Value { annotation: annotation.into(), expression: expression.into() }
}

pub fn module(schema: &Schema) -> String {
    let ids =
        lines(replies(schema), |reply| format!("{} = {}", constant(&reply.record.label), reply.template_id));
    let table = lines(replies(schema), |reply| {
        format!("    {}: {},", constant(&reply.record.label), identifier(&reply.record.label))
    });
    format!(
        "{PRELUDE}\n{ids}{}{}\n\nDECODERS: dict[int, Callable[[bytes], Any]] = {{\n{table}}}\n",
        lines(classes(schema).into_values(), |class| class),
        lines(replies(schema), decoder),
    )
}

pub fn replies(schema: &Schema) -> impl Iterator<Item = &Message> {
    schema.messages.iter().filter(|message| message.is_reply())
}

/// The type that a reply decodes to. `module` prefixes the classes of `replies.py`.
pub fn reply_type(reply: &Message, module: &str) -> String {
    reply_value(reply, module).annotation
}

/// The definition of each named tuple, by its name.
pub fn classes(schema: &Schema) -> BTreeMap<String, String> {
    let mut classes = BTreeMap::new();
    for reply in replies(schema) {
        let groups = reply.record.groups.iter().map(|group| (group, entry_value(reply, group, "")));
        for (record, value) in groups.chain([(&reply.record, reply_value(reply, ""))]) {
            if value.annotation.trim_end_matches(" | None") == class_name(record) {
                classes.insert(class_name(record), class(reply, record));
            }
        }
    }
    classes
}

fn class_name(record: &Record) -> String {
    match (record.label.meaning.as_str(), record.label.name.as_str()) {
        ("reply", name) => name.trim_end_matches("Reply").to_owned(),
        ("", name) => format!("{}{}Item", name[..1].to_uppercase(), &name[1..]),
        (meaning, _) => meaning.to_owned(),
    }
}

fn class(reply: &Message, record: &Record) -> String {
    let members = lines(members(reply, record, ""), |(label, Value { annotation, .. })| {
        format!("    {}: {annotation}\n{}", identifier(label), docstring(1, &label.description, &[]))
    });
    let description = docstring(1, &record.label.description, &[]);
    format!("\n\nclass {}(NamedTuple):\n{description}\n\n{}", class_name(record), members.trim_end())
}

/// The members of a reply or of one of its groups. A divided group belongs to its owners, and starts empty.
fn members<'r>(reply: &'r Message, record: &'r Record, module: &str) -> Vec<(&'r Label, Value)> {
    let mut members = if std::ptr::eq(record, &reply.record) { reply.members() } else { record.members() };
    if let Some((shared, owners)) = reply.divided() {
        members.retain(|member| member.label().name != shared.label.name);
        members.extend(std::ptr::eq(record, owners).then_some(Member::Group(shared)));
    }
    let value_of = |member| match member {
        Member::Field(field) if record.may_be_absent() => value(plain_type(field), identifier(&field.label)),
        Member::Field(field) => field_value(field),
        Member::Group(group) if std::ptr::eq(record, &reply.record) => group_value(reply, group, module),
        Member::Group(shared) => value(group_value(reply, shared, module).annotation, "[]"),
        Member::Data(label) if label.name == "text" => value("str", "values.decode(text)"),
        Member::Data(label) => value("bytes", identifier(label)),
    };
    members.into_iter().map(|member| (member.label(), value_of(member))).collect()
}

/// A field's type before its null value is looked for.
pub fn plain_type(field: &Field) -> String {
    field_type(field, "int").replace(" | None", "")
}

fn field_value(field: &Field) -> Value {
    let name = identifier(&field.label);
    let expression = if field.optional { format!("None if {} else {name}", is_null(field)) } else { name };
    value(field_type(field, "int"), expression)
}

fn is_null(field: &Field) -> String {
    match (identifier(&field.label), null_value(field)) {
        (name, null) if null == "wire.NAN" => format!("wire.isnan({name})"),
        (name, null) => format!("{name} == {null}"),
    }
}

fn record_value(reply: &Message, record: &Record, module: &str) -> Value {
    let mut members = members(reply, record, module);
    if members.len() == 1 {
        return members.remove(0).1;
    }
    let arguments: Vec<String> = members.into_iter().map(|(_, member)| member.expression).collect();
    let call = bracketed(1, &format!("{}(", class_name(record)), &arguments, ")");
    value(format!("{module}{}", class_name(record)), call.trim_start())
}

pub fn reply_value(reply: &Message, module: &str) -> Value {
    match reply.record.label.name.as_str() {
        "NullReply" => value("None", "None"),
        "QueuedReply" => value("str", "\"QUEUED\""),
        "ErrorReply" => value("errors.ServerError", "errors.from_code(code, values.decode(text))"),
        "RedirectReply" => {
            value("errors.ServerError", "errors.MovedError(f\"{slot} {values.decode(address)}\")")
        }
        _ if reply.members().is_empty() => value("bool", "True"),
        _ => record_value(reply, &reply.record, module),
    }
}

/// Entries are plain tuples where they can be, since a named one takes several times as long to build.
pub fn entry_value(reply: &Message, group: &Record, module: &str) -> Value {
    match group.label.meaning.as_str() {
        "Entry" => value("values.Entry", "(member, score)"),
        "Pair" => value("tuple[bytes, bytes]", "(name, value)"),
        "Lookup" => value("bytes | None", "value if found else None"),
        "Node" => value("values.Node", "(kind, integer, real, bytes_)"),
        "Standing" => value(
            "values.Standing | None",
            "None if wire.isnan(score) else values.Standing(position, shared_rank, score)",
        ),
        _ if group.may_be_absent() => {
            let Value { annotation, expression } = record_value(reply, group, module);
            let is_absent = is_null(&group.fields[0]);
            value(annotation + " | None", format!("None if {is_absent} else {expression}"))
        }
        _ => record_value(reply, group, module),
    }
}

fn group_value(reply: &Message, group: &Record, module: &str) -> Value {
    let name = list_name(group);
    match group.label.meaning.as_str() {
        "Pair" => value("dict[bytes, bytes]", format!("dict({name})")),
        "Node" => value("Any", format!("values.tree(iter({name}))")),
        _ => value(format!("list[{}]", entry_value(reply, group, module).annotation), name),
    }
}

pub fn list_name(group: &Record) -> String {
    format!("all_{}", group.label.snake_name())
}
