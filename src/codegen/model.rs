//! The schema as data, for everything that is derived from it besides sbe-tool's codecs.

use roxmltree::{Document, Node};

/// `schema/zedline.xml`, parsed.
#[derive(Debug)]
pub struct Schema {
    /// The id in every message header.
    pub id: u16,
    /// The schema's version.
    pub version: u16,
    /// Its enums, all one byte wide.
    pub enums: Vec<Enum>,
    /// Requests and replies.
    pub messages: Vec<Message>,
}

/// What every element of the schema has.
#[derive(Debug)]
pub struct Label {
    /// The name as the schema spells it.
    pub name: String,
    /// The description for readers.
    pub description: String,
    /// The `semanticType` attribute, or nothing.
    pub meaning: String,
    /// The schema version that introduced it.
    pub since_version: u16,
}

/// An enum and its values.
#[derive(Debug)]
pub struct Enum {
    /// Its name and description.
    pub label: Label,
    /// Each value with its byte.
    pub values: Vec<(Label, u8)>,
}

/// A request or a reply.
#[derive(Debug)]
pub struct Message {
    /// The id in its header.
    pub template_id: u16,
    /// Its contents; the first field is the correlation id.
    pub record: Record,
}

/// The contents of a message or of a group's entry, in wire order.
#[derive(Debug)]
pub struct Record {
    /// Its name and description.
    pub label: Label,
    /// Fixed-size fields.
    pub fields: Vec<Field>,
    /// Repeating groups.
    pub groups: Vec<Record>,
    /// Length-prefixed byte strings.
    pub data: Vec<Label>,
}

/// A fixed-size field.
#[derive(Debug)]
pub struct Field {
    /// Its name and description.
    pub label: Label,
    /// A primitive type, `Score`, or an enum's name.
    pub type_name: String,
    /// Whether its type's null value means "none".
    pub optional: bool,
}

impl Schema {
    /// Parses a schema that sbe-tool accepts.
    pub fn parse(xml: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let document = Document::parse(xml)?;
        let root = document.root_element();
        let enums = root.descendants().filter(|node| node.has_tag_name("enum")).map(|node| {
            let value = |value: Node| Ok((label(value), value.text().unwrap_or_default().trim().parse()?));
            let values: Result<_, std::num::ParseIntError> =
                children(node, "validValue").map(value).collect();
            values.map(|values| Enum { label: label(node), values })
        });
        let messages = children(root, "message").map(|node| {
            attribute(node, "id").parse().map(|id| Message { template_id: id, record: record(node) })
        });
        Ok(Self {
            id: attribute(root, "id").parse()?,
            version: attribute(root, "version").parse()?,
            enums: enums.collect::<Result<_, _>>()?,
            messages: messages.collect::<Result<_, _>>()?,
        })
    }

    /// The enum with this name.
    pub fn enum_named(&self, name: &str) -> Option<&Enum> {
        self.enums.iter().find(|each| each.label.name == name)
    }
}

impl Label {
    /// The name in `snake_case`.
    pub fn snake_name(&self) -> String {
        let mut snake = String::new();
        for letter in self.name.chars() {
            if letter.is_ascii_uppercase() && !snake.is_empty() {
                snake.push('_');
            }
            snake.push(letter.to_ascii_lowercase());
        }
        snake
    }
}

impl Message {
    /// Whether the server sends it.
    pub fn is_reply(&self) -> bool {
        self.record.label.meaning == "reply"
    }
}

impl Record {
    /// The size of the fixed fields that a sender of `version` knows.
    pub fn block_length(&self, version: u16) -> usize {
        self.fields.iter().filter(|field| field.label.since_version <= version).map(Field::size).sum()
    }
}

impl Field {
    /// Its size on the wire.
    pub fn size(&self) -> usize {
        match self.type_name.as_str() {
            "Score" | "double" | "int64" | "uint64" => 8,
            "int32" | "uint32" => 4,
            "int16" | "uint16" => 2,
            _ => 1,
        }
    }
}

fn children<'a>(node: Node<'a, 'a>, tag: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.tag_name().name() == tag)
}

fn attribute(node: Node, name: &str) -> String {
    node.attribute(name).unwrap_or_default().to_owned()
}

fn label(node: Node) -> Label {
    Label {
        name: attribute(node, "name"),
        description: attribute(node, "description"),
        meaning: attribute(node, "semanticType"),
        since_version: attribute(node, "sinceVersion").parse().unwrap_or(0),
    }
}

fn record(node: Node) -> Record {
    let field = |node: Node| Field {
        label: label(node),
        type_name: match node.attribute("semanticType") {
            Some("Score") => "Score".to_owned(),
            _ => attribute(node, "type"),
        },
        optional: node.attribute("presence") == Some("optional"),
    };
    Record {
        label: label(node),
        fields: children(node, "field").map(field).collect(),
        groups: children(node, "group").map(record).collect(),
        data: children(node, "data").map(label).collect(),
    }
}
