//! `replies.py`: a function for each reply that returns its natural value.
//!
//! A reply with one member becomes that member, and one with several a named tuple. The generated locals are
//! called `buffer`, `offset`, `limit` and `count`, which sbe-tool rules out as names in the schema.

use std::collections::BTreeMap;

use super::syntax::{
    bracketed, commas, constant, docstring, field_type, identifier, lines, null_value, struct_codes,
};
use crate::codegen::model::{Field, Label, Message, Record, Schema};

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
struct Value {
    annotation: String,
    expression: String,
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
        lines(replies(schema), |reply| decoder(&reply.record)),
    )
}

pub fn replies(schema: &Schema) -> impl Iterator<Item = &Message> {
    schema.messages.iter().filter(|message| message.is_reply())
}

/// The type that a reply decodes to. `module` prefixes the classes of `replies.py`.
pub fn reply_type(reply: &Record, module: &str) -> String {
    reply_value(reply, module).annotation
}

/// The definition of each named tuple, by its name.
pub fn classes(schema: &Schema) -> BTreeMap<String, String> {
    let mut classes = BTreeMap::new();
    for Message { record: reply, .. } in replies(schema) {
        let groups = reply.groups.iter().map(|group| (group, 0, entry_value(group, "")));
        for (record, skipped, value) in groups.chain([(reply, 1, reply_value(reply, ""))]) {
            if value.annotation == class_name(record) {
                classes.insert(value.annotation, class(record, skipped));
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

fn class(record: &Record, skipped: usize) -> String {
    let members = lines(members(record, skipped, ""), |(label, Value { annotation, .. })| {
        format!("    {}: {annotation}\n{}", identifier(label), docstring(1, &label.description, &[]))
    });
    let description = docstring(1, &record.label.description, &[]);
    format!("\n\nclass {}(NamedTuple):\n{description}\n\n{}", class_name(record), members.trim_end())
}

/// A record's members after the first `skipped` fields.
fn members<'r>(record: &'r Record, skipped: usize, module: &str) -> Vec<(&'r Label, Value)> {
    let fields = record.fields[skipped..].iter().map(|field| (&field.label, field_value(field)));
    let groups = record.groups.iter().map(|group| (&group.label, group_value(group, module)));
    let data = record.data.iter().map(|label| match identifier(label) {
        name if name == "text" => (label, value("str", "values.decode(text)")),
        name => (label, value("bytes", name)),
    });
    let mut all: Vec<_> = fields.chain(groups).chain(data).collect();
    all.sort_by_key(|(label, _)| label.id);
    all
}

/// A field's type before its null value is looked for.
fn plain_type(field: &Field) -> String {
    field_type(field, "int").replace(" | None", "")
}

fn field_value(field: &Field) -> Value {
    let name = identifier(&field.label);
    let expression = match null_value(field) {
        _ if !field.optional => name,
        null if null == "wire.NAN" => format!("None if wire.isnan({name}) else {name}"),
        null => format!("None if {name} == {null} else {name}"),
    };
    value(field_type(field, "int"), expression)
}

fn record_value(record: &Record, skipped: usize, module: &str) -> Value {
    let mut members = members(record, skipped, module);
    if members.len() == 1 {
        return members.remove(0).1;
    }
    let arguments: Vec<String> = members.into_iter().map(|(_, member)| member.expression).collect();
    let call = bracketed(1, &format!("{}(", class_name(record)), &arguments, ")");
    value(format!("{module}{}", class_name(record)), call.trim_start())
}

fn reply_value(reply: &Record, module: &str) -> Value {
    match reply.label.name.as_str() {
        "NullReply" => value("None", "None"),
        "QueuedReply" => value("str", "\"QUEUED\""),
        "ErrorReply" => value("errors.ServerError", "errors.from_code(code, values.decode(text))"),
        "RedirectReply" => {
            value("errors.ServerError", "errors.MovedError(f\"{slot} {values.decode(address)}\")")
        }
        _ if members(reply, 1, module).is_empty() => value("bool", "True"),
        _ => record_value(reply, 1, module),
    }
}

/// Entries are plain tuples where they can be, since a named one takes several times as long to build.
fn entry_value(group: &Record, module: &str) -> Value {
    match group.label.meaning.as_str() {
        "Entry" => value("values.Entry", "(member, score)"),
        "Pair" => value("tuple[bytes, bytes]", "(name, value)"),
        "Lookup" => value("bytes | None", "value if found else None"),
        "Node" => value("values.Node", "(kind, integer, real, bytes_)"),
        "Standing" => value(
            "values.Standing | None",
            "None if wire.isnan(score) else values.Standing(position, shared_rank, score)",
        ),
        _ => record_value(group, 0, module),
    }
}

fn group_value(group: &Record, module: &str) -> Value {
    let name = list_name(group);
    match group.label.meaning.as_str() {
        "Pair" => value("dict[bytes, bytes]", format!("dict({name})")),
        "Node" => value("Any", format!("values.tree(iter({name}))")),
        _ => value(format!("list[{}]", entry_value(group, module).annotation), name),
    }
}

fn list_name(group: &Record) -> String {
    format!("all_{}", group.label.snake_name())
}

fn decoder(reply: &Record) -> String {
    let (name, Value { annotation, expression }) = (&reply.label.name, reply_value(reply, ""));
    let mut body = Vec::new();
    let unpack = format!("_{}.unpack_from(buffer, wire.FIELDS_AT)", constant(&reply.label));
    match &reply.fields[1..] {
        [] => {}
        [only] => body.push(format!("{}: {} = {unpack}[0]", identifier(&only.label), plain_type(only))),
        all => body.push(format!("{} = {unpack}", commas(all.iter().map(|field| identifier(&field.label))))),
    }
    if !reply.groups.is_empty() || !reply.data.is_empty() {
        body.push("offset = wire.block_end(buffer)".to_owned());
    }
    body.extend(reply.groups.iter().flat_map(read_group).chain(reply.data.iter().map(read_data)));
    body.extend((expression != "None").then(|| format!("return {expression}")));
    let layout = match &struct_codes(reply)[1..] {
        "" => String::new(),
        codes => format!("\n\n_{} = Struct(\"<{codes}\")\n", constant(&reply.label)),
    };
    format!(
        "{layout}\n\ndef {}(buffer: bytes) -> {annotation}:\n    \"\"\"Decodes {name}.\"\"\"\n{}",
        identifier(&reply.label),
        lines(body, |line| format!("    {line}")).trim_end()
    )
}

fn read_data(label: &Label) -> String {
    format!("{}, offset = wire.read_data(buffer, offset)", identifier(label))
}

/// One call reads an entry's fields and the length of its first byte string: this loop is the client's hot spot.
fn read_group(group: &Record) -> Vec<String> {
    let (list, Value { annotation, expression }) = (list_name(group), entry_value(group, ""));
    let mut names: Vec<String> = group.fields.iter().map(|field| identifier(&field.label)).collect();
    let mut steps = vec!["offset += stride".to_owned()];
    if let Some((first, others)) = group.data.split_first() {
        names.push("limit".to_owned());
        steps.extend([
            "limit += offset".to_owned(),
            format!("{} = buffer[offset:limit]", identifier(first)),
            "offset = limit".to_owned(),
        ]);
        steps.extend(others.iter().map(read_data));
    }
    let targets = if let [only] = &names[..] { format!("({only},)") } else { commas(names) };
    steps.insert(0, format!("{targets} = unpack_entry(buffer, offset)"));
    steps.push(format!("{list}.append({expression})"));
    let has_data = if group.data.is_empty() { "False" } else { "True" };
    let head = [
        format!(
            "unpack_entry, stride, count, offset = wire.read_group(buffer, offset, {:?}, has_data={has_data})",
            struct_codes(group)
        ),
        format!("{list}: list[{annotation}] = []"),
        "for _ in range(count):".to_owned(),
    ];
    head.into_iter().chain(steps.into_iter().map(|step| format!("    {step}"))).collect()
}
