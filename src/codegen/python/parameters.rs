//! A request's members as Python parameters: their order, types and defaults.

use super::syntax::{commas, constant, field_type, identifier, is_enum};
use crate::codegen::model::{Field, Label, Message, Record, Schema};

/// Defaults that a member's type does not imply, by `Message.member` or else by `member`; `None` for no default.
/// Requests that remove or replace data get no default bounds.
const DEFAULTS: &[(&str, Option<&str>)] = &[
    ("Auth.password", None),
    ("Eval.keys", Some("()")),
    ("Zcount.max", Some("wire.INFINITY")),
    ("Zcount.min", Some("-wire.INFINITY")),
    ("ZpopByScore.take", Some("1")),
    ("ZpopDue.take", Some("1")),
    ("ZrangeByRank.start", Some("0")),
    ("ZrangeByRank.stop", Some("-1")),
    ("ZrangeByScore.max", Some("wire.INFINITY")),
    ("ZrangeByScore.min", Some("-wire.INFINITY")),
    ("Zstats.max", Some("wire.INFINITY")),
    ("Zstats.min", Some("-wire.INFINITY")),
    ("arguments", Some("()")),
    ("clientName", Some("\"\"")),
    ("cursor", Some("0")),
    ("expected", Some("\"\"")),
    ("keep", None),
    ("operation", None),
    ("pageSize", Some("100")),
    ("password", Some("\"\"")),
    ("pattern", Some("\"*\"")),
    ("quantiles", Some("()")),
    ("skipFirst", Some("0")),
    ("stopAt", Some("0")),
    // As in Redis's EXPIRE, and a caller who meant milliseconds loses nothing.
    ("timeKind", Some("schema.TimeKind.IN_SECONDS")),
    ("topic", None),
    ("typeName", Some("\"\"")),
    ("user", Some("\"\"")),
];

/// Fields that choose the command, and so come before its lists.
const SELECTORS: [&str; 2] = ["operation", "topic"];

#[derive(Clone)]
pub struct Parameter<'s> {
    pub label: &'s Label,
    /// Set for a fixed field.
    pub field: Option<&'s Field>,
    pub annotation: String,
    pub default: Option<String>,
    pub is_keyword_only: bool,
}

/// The requests that a Python client can send: it has no ring, and is no server.
pub fn requests(schema: &Schema) -> impl Iterator<Item = &Message> {
    schema.messages.iter().filter(|message| {
        let label = &message.record.label;
        !message.is_reply() && label.name != "RingHello" && label.meaning != "replication"
    })
}

/// What is required comes first: keys and other bytes, then lists, then numbers. Options are keyword-only.
pub fn parameters<'s>(schema: &Schema, request: &'s Record) -> Vec<Parameter<'s>> {
    let parameter = |label: &'s Label, field: Option<&'s Field>, annotation| {
        let listed = |name: &str| DEFAULTS.iter().find(|(each, _)| *each == name);
        let default = match listed(&format!("{}.{}", request.label.name, label.name)).or(listed(&label.name))
        {
            Some((_, default)) => default.map(String::from),
            None => field.and_then(|field| implied_default(schema, field)),
        };
        let is_option = field.is_some_and(|field| field.type_name == "Flag" || is_enum(field));
        Parameter { label, field, annotation, is_keyword_only: is_option && default.is_some(), default }
    };
    let (data, optional_data): (Vec<_>, Vec<_>) = (request.data.iter())
        .map(|label| parameter(label, None, "wire.Text".to_owned()))
        .partition(|data| data.default.is_none());
    let (selectors, fields): (Vec<_>, Vec<_>) = (request.fields[1..].iter())
        .map(|field| parameter(&field.label, Some(field), argument_type(field)))
        .partition(|field| SELECTORS.contains(&field.label.name.as_str()));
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
    let members: Vec<String> = data.chain(group.fields.iter().map(argument_type)).collect();
    match &members[..] {
        _ if group.label.meaning == "Source" => ("wire.Sources".to_owned(), Some("wire.sources")),
        [_] if group.fields.is_empty() => ("wire.Texts".to_owned(), Some("wire.texts")),
        [only] => (format!("wire.Each[{only}]"), None),
        [_, value] if !group.data.is_empty() => (format!("wire.Pairs[{value}]"), Some("wire.pairs")),
        _ => (format!("wire.Each[tuple[{}]]", commas(members)), None),
    }
}

fn argument_type(field: &Field) -> String {
    field_type(field, &format!("schema.{}", field.type_name))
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
