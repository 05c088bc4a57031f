//! A reply that only the schema defines, arranged for showing: a list of records is a table.

use super::answer::Answer;
use crate::protocol::{Shaped, Value, Visitor};

/// Builds the tree of a reply.
#[derive(Default)]
struct Tree {
    /// The lists and records that are not complete, each with its length, its names and its values so far.
    open: Vec<(usize, &'static [&'static str], Vec<Value>)>,
    root: Option<Value>,
    /// The names of the reply's own members, if it has several.
    parts: &'static [&'static str],
    /// The names of the records in a list.
    columns: &'static [&'static str],
}

impl Tree {
    fn add(&mut self, value: Value) {
        let Some((_, _, values)) = self.open.last_mut() else { return self.root = Some(value) };
        values.push(value);
        self.close_if_complete();
    }

    fn close_if_complete(&mut self) {
        match self.open.pop_if(|(len, _, values)| values.len() == *len) {
            Some((_, [], values)) => self.add(Value::Array(values)),
            Some((_, names, values)) => self.add(Value::map(names.iter().copied().zip(values))),
            None => {}
        }
    }
}

impl Visitor for Tree {
    fn list(&mut self, len: usize) {
        self.open.push((len, &[], Vec::new()));
        self.close_if_complete();
    }

    fn record(&mut self, names: &'static [&'static str]) {
        *if self.open.is_empty() { &mut self.parts } else { &mut self.columns } = names;
        self.open.push((names.len(), names, Vec::new()));
        self.close_if_complete();
    }

    fn null(&mut self) {
        self.add(Value::Nil);
    }

    fn integer(&mut self, value: i64) {
        self.add(Value::Integer(value));
    }

    fn real(&mut self, value: f64) {
        self.add(Value::Real(value));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.add(Value::Bytes(bytes.to_vec()));
    }
}

pub fn answer(reply: &impl Shaped) -> Answer {
    let mut tree = Tree::default();
    reply.walk(&mut tree);
    match tree.root.unwrap_or(Value::Nil) {
        Value::Map(members) => {
            let parts = members.into_iter().map(|(_, member)| tabulate(member, tree.columns));
            Answer::Parts(tree.parts.iter().copied().zip(parts).collect())
        }
        root => tabulate(root, tree.columns),
    }
}

/// A list of records as a table, and anything else as it is.
fn tabulate(value: Value, columns: &'static [&'static str]) -> Answer {
    let cells = |row| match row {
        Value::Map(fields) => fields.into_iter().map(|(_, cell)| cell).collect(),
        _ => vec![Value::Nil; columns.len()],
    };
    match value {
        Value::Array(rows) if !columns.is_empty() => {
            Answer::Table { columns, cells: rows.into_iter().flat_map(cells).collect() }
        }
        value => value.into(),
    }
}
