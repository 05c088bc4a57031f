//! Lists, plain sets, streams and writes within strings, against models.

mod bounds;
mod model;

use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Bytes, Data, Model, Shape, World, entry_of};
use parking_lot::Mutex;

use super::{Digest, Keyspace, Piece};

/// How many different texts there are, and how long one may be.
const SHAPES: [(usize, usize); 6] = [(4, 5), (900, 0), (100, 20), (5000, 20), (2000, 400), (300, 70_000)];

/// Runs `test` on a world of each shape after it has grown, hovered, shrunk and grown again.
fn in_each_phase(seed: u64, mut test: impl FnMut(&mut World, Shape)) {
    for (texts, longest) in SHAPES {
        let mut world = World::new(seed);
        for removal_percent in [0, 30, 80, 10] {
            let shape = Shape { texts, longest, removal_percent };
            (0..if longest > 1000 { 300 } else { 3500 }).for_each(|_| world.change(shape));
            world.check();
            test(&mut world, Shape { removal_percent: 40, ..shape });
        }
    }
}

fn change_much(world: &mut World, shape: Shape, changes: usize) {
    for _ in 0..changes {
        if world.random.u8(..200) == 0 { world.change_whole_key() } else { world.change(shape) }
    }
}

#[test]
fn undoing_restores_every_value() {
    in_each_phase(1, |world, shape| {
        for changes in [1, 3, 10, 100, 400] {
            let (before, savepoint) = (world.data.clone(), world.keyspace.savepoint());
            change_much(world, shape, changes);
            world.check();
            world.keyspace.roll_back(savepoint);
            world.data = before;
            world.check();
        }
    });
}

#[test]
fn a_digest_depends_on_the_data_alone() {
    in_each_phase(2, |world, shape| {
        let mut rebuilt = Keyspace::default();
        world.data.iter().for_each(|(key, model)| rebuilt.put(key, model.build(), None, 0));
        assert_eq!(world.keyspace.digest(), rebuilt.digest());
        for _ in 0..5 {
            let (data, digest) = (world.data.clone(), world.keyspace.digest());
            world.change(shape);
            assert_eq!(world.keyspace.digest() == digest, world.data == data);
        }
    });
}

#[test]
fn an_observer_sees_each_change() {
    let (mut world, shape) = (World::new(3), Shape { texts: 30, longest: 5, removal_percent: 45 });
    [b"list", b"set ", b"log ", b"text"]
        .iter()
        .for_each(|&key| world.keyspace.observe(key, crate::engine::Interest::Immediate));
    for _ in 0..3000 {
        let before = world.data.clone();
        world.change(shape);
        let changes = world.keyspace.take_changes();
        for key in before.keys().chain(world.data.keys()) {
            assert!(before.get(key) == world.data.get(key) || changes.keys().any(|seen| seen == key));
        }
        world.keyspace.recycle_changes(changes);
    }
}

/// What a capture has sent, by serial number.
#[derive(Default)]
struct Captured {
    values: BTreeMap<u64, (Bytes, Model)>,
}

impl Captured {
    fn add(&mut self, piece: Piece<'_>) {
        let mut announce = |serial, key: &[u8], model| _ = self.values.insert(serial, (key.to_vec(), model));
        match piece {
            Piece::String { key, value, .. } => announce(0, key, Model::String(value.to_vec())),
            Piece::List { key, serial, .. } => announce(serial, key, Model::List(Default::default())),
            Piece::Set { key, serial, .. } => announce(serial, key, Model::Set(Default::default())),
            Piece::Stream { key, serial, last_id, .. } => {
                announce(serial, key, Model::Stream(BTreeMap::new(), last_id))
            }
            Piece::Elements { serial, .. }
            | Piece::Members { serial, .. }
            | Piece::StreamEntries { serial, .. } => {
                match (&mut self.values.get_mut(&serial).unwrap().1, piece) {
                    (Model::List(list), Piece::Elements { elements, .. }) => {
                        list.extend(elements.map(|it| it.to_vec()))
                    }
                    (Model::Set(set), Piece::Members { mut members, .. }) => {
                        assert!(members.all(|member| set.insert(member.to_vec())))
                    }
                    (Model::Stream(stream, _), Piece::StreamEntries { entries, .. }) => {
                        stream.extend(entries.map(entry_of))
                    }
                    _ => panic!("a part is of another type than its value"),
                }
            }
            _ => unreachable!("the model has no such type"),
        }
    }
}

#[test]
fn a_capture_shows_its_first_moment() {
    in_each_phase(4, |world, shape| {
        let (before, captured) = (world.data.clone(), Arc::new(Mutex::new(Captured::default())));
        let sink = Arc::clone(&captured);
        world.keyspace.captures().begin(Arc::new(move |piece| sink.lock().add(piece)));
        change_under_capture(world, shape);
        assert!(std::mem::take(&mut captured.lock().values).into_values().collect::<Data>() == before);

        let (expected, digest) = (world.keyspace.digest(), Arc::new(Mutex::new(Digest::default())));
        let sink = Arc::clone(&digest);
        world.keyspace.captures().begin(Arc::new(move |piece| sink.lock().add(piece)));
        change_under_capture(world, shape);
        assert_eq!(digest.lock().value(), expected);
    });
}

/// Some of the changes are undone.
fn change_under_capture(world: &mut World, shape: Shape) {
    let (before, savepoint) = (world.data.clone(), world.keyspace.savepoint());
    change_much(world, shape, 30);
    world.keyspace.roll_back(savepoint);
    world.data = before;
    while world.keyspace.captures().advance(500) {
        change_much(world, shape, 5);
    }
    world.check();
}
