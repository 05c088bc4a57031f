//! Writes one struct per message, in the protocol's own types, that drives sbe-tool's codec for it.
//! Only the build script uses this; `src/sbe/message.rs` includes the result.

mod replies;

use std::collections::BTreeMap;

use super::model::{Enum, Field, Label, Member, Message, Record, Schema};

/// The kinds of entry that `src/protocol` defines, with methods of their own. Any other gets its struct here.
const PROTOCOL_RECORDS: [&str; 10] =
    ["Bucket", "Entry", "Lookup", "NewEntry", "Node", "Pair", "Reign", "SlotHolder", "Source", "Standing"];

/// The Rust source of the bindings.
pub fn generate(schema: &Schema) -> String {
    let enums = schema.enums.iter().filter(|each| each.label.name != "Flag").map(enum_conversions);
    let messages = schema.messages.iter().map(message);
    let templates = join(&schema.messages, |message| template(message, schema.version));
    let count = schema.messages.len();
    let lookups = join(schema.messages.iter().enumerate(), |(index, message)| {
        format!("{} => Some(&TEMPLATES[{index}]),", message.template_id)
    });
    let groups = schema.messages.iter().flat_map(|message| &message.record.groups);
    let records: BTreeMap<_, _> = groups.map(|group| (group.label.meaning.as_str(), group)).collect();
    let own_records =
        records.into_iter().filter(|(name, _)| !name.is_empty() && !PROTOCOL_RECORDS.contains(name));
    let own_records = own_records.map(|(name, group)| declaration(name, group, &group.members()));
    enums.chain(own_records).chain(messages).collect::<String>()
        + &replies::generate(schema)
        + &format!(
            "/// The id in every message header.\npub const SCHEMA_ID: u16 = {};\n\
             /// The schema version of this build.\npub const SCHEMA_VERSION: u16 = {};\n\
             /// Every message of the schema.\npub static TEMPLATES: [Template; {count}] = [{templates}];\n\
             /// The message with this template id.\n\
             #[inline] pub fn template(id: u16) -> Option<&'static Template> {{ match id {{ {lookups} _ => None }} }}\n",
            schema.id, schema.version
        )
}

fn join<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| write(item) + "\n").collect()
}

fn enum_conversions(each: &Enum) -> String {
    let name = &each.label.name;
    let wire = format!("codecs::{}::{name}", each.label.snake_name());
    let arms = |pattern: &str| join(&each.values, |(value, _)| pattern.replace('#', &value.name));
    format!(
        "impl Wire<{wire}> for protocol::{name} {{\n\
         #[inline] fn from_wire(wire: {wire}) -> Option<Self> {{ match wire {{ {} {wire}::NullVal => None }} }}\n\
         #[inline] fn to_wire(self) -> {wire} {{ match self {{ {} }} }} }}\n",
        arms(&format!("{wire}::# => Some(Self::#),")),
        arms(&format!("Self::# => {wire}::#,")),
    )
}

fn template(message: &Message, version: u16) -> String {
    let shape = |record: &Record, groups: String| {
        let lengths: Vec<usize> = (0..=version).map(|version| record.block_length(version)).collect();
        format!(
            "Shape {{ block_lengths: {lengths:?}, groups: &[{groups}], data_count: {} }},",
            record.data.len()
        )
    };
    let Label { name, meaning, .. } = &message.record.label;
    format!(
        "Template {{ id: {}, name: {name:?}, command: {meaning:?}, shape: {} }},",
        message.template_id,
        shape(&message.record, join(&message.record.groups, |group| shape(group, String::new()))),
    )
}

fn field_type(field: &Field) -> String {
    let name = match field.type_name.as_str() {
        "Flag" => "bool".to_owned(),
        "double" => "f64".to_owned(),
        name if name.starts_with("uint") => name.replace("uint", "u"),
        name if name.starts_with("int") => name.replace("int", "i"),
        name => format!("protocol::{name}"),
    };
    if field.optional { format!("Option<{name}>") } else { name }
}

/// The type of a group's entry: its only member, or the record that its `semanticType` names.
fn entry_type(group: &Record) -> String {
    match (group.label.meaning.as_str(), group.fields.first()) {
        ("", Some(field)) => field_type(field),
        ("", None) => "&'a [u8]".to_owned(),
        (name, _) => record_path(name) + &lifetime(group, "'a"),
    }
}

fn record_path(name: &str) -> String {
    if PROTOCOL_RECORDS.contains(&name) { format!("protocol::{name}") } else { name.to_owned() }
}

/// The generic argument of a record's struct, if it borrows from a frame.
fn lifetime(record: &Record, name: &str) -> String {
    if record.groups.is_empty() && record.data.is_empty() { String::new() } else { format!("<{name}>") }
}

fn member_type(member: Member<'_>) -> String {
    match member {
        Member::Field(field) => field_type(field),
        Member::Group(group) => format!("&'a [{}]", entry_type(group)),
        Member::Data(_) => "&'a [u8]".to_owned(),
    }
}

fn declaration(name: &str, record: &Record, members: &[Member<'_>]) -> String {
    let fields = join(members, |&member| {
        let label = member.label();
        format!("#[doc = {:?}] pub {}: {},", label.description, label.snake_name(), member_type(member))
    });
    let (description, lifetime) = (&record.label.description, lifetime(record, "'a"));
    format!(
        "#[doc = {description:?}] #[derive(Clone, Copy, Debug, PartialEq)]\npub struct {name}{lifetime} {{ {fields} }}\n"
    )
}

/// A method that passes `visit` the byte strings at some annotated paths.
fn visitor(method: &str, record: &Record, paths: &[String]) -> String {
    let name = |path: &str| record.member(path).expect("annotations are checked").label().snake_name();
    let visits = join(paths, |path| match (path.split_once('.'), record.member(path)) {
        (Some((group, _)), _) => {
            format!("for entry in self.{} {{ visit(entry.{}); }}", name(group), name(path))
        }
        (None, Some(Member::Group(_))) => format!("for entry in self.{} {{ visit(entry); }}", name(path)),
        (None, _) => format!("visit(self.{});", name(path)),
    });
    format!("#[inline(always)] fn {method}(&self, mut visit: impl FnMut(&'a [u8])) {{ {visits} }}")
}

/// A group's entry as a pattern, which also reads as an expression.
fn entry_pattern(group: &Record) -> String {
    let labels = group.fields.iter().map(|field| &field.label).chain(&group.data);
    let names = labels.map(Label::snake_name).collect::<Vec<_>>().join(", ");
    match group.label.meaning.as_str() {
        "" => names,
        name => format!("{} {{ {names} }}", record_path(name)),
    }
}

fn read_fields(fields: &[Field]) -> String {
    join(fields, |field @ Field { label, .. }| {
        let name = label.snake_name();
        if field.optional && field.is_enum() {
            return format!("let {name} = Wire::from_wire(codec.{name}());");
        }
        format!("let {name} = Wire::from_wire(codec.{name}()).ok_or_else(|| bad_field({:?}))?;", label.name)
    })
}

fn read_data(data: &[Label]) -> String {
    join(data, |label| format!("let {0} = frame.slice(codec.{0}_decoder());", label.snake_name()))
}

fn write_fields(fields: &[Field]) -> String {
    join(fields, |field| {
        let name = field.label.snake_name();
        match (field.optional, field.is_enum()) {
            // sbe-tool gives an enum one more value for null, which is its default.
            (true, true) => format!("codec.{name}({name}.map(Wire::to_wire).unwrap_or_default());"),
            (true, false) => format!("codec.{name}_opt(Wire::to_wire({name}));"),
            (false, _) => format!("codec.{name}(Wire::to_wire({name}));"),
        }
    })
}

fn write_data(data: &[Label]) -> String {
    join(data, |label| format!("codec.{0}({0});", label.snake_name()))
}

fn data_size(data: &[Label]) -> String {
    join(data, |label| format!("+ LENGTH_BYTES + {}.len()", label.snake_name()))
}

fn read_group(group: &Record) -> String {
    let (name, pattern) = (group.label.snake_name(), entry_pattern(group));
    let (fields, data) = (read_fields(&group.fields), read_data(&group.data));
    format!(
        "let mut codec = codec.{name}_decoder();\n\
         let mut list = bumpalo::collections::Vec::with_capacity_in(codec.count() as usize, scratch);\n\
         while let Ok(Some(_)) = codec.advance() {{ {fields} {data} list.push({pattern}); }}\n\
         let {name} = list.into_bump_slice();\n\
         let mut codec = codec.parent().expect(\"a group has a parent\");"
    )
}

fn write_group(group: &Record) -> String {
    let (name, pattern) = (group.label.snake_name(), entry_pattern(group));
    let (fields, data) = (write_fields(&group.fields), write_data(&group.data));
    format!(
        "let mut codec = codec.{name}_encoder({name}.len() as u32, Default::default());\n\
         for &{pattern} in {name} {{ let _ = codec.advance(); {fields} {data} }}\n\
         let mut codec = codec.parent().expect(\"a group has a parent\");"
    )
}

fn group_size(group: &Record) -> String {
    format!(
        "+ GROUP_HEADER_BYTES + {}.iter().map(|{}| {} {}).sum::<usize>()",
        group.label.snake_name(),
        entry_pattern(group),
        group.block_length(u16::MAX),
        data_size(&group.data)
    )
}

fn message(message @ Message { template_id, record, annotations }: &Message) -> String {
    let name = &record.label.name;
    let codec = format!("codecs::{}_codec::{name}", record.label.snake_name());
    let (own_fields, members, lifetime) = (&record.fields[1..], message.members(), lifetime(record, "'a"));
    let names = join(&members, |member| member.label().snake_name() + ",");
    let declaration = declaration(name, record, &members);
    let keys = visitor("for_each_key", record, &annotations.keys);
    let stored = visitor("for_each_stored", record, &annotations.stores);
    let reads = read_fields(own_fields) + &join(&record.groups, read_group) + &read_data(&record.data);
    let writes =
        write_fields(&record.fields) + &join(&record.groups, write_group) + &write_data(&record.data);
    let block_length = record.block_length(u16::MAX);
    let size = join(&record.groups, group_size) + &data_size(&record.data);
    format!(
        "{declaration}\
         #[allow(unused_mut, unused_variables, clippy::identity_op)]\n\
         impl<'a> Message<'a> for {name}{lifetime} {{\n\
         const TEMPLATE_ID: u16 = {template_id};\n{keys}\n{stored}\n\
         #[inline(always)] fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Result<Self, Error> {{\n\
         let buffer = codecs::ReadBuf::new(frame.body());\n\
         let mut codec = {codec}Decoder::default().wrap(buffer, 0, frame.block_length(), frame.version());\n\
         {reads} Ok(Self {{ {names} }}) }}\n\
         #[inline] fn encode(&self, correlation_id: u64, out: &mut Vec<u8>) {{\n\
         let Self {{ {names} }} = *self;\n\
         let body = append_frame(out, {template_id}, {block_length}, {block_length} {size});\n\
         let mut codec = {codec}Encoder::default().wrap(codecs::WriteBuf::new(body), 0);\n\
         {writes} }} }}\n"
    )
}
