//! What follows from each reply message: its variant of `Response`, its walk, and what a client gets of it.

use super::super::model::{Member, Message, Record, Schema};
use super::{entry_pattern, join, lifetime, member_type};

pub fn generate(schema: &Schema) -> String {
    let replies = || schema.messages.iter().filter(|message| message.is_reply());
    let arms = |body: &str| join(replies(), |reply| format!("Self::{}(reply) => {body},", variant(reply)));
    let variants = join(replies(), |reply| {
        let (name, record) = (&reply.record.label.name, &reply.record);
        format!("#[doc = \"A [`{name}`].\"] {}({name}{}),", variant(reply), lifetime(record, "'a"))
    });
    let decoders = join(replies(), |reply| {
        format!("{} => Message::decode(frame, scratch).map(Self::{}),", reply.template_id, variant(reply))
    });
    join(replies(), implementations)
        + &format!(
            "/// Any message that a server sends, borrowed from its frame.\n\
             #[derive(Clone, Copy, Debug, PartialEq)] pub enum Response<'a> {{ {variants} }}\n\
             impl<'a> Response<'a> {{\n\
             /// The reply in a frame. Lists go to `scratch`.\n\
             #[inline] pub fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Result<Self, Error> {{\n\
             match frame.template_id() {{ {decoders}\n\
             id => Err(Error::protocol(format!(\"no reply has the template id {{id}}\"))) }} }} }}\n\
             impl Shaped for Response<'_> {{\n\
             fn encode_frame(&self, id: u64, out: &mut Vec<u8>) {{ match self {{ {} }} }}\n\
             fn walk(&self, visitor: &mut impl Visitor) {{ match self {{ {} }} }} }}\n",
            arms("reply.encode(id, out)"),
            arms("reply.walk(visitor)"),
        )
}

fn variant(reply: &Message) -> &str {
    match reply.record.label.name.as_str() {
        "WatchPush" => "Push",
        name => name.trim_end_matches("Reply").trim_end_matches("Push"),
    }
}

fn implementations(reply: &Message) -> String {
    let (record, variant) = (&reply.record, variant(reply));
    let (name, members) = (&record.label.name, reply.members());
    let names = join(&members, |member| member.label().snake_name() + ",");
    let (body_type, body) = match members[..] {
        [only] => (member_type(only), format!("reply.{}", only.label().snake_name())),
        _ => (format!("{name}{}", lifetime(record, "'a")), "reply".to_owned()),
    };
    format!(
        "#[allow(unused_variables, clippy::unnecessary_cast)] impl Shaped for {name}{} {{\n\
         #[inline] fn encode_frame(&self, id: u64, out: &mut Vec<u8>) {{ self.encode(id, out) }}\n\
         #[inline] fn walk(&self, visitor: &mut impl Visitor) {{ let Self {{ {names} }} = *self; {} }} }}\n\
         impl ReplyKind for {name}{} {{ type Body<'a> = {body_type};\n\
         #[inline] fn body<'a>(response: Response<'a>) -> Option<Self::Body<'a>> {{\n\
         if let Response::{variant}(reply) = response {{ Some({body}) }} else {{ None }} }} }}",
        lifetime(record, "'_"),
        walk_message(reply),
        lifetime(record, "'static"),
    )
}

/// Statements that show a visitor a reply, whose members are in variables of their names.
fn walk_message(reply @ Message { record, annotations, .. }: &Message) -> String {
    let member = |name: &String| record.member(name).expect("annotations are checked");
    if let Some((name, members)) = &annotations.push {
        let members: Vec<_> = members.iter().map(member).collect();
        return format!("visitor.push({name:?}, &{:?});", names(&members)) + &join(members, walk_member);
    }
    match reply.divided() {
        Some((shared, owners)) => walk_owners(owners, Member::Group(shared)),
        None => walk(&reply.members()),
    }
}

fn names(members: &[Member<'_>]) -> Vec<String> {
    members.iter().map(|member| member.label().snake_name()).collect()
}

fn walk(members: &[Member<'_>]) -> String {
    let head =
        if members.len() == 1 { String::new() } else { format!("visitor.record(&{:?});", names(members)) };
    head + &join(members.iter().copied(), walk_member)
}

fn walk_member(member: Member<'_>) -> String {
    let name = member.label().snake_name();
    match member {
        Member::Data(_) => format!("visitor.bytes({name});"),
        Member::Group(group) => walk_group(group),
        Member::Field(field) => {
            let show = match field.type_name.as_str() {
                _ if field.label.meaning == "Token" => format!("visitor.token({name})"),
                "Score" => format!("visitor.score({name})"),
                "double" => format!("visitor.real({name})"),
                _ => format!("visitor.integer({name} as i64)"),
            };
            if field.optional {
                format!("match {name} {{ Some({name}) => {show}, None => visitor.null() }}")
            } else {
                show + ";"
            }
        }
    }
}

fn walk_group(group: &Record) -> String {
    let (name, pattern, members) = (group.label.snake_name(), entry_pattern(group), group.members());
    let mut body = walk(&members);
    if members.len() > 1 && group.may_be_absent() {
        let is_absent = names(&members).join(".is_none() && ") + ".is_none()";
        body = format!("if {is_absent} {{ visitor.null() }} else {{ {body} }}");
    }
    format!("visitor.list({name}.len()); for &{pattern} in {name} {{ {body} }}")
}

/// Shows each entry of `owners` with its share of another group as its last member.
fn walk_owners(owners: &Record, shared: Member<'_>) -> String {
    let (name, pattern) = (owners.label.snake_name(), entry_pattern(owners));
    let (body, shared) = (walk(&[owners.members(), vec![shared]].concat()), shared.label().snake_name());
    format!(
        "visitor.list({name}.len()); let share = {shared}.len() / {name}.len().max(1);\n\
         for (index, &{pattern}) in {name}.iter().enumerate() {{\n\
         let {shared} = &{shared}[index * share..][..share]; {body} }}"
    )
}
