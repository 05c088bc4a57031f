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
        "\n\n{}\n{}\n{}",
        bracketed(0, &format!("def {}(", identifier(&record.label)), &declared, ") -> bytes:"),
        docstring(1, &format!("Encodes {}.", record.label.name), &[]),
        bracketed(1, "return wire.frame(", &parts.collect::<Vec<_>>(), ")"),
    )
}

fn pack_fields(depth: usize, record: &Record) -> String {
    let value = |field: &Field| {
        let name = identifier(&field.label);
        let checked = if is_double(field) { format!("wire.double({name})") } else { name.clone() };
        if field.optional {
            format!("{} if {name} is None else {checked}", null_value(field))
        } else {
            checked
        }
    };
    let arguments =
        [format!("\"<{}\"", struct_codes(record))].into_iter().chain(record.fields.iter().map(value));
    bracketed(depth, "pack(", &arguments.collect::<Vec<_>>(), ")").trim_start().to_owned()
}

fn pack_data(label: &Label) -> String {
    format!("wire.data({})", identifier(label))
}

fn pack_group(group: &Record) -> String {
    let fields = (!group.fields.is_empty()).then(|| pack_fields(3, group));
    let entry = fields.into_iter().chain(group.data.iter().map(pack_data)).collect::<Vec<_>>().join(" + ");
    let name = identifier(&group.label);
    let source = group_type(group).1.map_or(name.clone(), |function| format!("{function}({name})"));
    let entries = format!("[{entry} for {} in {source}]", commas(tuple_order(group).map(identifier)));
    bracketed(2, "wire.group(", &[group.block_length(u16::MAX).to_string(), entries], ")")
        .trim_start()
        .to_owned()
}
