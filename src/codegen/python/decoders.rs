//! The function in `replies.py` that decodes one reply.
//!
//! Its locals are called `buffer`, `offset`, `limit` and `count`, which sbe-tool rules out as names in the schema.
//! A frame with twins goes to a second function, so that sets of doubles pay nothing for them.

use super::replies::{Value, entry_value, list_name, plain_type, reply_value};
use super::syntax::{LINE_WIDTH, commas, constant, identifier, lines, struct_codes};
use crate::codegen::model::{Field, Label, Message, Record};

pub fn decoder(reply: &Message) -> String {
    let name = identifier(&reply.record.label);
    if !reply.record.all_fields().any(Field::is_twin) {
        return function(reply, &name, false, Vec::new());
    }
    let exact = format!("_{name}_with_twins");
    let detour = vec!["if buffer[wire.VERSION_AT] > 1:".to_owned(), format!("    return {exact}(buffer)")];
    function(reply, &name, false, detour) + "\n" + &function(reply, &exact, true, Vec::new())
}

fn function(reply: &Message, name: &str, has_twins: bool, mut body: Vec<String>) -> String {
    let (record, Value { annotation, expression }) = (&reply.record, reply_value(reply, ""));
    let fields = fields(record, has_twins).split_off(1);
    let layout = format!("_{}{}", constant(&record.label), if has_twins { "_WITH_TWINS" } else { "" });
    let unpack = format!("{layout}.unpack_from(buffer, wire.FIELDS_AT)");
    match fields[..] {
        [] => {}
        [only] => body.push(format!("{}: {} = {unpack}[0]", identifier(&only.label), plain_type(only))),
        _ => body.push(format!("{} = (\n        {unpack}\n    )", commas(names(&fields)))),
    }
    body.extend(joins(&fields));
    if !record.groups.is_empty() || !record.data.is_empty() {
        body.push("offset = wire.block_end(buffer)".to_owned());
    }
    body.extend(record.groups.iter().flat_map(|group| read_group(reply, group, has_twins)));
    body.extend(record.data.iter().map(read_data));
    body.extend(reply.divided().map(|(shared, owners)| {
        let (all, share) = (list_name(shared), identifier(&shared.label));
        format!("wire.divide({all}, [owner.{share} for owner in {}])", list_name(owners))
    }));
    body.extend((expression != "None").then(|| format!("return {expression}")));
    let layout = match struct_codes(fields).as_str() {
        "" => String::new(),
        codes => format!("\n\n{layout} = Struct(\"<{codes}\")\n"),
    };
    format!(
        "{layout}\n\ndef {name}(buffer: bytes) -> {annotation}:\n    \"\"\"Decodes {}.\"\"\"\n{}",
        record.label.name,
        lines(body, |line| format!("    {line}")).trim_end()
    )
}

fn fields(record: &Record, has_twins: bool) -> Vec<&Field> {
    record.fields.iter().filter(|field| has_twins || !field.is_twin()).collect()
}

fn names(fields: &[&Field]) -> Vec<String> {
    fields.iter().map(|field| identifier(&field.label)).collect()
}

/// Statements that fold each twin among `fields` into its score.
fn joins(fields: &[&Field]) -> Vec<String> {
    let has_twins = fields.iter().any(|field| field.is_twin());
    let scores = fields.iter().filter(|field| has_twins && field.has_twin).map(|field| &field.label);
    scores
        .map(|label| format!("{0} = wire.join({0}, {1}_integer)", identifier(label), label.snake_name()))
        .collect()
}

fn read_data(label: &Label) -> String {
    format!("{}, offset = wire.read_data(buffer, offset)", identifier(label))
}

/// One call reads an entry's fields and the length of its first byte string: this loop is the client's hot spot.
fn read_group(reply: &Message, group: &Record, has_twins: bool) -> Vec<String> {
    let (list, Value { annotation, expression }) = (list_name(group), entry_value(reply, group, ""));
    let fields = fields(group, has_twins);
    let (mut names, mut steps) = (names(&fields), joins(&fields));
    steps.push("offset += stride".to_owned());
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
    steps.insert(
        0,
        match format!("{targets} = unpack_entry(buffer, offset)") {
            line if line.len() <= LINE_WIDTH => line,
            _ => format!("{targets} = (\n            unpack_entry(buffer, offset)\n        )"),
        },
    );
    steps.push(match format!("{list}.append({expression})") {
        line if line.len() <= LINE_WIDTH => line,
        _ => format!("{list}.append(\n            {expression}\n        )"),
    });
    let has_data = if group.data.is_empty() { "False" } else { "True" };
    let head = [
        format!(
            "unpack_entry, stride, count, offset = wire.read_group(buffer, offset, {:?}, has_data={has_data})",
            struct_codes(fields)
        ),
        format!("{list}: list[{annotation}] = []"),
        "for _ in range(count):".to_owned(),
    ];
    head.into_iter().chain(steps.into_iter().map(|step| format!("    {step}"))).collect()
}
