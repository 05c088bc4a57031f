//! How the schema's names, types and descriptions are spelled in Python.

use crate::codegen::model::{Field, Label, Record};

pub const LINE_WIDTH: usize = 100;

/// Python's keywords, and the names that generated functions rely on.
const RESERVED: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield \
    bool bytes dict float int len list range str tuple pack requests replies schema self wire";

/// One line or block for each item.
pub fn lines<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| write(item) + "\n").collect()
}

pub fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// `items` between `open` and `close`: on one line if they fit, or else on one each.
pub fn bracketed(depth: usize, open: &str, items: &[String], close: &str) -> String {
    let indent = "    ".repeat(depth);
    let line = format!("{indent}{open}{}{close}", items.join(", "));
    if line.len() <= LINE_WIDTH && !line.contains('\n') {
        return line;
    }
    let items = lines(items, |item| format!("{indent}    {},", item.trim_start()));
    format!("{indent}{open}\n{items}{indent}{close}")
}

pub fn identifier(label: &Label) -> String {
    match label.snake_name() {
        name if name == "del" => "delete".to_owned(),
        name if RESERVED.split(' ').any(|word| word == name) => name + "_",
        name => name,
    }
}

pub fn constant(label: &Label) -> String {
    label.snake_name().to_uppercase()
}

/// A docstring, with a section for `arguments` if there are any.
pub fn docstring(depth: usize, summary: &str, arguments: &[String]) -> String {
    let indent = "    ".repeat(depth);
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "'");
    let mut text = wrap(&format!("\"\"\"{}", escape(summary)), &indent, &indent);
    if !arguments.is_empty() {
        let (first, rest) = (format!("{indent}    "), format!("{indent}        "));
        let arguments = lines(arguments, |argument| wrap(&escape(argument), &first, &rest));
        text += &format!("\n\n{indent}Args:\n{}", arguments.trim_end());
    }
    if text.contains('\n') { format!("{text}\n{indent}\"\"\"") } else { text + "\"\"\"" }
}

fn wrap(text: &str, first_indent: &str, indent: &str) -> String {
    let mut rows: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match rows.last_mut() {
            Some(row) if row.len() + word.len() < LINE_WIDTH => *row += &format!(" {word}"),
            Some(_) => rows.push(format!("{indent}{word}")),
            None => rows.push(format!("{first_indent}{word}")),
        }
    }
    rows.join("\n")
}

/// A fixed field's Python type and its code in the `struct` module; no type for an enum.
fn primitive(field: &Field) -> (Option<&'static str>, char) {
    match field.type_name.as_str() {
        // The code for a boolean would turn the null value into true.
        "Flag" if field.optional => (Some("bool"), 'B'),
        "Flag" => (Some("bool"), '?'),
        "Score" | "double" => (Some("float"), 'd'),
        "int64" => (Some("int"), 'q'),
        "uint64" => (Some("int"), 'Q'),
        "int32" => (Some("int"), 'i'),
        "uint32" => (Some("int"), 'I'),
        "int16" => (Some("int"), 'h'),
        "uint16" => (Some("int"), 'H'),
        "int8" => (Some("int"), 'b'),
        "uint8" => (Some("int"), 'B'),
        _ => (None, 'B'),
    }
}

pub fn is_enum(field: &Field) -> bool {
    primitive(field).0.is_none()
}

pub fn is_double(field: &Field) -> bool {
    primitive(field).1 == 'd'
}

/// A fixed field's annotation; `enum_type` stands for an enum.
pub fn field_type(field: &Field, enum_type: &str) -> String {
    format!("{}{}", primitive(field).0.unwrap_or(enum_type), if field.optional { " | None" } else { "" })
}

/// The `struct` codes of some fixed fields.
pub fn struct_codes<'r>(fields: impl IntoIterator<Item = &'r Field>) -> String {
    fields.into_iter().map(|field| primitive(field).1).collect()
}

/// What stands for "none" on the wire: the least signed or the greatest unsigned value, or NaN.
pub fn null_value(field: &Field) -> String {
    let bits = field.size() * 8;
    match primitive(field).1 {
        'd' => "wire.NAN".to_owned(),
        code if code.is_lowercase() => format!("-(2**{})", bits - 1),
        _ => format!("2**{bits} - 1"),
    }
}

/// The members of a group's entry in the order of its tuple: `(member, score)`, `(key, weight)`.
pub fn tuple_order(group: &Record) -> impl Iterator<Item = &Label> {
    group.data.iter().chain(group.plain_fields().map(|field| &field.label))
}
