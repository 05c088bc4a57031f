//! A request's members as Python parameters: their order, types and defaults.

use super::syntax::{commas, constant, field_type, identifier, is_enum};
use crate::codegen::model::{Field, Label, Member, Message, Record, Schema};

#[derive(Clone)]
pub struct Parameter<'s> {
    pub label: &'s Label,
    /// Set for a fixed field.
    pub field: Option<&'s Field>,
    pub annotation: String,
    pub default: Option<String>,
    pub is_keyword_only: bool,
}

pub fn requests(schema: &Schema) -> impl Iterator<Item = &Message> {
    schema.messages.iter().filter(|message| message.is_for_clients())
}

/// What is required comes first: keys and other bytes, then lists, then numbers. Options are keyword-only.
pub fn parameters<'s>(schema: &Schema, message: &'s Message) -> Vec<Parameter<'s>> {
    let Message { record: request, annotations, .. } = message;
    let parameter = |label: &'s Label, field: Option<&'s Field>, annotation| {
        let default = match annotations.defaults.iter().find(|(name, _)| *name == label.name) {
            _ if annotations.required.contains(&label.name) => None,
            Some((name, value)) => request.member(name).map(|member| literal(schema, member, value)),
            None => field.and_then(|field| implied_default(schema, field)),
        };
        let is_option = field.is_some_and(|field| field.type_name == "Flag" || is_enum(field));
        Parameter { label, field, annotation, is_keyword_only: is_option && default.is_some(), default }
    };
    let (data, optional_data): (Vec<_>, Vec<_>) = (request.data.iter())
        .map(|label| parameter(label, None, "wire.Text".to_owned()))
        .partition(|data| data.default.is_none());
    let (selectors, fields): (Vec<_>, Vec<_>) = (request.plain_fields().skip(1))
        .map(|field| parameter(&field.label, Some(field), argument_type(field)))
        .partition(|field| annotations.selectors.contains(&field.label.name));
    let (lists, optional_lists): (Vec<_>, Vec<_>) = (request.groups.iter())
        .map(|group| parameter(&group.label, None, group_type(group).0))
        .partition(|list| list.default.is_none());
    let mut all = [data, selectors, lists, fields, optional_data, optional_lists].concat();
    all.sort_by_key(|each| (each.is_keyword_only, each.default.is_some(), each.label.since_version));
    all
}

/// The parameters as they stand in a `def`.
pub fn declarations(parameters: &[Parameter]) -> Vec<String> {
    let declare = |each: &Parameter| {
        let default = each.default.as_ref().map(|default| format!(" = {default}")).unwrap_or_default();
        format!("{}: {}{default}", identifier(each.label), each.annotation)
    };
    let mut all: Vec<String> = parameters.iter().map(declare).collect();
    if let Some(first_keyword) = parameters.iter().position(|each| each.is_keyword_only) {
        all.insert(first_keyword, "*".to_owned());
    }
    all
}

/// What a group accepts, and the function that makes entries of that, if it takes one.
pub fn group_type(group: &Record) -> (String, Option<&'static str>) {
    let data = group.data.iter().map(|_| "wire.Text".to_owned());
    let members: Vec<String> = data.chain(group.plain_fields().map(argument_type)).collect();
    match &members[..] {
        _ if group.label.meaning == "Source" => ("wire.Sources".to_owned(), Some("wire.sources")),
        [_] if group.fields.is_empty() => ("wire.Texts".to_owned(), Some("wire.texts")),
        [only] => (format!("wire.Each[{only}]"), None),
        [_, value] if !group.data.is_empty() => (format!("wire.Pairs[{value}]"), Some("wire.pairs")),
        [_, first, second] if group.data.len() == 1 && second.ends_with("None") => {
            (format!("wire.Triples[{first}, {second}]"), Some("wire.triples"))
        }
        _ => (format!("wire.Each[tuple[{}]]", commas(members)), None),
    }
}

fn argument_type(field: &Field) -> String {
    field_type(field, &format!("schema.{}", field.type_name))
}

/// A default of the schema's, in Python.
fn literal(schema: &Schema, member: Member<'_>, value: &str) -> String {
    let Member::Field(field) = member else {
        return if matches!(member, Member::Group(_)) { "()".to_owned() } else { format!("{value:?}") };
    };
    let choices = schema.enum_named(&field.type_name).into_iter().flat_map(|each| &each.values);
    match choices.map(|(label, _)| label).find(|label| label.name == value) {
        Some(_) if field.type_name == "Flag" => if value == "Yes" { "True" } else { "False" }.to_owned(),
        Some(label) => format!("schema.{}.{}", field.type_name, constant(label)),
        None => value.replace("inf", "wire.INFINITY"),
    }
}

fn implied_default(schema: &Schema, field: &Field) -> Option<String> {
    match field.type_name.as_str() {
        _ if field.optional => Some("None".to_owned()),
        "Flag" => Some("False".to_owned()),
        name => {
            let (first, _) = schema.enum_named(name)?.values.first()?;
            Some(format!("schema.{name}.{}", constant(first)))
        }
    }
}
