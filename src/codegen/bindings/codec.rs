//! The methods of a message's struct that drive sbe-tool's decoder and encoder.

use super::super::model::{Field, Label, Message, Record};
use super::{entry_pattern, join};

pub fn methods(message @ Message { template_id, record, .. }: &Message) -> String {
    let codec = format!("codecs::{}_codec::{}", record.label.snake_name(), record.label.name);
    let names = join(message.members(), |member| member.label().snake_name() + ",");
    let reads = join(record.plain_fields().skip(1), read_field)
        + &join(&record.groups, read_group)
        + &read_data(&record.data);
    let writes = write_fields(record) + &join(&record.groups, write_group) + &write_data(&record.data);
    let (block_length, twinless) = (block_length(record), record.twinless_length());
    let size = join(&record.groups, group_size) + &data_size(&record.data);
    let needs_twins = match may_omit_twins(message) {
        true => any_score(record, |field| field.has_twin, "twin::is_used"),
        false => "true".to_owned(),
    };
    // Any codec reads a reply without twins as one of version 1. A request's version says what its reply may be.
    let version =
        if message.is_reply() { "if has_twins { SCHEMA_VERSION } else { 1 }" } else { "SCHEMA_VERSION" };
    let would_round = any_score(record, |field| !field.has_twin, "twin::is_needed");
    format!(
        "#[inline(always)] fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Result<Self, Error> {{\n\
         let (buffer, has_twins) = (codecs::ReadBuf::new(frame.body()), frame.has_twins(frame.block_length(), {twinless}));\n\
         let mut codec = {codec}Decoder::default().wrap(buffer, 0, frame.block_length(), frame.version());\n\
         {reads} Ok(Self {{ {names} }}) }}\n\
         #[inline(always)] fn needs_twins(&self) -> bool {{ let Self {{ {names} }} = *self; {needs_twins} }}\n\
         #[inline(always)] fn would_round(&self) -> bool {{ let Self {{ {names} }} = *self; {would_round} }}\n\
         #[inline(always)] fn encode_as(&self, has_twins: bool, correlation_id: u64, out: &mut Vec<u8>) {{\n\
         let (Self {{ {names} }}, block_length) = (*self, {block_length});\n\
         let body = append_frame(out, {template_id}, {version}, block_length as u16, block_length {size});\n\
         let mut codec = {codec}Encoder::default().wrap(codecs::WriteBuf::new(body), 0);\n\
         {writes} }}"
    )
}

/// Whether twins are all that the message's blocks have gained since version 1.
fn may_omit_twins(message: &Message) -> bool {
    let mut later = message.record.all_fields().filter(|field| field.label.since_version > 1).peekable();
    later.peek().is_some() && later.all(Field::is_twin)
}

/// An expression for whether `test` holds for any score in the wanted fields of a record and its groups.
fn any_score(record: &Record, is_wanted: fn(&Field) -> bool, test: &str) -> String {
    let scores = record.fields.iter().filter(|field| field.type_name == "Score" && is_wanted(field));
    let own = scores.map(|field| match field.label.snake_name() {
        name if field.optional => format!("{name}.is_some_and({test})"),
        name => format!("{test}({name})"),
    });
    let groups = record.groups.iter().filter_map(|group| {
        let (name, pattern) = (group.label.snake_name(), entry_pattern(group));
        let entry = any_score(group, is_wanted, test);
        (entry != "false").then(|| format!("{name}.iter().any(|&{pattern}| {entry})"))
    });
    own.chain(groups).reduce(|all, next| format!("{all} || {next}")).unwrap_or("false".to_owned())
}

fn twin_bytes(record: &Record) -> usize {
    record.fields.iter().filter(|field| field.is_twin()).map(Field::size).sum()
}

/// An expression for the size of a record's fixed fields.
fn block_length(record: &Record) -> String {
    let twins = twin_bytes(record);
    let plain = record.block_length(u16::MAX) - twins;
    if twins == 0 { format!("{plain}_usize") } else { format!("{plain} + {twins} * usize::from(has_twins)") }
}

fn read_field(field: &Field) -> String {
    let name = field.label.snake_name();
    let or_refuse = format!(".ok_or_else(|| bad_field({:?}))?", field.label.name);
    let twin = format!("has_twins.then(|| codec.{name}_integer().unwrap_or(twin::NULL))");
    let value = match (field.has_twin, field.optional) {
        (true, true) => format!("twin::join(codec.{name}().unwrap_or(f64::NAN), {twin})"),
        (true, false) => format!("twin::join(codec.{name}(), {twin}){or_refuse}"),
        (false, true) if field.is_enum() => format!("Wire::from_wire(codec.{name}())"),
        (false, _) => format!("Wire::from_wire(codec.{name}()){or_refuse}"),
    };
    format!("let {name} = {value};")
}

fn read_data(data: &[Label]) -> String {
    join(data, |label| format!("let {0} = frame.slice(codec.{0}_decoder());", label.snake_name()))
}

fn read_group(group: &Record) -> String {
    let (name, pattern) = (group.label.snake_name(), entry_pattern(group));
    let (fields, data) = (join(group.plain_fields(), read_field), read_data(&group.data));
    let twinless = group.twinless_length();
    format!(
        "let entry_length = buffer.get_u16_at(codec.get_limit());\n\
         let mut codec = codec.{name}_decoder();\n\
         let mut list = bumpalo::collections::Vec::with_capacity_in(codec.count() as usize, scratch);\n\
         while let Ok(Some(_)) = codec.advance() {{\n\
         let has_twins = frame.has_twins(entry_length, {twinless}); {fields} {data} list.push({pattern}); }}\n\
         let {name} = list.into_bump_slice();\n\
         let mut codec = codec.parent().expect(\"a group has a parent\");"
    )
}

fn write_field(field: &Field) -> String {
    let name = field.label.snake_name();
    match (field.optional, field.is_enum()) {
        _ if field.has_twin => format!(
            "codec.{name}(twin::double({name})); if has_twins {{ codec.{name}_integer(twin::integer({name})); }}"
        ),
        // sbe-tool gives an enum one more value for null, which is its default.
        (true, true) => format!("codec.{name}({name}.map(Wire::to_wire).unwrap_or_default());"),
        (true, false) => format!("codec.{name}_opt(Wire::to_wire({name}));"),
        (false, _) => format!("codec.{name}(Wire::to_wire({name}));"),
    }
}

/// sbe-tool's encoders only know the whole block, so without twins their limit is moved back.
fn write_fields(record: &Record) -> String {
    let fields = join(record.plain_fields(), write_field);
    match twin_bytes(record) {
        0 => fields,
        bytes => format!("{fields} if !has_twins {{ codec.set_limit(codec.get_limit() - {bytes}); }}"),
    }
}

fn write_data(data: &[Label]) -> String {
    join(data, |label| format!("codec.{0}({0});", label.snake_name()))
}

fn write_group(group: &Record) -> String {
    let (name, pattern) = (group.label.snake_name(), entry_pattern(group));
    let (fields, data, block_length) = (write_fields(group), write_data(&group.data), block_length(group));
    format!(
        "let header_at = codec.get_limit();\n\
         let mut codec = codec.{name}_encoder({name}.len() as u32, Default::default());\n\
         codec.get_buf_mut().put_u16_at(header_at, ({block_length}) as u16);\n\
         for &{pattern} in {name} {{ let _ = codec.advance(); {fields} {data} }}\n\
         let mut codec = codec.parent().expect(\"a group has a parent\");"
    )
}

fn data_size(data: &[Label]) -> String {
    join(data, |label| format!("+ LENGTH_BYTES + {}.len()", label.snake_name()))
}

fn group_size(group: &Record) -> String {
    format!(
        "+ GROUP_HEADER_BYTES + {}.iter().map(|{}| {} {}).sum::<usize>()",
        group.label.snake_name(),
        entry_pattern(group),
        block_length(group),
        data_size(&group.data)
    )
}
