/// A reply of any shape: what scripts and administrative commands return.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Nothing.
    Nil,
    /// An integer.
    Integer(i64),
    /// A double.
    Real(f64),
    /// A boolean.
    Truth(bool),
    /// Any bytes.
    Bytes(Vec<u8>),
    /// A short text, such as `OK`.
    Status(String),
    /// An error text that starts with its code.
    Error(String),
    /// A long text for people.
    Text(String),
    /// Values in order.
    Array(Vec<Value>),
    /// Values in no order.
    Set(Vec<Value>),
    /// Keys with their values.
    Map(Vec<(Value, Value)>),
}

/// The type of a [`Node`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these mirror the variants of `Value`")]
pub enum ValueKind {
    Nil,
    Integer,
    Real,
    Truth,
    Bytes,
    Status,
    Error,
    Text,
    Array,
    Set,
    Map,
}

/// One node of a flattened [`Value`]; parents come before their children.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node<'a> {
    /// Its type.
    pub kind: ValueKind,
    /// An integer, a boolean, or the size of a collection.
    pub integer: i64,
    /// A double.
    pub real: f64,
    /// Bytes or text.
    pub bytes: &'a [u8],
}

impl Value {
    /// The deepest nesting that a reply may have.
    pub const MAX_DEPTH: usize = 128;

    /// A map with textual keys.
    pub fn map<'k>(fields: impl IntoIterator<Item = (&'k str, Value)>) -> Self {
        Self::Map(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// Appends the tree to `nodes`.
    pub fn flatten<'a>(&'a self, nodes: &mut Vec<Node<'a>>) {
        let (kind, integer, bytes): (_, _, &[u8]) = match self {
            Self::Nil => (ValueKind::Nil, 0, b""),
            Self::Integer(integer) => (ValueKind::Integer, *integer, b""),
            Self::Real(_) => (ValueKind::Real, 0, b""),
            Self::Truth(truth) => (ValueKind::Truth, i64::from(*truth), b""),
            Self::Bytes(bytes) => (ValueKind::Bytes, 0, bytes),
            Self::Status(text) => (ValueKind::Status, 0, text.as_bytes()),
            Self::Error(text) => (ValueKind::Error, 0, text.as_bytes()),
            Self::Text(text) => (ValueKind::Text, 0, text.as_bytes()),
            Self::Array(items) => (ValueKind::Array, items.len() as i64, b""),
            Self::Set(items) => (ValueKind::Set, items.len() as i64, b""),
            Self::Map(pairs) => (ValueKind::Map, pairs.len() as i64, b""),
        };
        nodes.push(Node {
            kind,
            integer,
            real: if let Self::Real(real) = self { *real } else { 0.0 },
            bytes,
        });
        match self {
            Self::Array(items) | Self::Set(items) => items.iter().for_each(|item| item.flatten(nodes)),
            Self::Map(pairs) => {
                pairs.iter().flat_map(|(key, value)| [key, value]).for_each(|item| item.flatten(nodes))
            }
            _ => {}
        }
    }

    /// Rebuilds a tree; `None` if the nodes run out or nest too deeply.
    pub fn from_nodes(nodes: &[Node<'_>]) -> Option<Self> {
        Self::take(&mut nodes.iter(), Self::MAX_DEPTH)
    }

    fn take(nodes: &mut std::slice::Iter<'_, Node<'_>>, depth_left: usize) -> Option<Self> {
        let node = nodes.next()?;
        let text = || String::from_utf8_lossy(node.bytes).into_owned();
        let mut child = || Self::take(nodes, depth_left.checked_sub(1)?);
        let children = 0..node.integer;
        Some(match node.kind {
            ValueKind::Nil => Self::Nil,
            ValueKind::Integer => Self::Integer(node.integer),
            ValueKind::Real => Self::Real(node.real),
            ValueKind::Truth => Self::Truth(node.integer != 0),
            ValueKind::Bytes => Self::Bytes(node.bytes.to_vec()),
            ValueKind::Status => Self::Status(text()),
            ValueKind::Error => Self::Error(text()),
            ValueKind::Text => Self::Text(text()),
            ValueKind::Array => Self::Array(children.map(|_| child()).collect::<Option<_>>()?),
            ValueKind::Set => Self::Set(children.map(|_| child()).collect::<Option<_>>()?),
            ValueKind::Map => Self::Map(children.map(|_| Some((child()?, child()?))).collect::<Option<_>>()?),
        })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Integer(count as i64)
    }
}
