//! The schema as data, for everything that is derived from it besides sbe-tool's codecs.

use roxmltree::{Document, Node};

use super::annotations::Annotations;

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
    /// The `id` attribute, or 0.
    pub id: u16,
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
    /// What generators need to know besides.
    pub annotations: Annotations,
}

/// Any part of a [`Record`].
#[derive(Clone, Copy, Debug)]
pub enum Member<'s> {
    /// A fixed-size field.
    Field(&'s Field),
    /// A repeating group.
    Group(&'s Record),
    /// A byte string.
    Data(&'s Label),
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
    /// Whether it is a score with a twin: a later field, `<name>Integer`, that carries an integer exactly.
    pub has_twin: bool,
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
            let (record, complaint) = (record(node), |text| format!("{}: {text}", attribute(node, "name")));
            let annotations = Annotations::parse(node).map_err(complaint)?;
            Ok::<_, String>(Message { template_id: record.label.id, record, annotations })
        });
        let schema = Self {
            id: attribute(root, "id").parse()?,
            version: attribute(root, "version").parse()?,
            enums: enums.collect::<Result<_, _>>()?,
            messages: messages.collect::<Result<_, _>>()?,
        };
        schema.messages.iter().try_for_each(|message| schema.check_annotations(message))?;
        Ok(schema)
    }

    /// The message with this name.
    pub fn message_named(&self, name: &str) -> Option<&Message> {
        self.messages.iter().find(|each| each.record.label.name == name)
    }

    fn check_annotations(&self, Message { record, annotations, .. }: &Message) -> Result<(), String> {
        let mut replies = annotations.replies.iter().flat_map(|replies| &replies.names);
        let unknown = (annotations.members().find(|path| record.member(path).is_none()))
            .or_else(|| replies.find(|name| !self.message_named(name).is_some_and(Message::is_reply)));
        unknown.map_or(Ok(()), |name| {
            Err(format!("{}: an annotation names '{name}', which does not exist", record.label.name))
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

    /// Whether a generated client sends it.
    pub fn is_for_clients(&self) -> bool {
        !self.is_reply() && self.record.label.meaning != "replication" && !self.annotations.is_internal
    }

    /// The group that its `divides` annotation shares out, and the group whose entries own the shares.
    pub fn divided(&self) -> Option<(&Record, &Record)> {
        let group = |name: &String| self.record.groups.iter().find(|group| group.label.name == *name);
        self.annotations.divides.as_ref().and_then(|(shared, owners)| group(shared).zip(group(owners)))
    }

    /// Its members after the correlation id, in the order of their ids.
    pub fn members(&self) -> Vec<Member<'_>> {
        self.record.members().split_off(1)
    }
}

impl<'s> Member<'s> {
    /// Its name and description.
    pub fn label(self) -> &'s Label {
        match self {
            Self::Field(Field { label, .. }) | Self::Group(Record { label, .. }) | Self::Data(label) => label,
        }
    }
}

impl Record {
    /// Its members in the order of their ids. A twin counts as part of its score.
    pub fn members(&self) -> Vec<Member<'_>> {
        let mut members: Vec<_> = self.plain_fields().map(Member::Field).collect();
        members.extend(self.groups.iter().map(Member::Group).chain(self.data.iter().map(Member::Data)));
        members.sort_by_key(|member| member.label().id);
        members
    }

    /// Its fixed fields without the twins, in wire order.
    pub fn plain_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !field.is_twin())
    }

    /// Its own fixed fields and those of its groups.
    pub fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(self.groups.iter().flat_map(|group| &group.fields))
    }

    /// Whether all its members are optional fields, which are present or absent together.
    pub fn may_be_absent(&self) -> bool {
        self.members().iter().all(|member| matches!(member, Member::Field(field) if field.optional))
    }

    /// The member that an annotation names.
    pub fn member(&self, path: &str) -> Option<Member<'_>> {
        let named = |name| self.members().into_iter().find(|member| member.label().name == name);
        match path.split_once('.') {
            None => named(path),
            Some((group, rest)) => {
                if let Member::Group(group) = named(group)? {
                    group.member(rest)
                } else {
                    None
                }
            }
        }
    }

    /// The size of the fixed fields before the first twin; of them all if there is none.
    pub fn twinless_length(&self) -> usize {
        self.fields.iter().take_while(|field| !field.is_twin()).map(Field::size).sum()
    }

    /// The size of the fixed fields that a sender of `version` knows.
    pub fn block_length(&self, version: u16) -> usize {
        self.fields.iter().filter(|field| field.label.since_version <= version).map(Field::size).sum()
    }
}

impl Field {
    /// Whether it carries an earlier score as an integer.
    pub fn is_twin(&self) -> bool {
        self.label.meaning == "Twin"
    }

    /// Whether its type is one of the schema's enums, `Flag` included.
    pub fn is_enum(&self) -> bool {
        self.type_name != "Score" && self.type_name.starts_with(char::is_uppercase)
    }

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
        id: attribute(node, "id").parse().unwrap_or(0),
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
        has_twin: node.next_siblings().any(|later| {
            later.attribute("semanticType") == Some("Twin")
                && attribute(later, "name") == attribute(node, "name") + "Integer"
        }),
    };
    Record {
        label: label(node),
        fields: children(node, "field").map(field).collect(),
        groups: children(node, "group").map(record).collect(),
        data: children(node, "data").map(label).collect(),
    }
}
