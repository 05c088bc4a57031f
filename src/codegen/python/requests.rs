//! `requests.py`: a function for each request that returns its frame.

use super::parameters::{declarations, group_type, parameters, requests};
use super::syntax::{
    bracketed, commas, docstring, identifier, is_double, lines, null_value, struct_codes, tuple_order,
};
use crate::codegen::model::{Field, Label, Message, Record, Schema};

pub fn module(schema: &Schema) -> String {
    "\"\"\"One function for each request, which returns its frame.\"\"\"\n\n\
     from struct import pack\n\nfrom . import schema, wire\n"
        .to_owned()
        + &lines(requests(schema), |request| encoder(schema, request))
}

fn encoder(schema: &Schema, message @ Message { template_id, record, .. }: &Message) -> String {
    let mut declared = declarations(&parameters(schema, message));
    declared.insert(0, "correlation_id: int".to_owned());
    let parts = [template_id.to_string(), pack_fields(2, record)].into_iter();
    let parts = parts.chain(record.groups.iter().map(pack_group)).chain(record.data.iter().map(pack_data));
    format!(
        "\n\n{}\n{}\n{}{}",
        bracketed(0, &format!("def {}(", identifier(&record.label)), &declared, ") -> bytes:"),
        docstring(1, &format!("Encodes {}.", record.label.name), &[]),
        lines(splits(record), |(parts, split)| format!("    {parts} = {split}")),
        bracketed(1, "return wire.frame(", &parts.collect::<Vec<_>>(), ")"),
    )
}

/// For each score that has a twin, the names of its two parts and the call that gives them.
fn splits(record: &Record) -> impl Iterator<Item = (String, String)> {
    record.fields.iter().filter(|field| field.has_twin).map(|Field { label, .. }| {
        (format!("{0}_double, {0}_integer", label.snake_name()), format!("wire.split({})", identifier(label)))
    })
}

fn pack_fields(depth: usize, record: &Record) -> String {
    let value = |field: &Field| {
        let name = identifier(&field.label);
        if field.has_twin || field.is_twin() {
            return field.label.snake_name() + if field.has_twin { "_double" } else { "" };
        }
        let checked = if is_double(field) { format!("wire.double({name})") } else { name.clone() };
        if field.optional {
            format!("{} if {name} is None else {checked}", null_value(field))
        } else {
            checked
        }
    };
    let arguments =
        [format!("\"<{}\"", struct_codes(&record.fields))].into_iter().chain(record.fields.iter().map(value));
    bracketed(depth, "pack(", &arguments.collect::<Vec<_>>(), ")").trim_start().to_owned()
}

fn pack_data(label: &Label) -> String {
    format!("wire.data({})", identifier(label))
}

fn pack_group(group: &Record) -> String {
    let fields =
        (!group.fields.is_empty()).then(|| pack_fields(if splits(group).count() > 0 { 4 } else { 3 }, group));
    let entry = fields.into_iter().chain(group.data.iter().map(pack_data)).collect::<Vec<_>>().join(" + ");
    let name = identifier(&group.label);
    let source = group_type(group).1.map_or(name.clone(), |function| format!("{function}({name})"));
    let mut clauses = vec![entry, format!("for {} in {source}", commas(tuple_order(group).map(identifier)))];
    clauses.extend(splits(group).map(|(parts, split)| format!("for {parts} in [{split}]")));
    let entries = match clauses.len() {
        2 => format!("[{}]", clauses.join(" ")),
        _ => format!("[\n{}            ]", lines(clauses, |clause| format!("                {clause}"))),
    };
    bracketed(2, "wire.group(", &[group.block_length(u16::MAX).to_string(), entries], ")")
        .trim_start()
        .to_owned()
}
