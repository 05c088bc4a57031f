//! `commands.py`: a documented method for each request, once for the client and once for pipelines.
//!
//! Where an argument decides which reply comes, the method gets an overload for each case.

use super::parameters::{Parameter, declarations, parameters, requests};
use super::replies::{replies, reply_type};
use super::syntax::{bracketed, constant, docstring, identifier, lines};
use crate::codegen::model::{Message, Schema};

const PRELUDE: &str = r#""""One method for each request. Their docstrings come from the schema."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal, cast, overload

from . import replies, requests, schema, values, wire
"#;

/// One of the two classes of methods. In its patterns `#` stands for the reply's type.
struct Class {
    head: &'static str,
    returns: &'static str,
}

const CLASSES: [Class; 2] = [
    Class { head: "Commands(ABC):\n    \"\"\"Requests that wait for their replies.\"\"\"", returns: "#" },
    Class {
        head: "QueuedCommands(ABC):\n    \"\"\"Requests that are queued, and whose replies come later.\"\"\"",
        returns: "values.Pending[#]",
    },
];

/// A method's parameters, and the replies that it may then get.
#[derive(Clone)]
struct Signature<'s> {
    parameters: Vec<Parameter<'s>>,
    replies: Vec<&'s Message>,
    /// Whether an earlier argument has settled the replies.
    is_settled: bool,
}

pub fn module(schema: &Schema) -> String {
    PRELUDE.to_owned()
        + &lines(&CLASSES, |class| {
            format!(
                "\n\nclass {}\n\n    _ids: Iterator[int]\n\n    @abstractmethod\n    \
                 def _submit(self, correlation_id: int, frame: bytes) -> {}: ...\n{}",
                class.head,
                class.returns.replace('#', "Any"),
                lines(requests(schema), |request| method(schema, class, request)).trim_end()
            )
        })
}

fn method(schema: &Schema, class: &Class, message: &Message) -> String {
    let (request, parameters) = (&message.record, parameters(schema, message));
    let replies = replies_when(schema, message, None).unwrap_or_default();
    let plain = Signature { parameters, replies, is_settled: false };
    let cases = (0..plain.parameters.len()).fold(vec![plain.clone()], |cases, index| {
        cases.into_iter().flat_map(|case| split(schema, message, case, index)).collect()
    });
    let general =
        Signature { replies: cases.iter().flat_map(|case| case.replies.clone()).collect(), ..plain };
    let name = identifier(&request.label);
    let returns = |signature: &Signature| class.returns.replace('#', &union(&signature.replies));
    let define = |signature: &Signature| {
        let declared = [vec!["self".to_owned()], declarations(&signature.parameters)].concat();
        bracketed(1, &format!("def {name}("), &declared, &format!(") -> {}:", returns(signature)))
    };
    let overloads = match cases.len() {
        1 => String::new(),
        _ => lines(cases.iter().chain([&general]), |case| format!("    @overload\n{} ...\n", define(case))),
    };
    let described: Vec<String> = (general.parameters.iter())
        .map(|each| format!("{}: {}", identifier(each.label), reword(schema, &each.label.description)))
        .collect();
    let forwarded = general.parameters.iter().map(|each| match identifier(each.label) {
        name if each.is_keyword_only => format!("{name}={name}"),
        name => name,
    });
    let arguments: Vec<String> = ["correlation_id".to_owned()].into_iter().chain(forwarded).collect();
    let submit = match returns(&general) {
        any if class.returns != "#" || any == "Any" => "self._submit(correlation_id, frame)".to_owned(),
        exact => format!("cast({exact:?}, self._submit(correlation_id, frame))"),
    };
    format!(
        "\n{overloads}{}\n{}\n        correlation_id = next(self._ids)\n{}\n        return {submit}",
        define(&general),
        docstring(2, &reword(schema, &request.label.description), &described),
        bracketed(2, &format!("frame = requests.{name}("), &arguments, ")"),
    )
}

/// A signature for each value of the parameter at `index` that has replies of its own.
fn split<'s>(schema: &'s Schema, message: &Message, case: Signature<'s>, index: usize) -> Vec<Signature<'s>> {
    let Some(field) = case.parameters[index].field.filter(|_| !case.is_settled) else { return vec![case] };
    let narrow = |value: &str, annotation: String, replies: Option<Vec<&'s Message>>| {
        let mut narrowed = case.clone();
        let parameter = &mut narrowed.parameters[index];
        parameter.annotation = annotation;
        parameter.default.take_if(|default| default != value);
        narrowed.is_settled = replies.is_some();
        narrowed.replies = replies.unwrap_or(narrowed.replies);
        narrowed
    };
    let literal = |value: &str, replies| narrow(value, format!("Literal[{value}]"), replies);
    let when = |value: &str| replies_when(schema, message, Some((&field.label.name, value)));
    let choices = schema.enum_named(&field.type_name).map_or(&[][..], |each| &each.values);
    if let Some(replies) = when("null") {
        let present = case.parameters[index].annotation.replace(" | None", "");
        vec![narrow("None", "None".to_owned(), Some(replies)), narrow("", present, None)]
    } else if choices.iter().all(|(value, _)| when(&value.name).is_none()) {
        vec![case]
    } else if field.type_name == "Flag" {
        vec![literal("False", when("No")), literal("True", when("Yes"))]
    } else {
        let choice = |value| format!("schema.{}.{}", field.type_name, constant(value));
        choices.iter().map(|(value, _)| literal(&choice(value), when(&value.name))).collect()
    }
}

fn replies_when<'s>(
    schema: &'s Schema,
    request: &Message,
    case: Option<(&str, &str)>,
) -> Option<Vec<&'s Message>> {
    let names = request.annotations.replies_when(case)?;
    Some(names.iter().filter_map(|name| schema.message_named(name)).collect())
}

/// What a method returns for a reply. The connection gathers a transaction's replies into a list.
fn result_type(reply: &Message, module: &str) -> String {
    if reply.record.label.name == "ExecReply" { "list[Any]".to_owned() } else { reply_type(reply, module) }
}

fn union(replies: &[&Message]) -> String {
    let mut types: Vec<String> = replies.iter().map(|reply| result_type(reply, "replies.")).collect();
    types.sort_by_key(|name| (name == "None", name.clone()));
    types.dedup();
    if types.is_empty() || types.iter().any(|name| name == "Any") {
        "Any".to_owned()
    } else {
        types.join(" | ")
    }
}

/// A description in Python's terms.
fn reword(schema: &Schema, description: &str) -> String {
    let mut text = description.replace("OkReply", "True");
    // The longer names first, since one may end in another.
    let mut records: Vec<&Message> = replies(schema).collect();
    records.sort_by_key(|reply| std::cmp::Reverse(reply.record.label.name.len()));
    for reply in records {
        let (name, result) = (&reply.record.label.name, result_type(reply, "").replace("values.", ""));
        text = text.replace(&format!("Replies {name} with "), "Replies ").replace(name, &result);
    }
    let words =
        [("Replies ", "Returns "), ("Reply with ", "Return "), ("Null ", "None "), (" null", " None")];
    words.iter().fold(text, |text, (word, replacement)| text.replace(word, replacement))
}
