//! A consumer that follows the manual's rules in the plainest way, and the sets that it should end up with.

use std::collections::HashMap;

use zedline::protocol::{Order, Score, SetKind};

use crate::harness::{Client, Tree, World};

pub type Row = (Vec<u8>, Score, f64);
/// Each member's arrival, score and value.
type Members = HashMap<Vec<u8>, (i64, Score, f64)>;

/// A key's kind, and its rows in ascending order.
#[derive(Debug, Default, PartialEq)]
pub struct Stored(SetKind, Vec<Row>);

impl Stored {
    pub fn read(world: &World, key: &str) -> Self {
        let set =
            world.service.keyspace().get(key.as_bytes(), i64::MIN).and_then(|it| it.value().sorted_set());
        set.map_or(Self::default(), |set| {
            let rows =
                set.iter().rows().map(|row| (row.member.to_vec(), row.columns.score, row.columns.value));
            Self(set.kind(), rows.collect())
        })
    }
}

#[derive(Clone, Default)]
pub struct Consumer {
    sets: HashMap<Vec<u8>, Members>,
    pub position: String,
    pub resets: usize,
    pub changes: i64,
}

impl Consumer {
    /// Returns whether the push is a position.
    pub fn apply(&mut self, push: &Tree) -> bool {
        match (&push.items[0].text[..], &push.items[1..]) {
            (b"zl.reset", [key]) => {
                self.sets.insert(key.text.clone(), HashMap::new());
                self.resets += 1;
            }
            (b"zl.changes", [key, changes]) => changes.items.iter().for_each(|it| self.change(&key.text, it)),
            (b"zl.position", [position]) => self.position = position.to_string(),
            _ => panic!("{push} is not of a feed"),
        }
        push.items[0].text == b"zl.position"
    }

    /// Applies all the pushes that the service has for a client, and returns its other replies.
    pub fn drain(&mut self, world: &mut World, client: Client) -> Vec<Tree> {
        let (pushes, replies): (Vec<_>, _) =
            world.receive(client).into_iter().partition(|it| it.marker == b'>');
        pushes.iter().for_each(|push| _ = self.apply(push));
        replies
    }

    pub fn has(&self, key: &str, Stored(kind, rows): &Stored) -> bool {
        let set = &self.sets[key.as_bytes()];
        let arrivals = rows.iter().map(|(member, score, value)| {
            let &(arrival, ..) = set.get(member).filter(|it| (it.1, it.2) == (*score, *value))?;
            Some((score, kind.fifo().map(|order| if order == Order::Ascending { arrival } else { -arrival })))
        });
        set.len() == rows.len() && arrivals.collect::<Option<Vec<_>>>().is_some_and(|it| it.is_sorted())
    }

    #[track_caller]
    pub fn assert_current(&self, world: &World, key: &str) {
        assert!(self.has(key, &Stored::read(world, key)), "the copy of {key} differs");
    }

    fn change(&mut self, key: &[u8], change: &Tree) {
        let [member, score, value] = &change.items[..] else { panic!("{change} is not a change") };
        let set = self.sets.get_mut(key).expect("a reset comes first");
        let old = set.remove(&member.text);
        self.changes += 1;
        if score.is_null {
            return assert!(old.is_some() && value.is_null, "{change} removes nothing");
        }
        let score = match score.marker {
            b':' => Score::integer(score.to_string().parse().unwrap()),
            _ => Score::new(score.number().unwrap()).unwrap(),
        };
        let arrival = old.filter(|old| old.1 == score).map_or(self.changes, |old| old.0);
        set.insert(member.text.clone(), (arrival, score, value.number().unwrap()));
    }
}
