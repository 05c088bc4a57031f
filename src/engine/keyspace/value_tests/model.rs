//! Random changes to a keyspace and to the standard collections that it should equal.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use crate::engine::keyspace::{Keyspace, List, Set, Stored, Stream, StreamEntry};
use crate::protocol::{End, Order, Pair, StreamId};

pub type Bytes = Vec<u8>;
pub type Data = BTreeMap<Bytes, Model>;

#[derive(Clone, PartialEq)]
pub enum Model {
    List(VecDeque<Bytes>),
    Set(BTreeSet<Bytes>),
    Stream(BTreeMap<StreamId, Vec<[Bytes; 2]>>, StreamId),
    String(Bytes),
}

/// What the changes are like.
#[derive(Clone, Copy)]
pub struct Shape {
    /// How many different texts there are, and how long one may be.
    pub texts: usize,
    pub longest: usize,
    pub removal_percent: u8,
}

pub struct World {
    pub keyspace: Keyspace,
    pub data: Data,
    pub random: Rng,
}

pub fn entry_of(entry: StreamEntry<'_>) -> (StreamId, Vec<[Bytes; 2]>) {
    (entry.id, entry.fields().map(|field| [field.name.to_vec(), field.value.to_vec()]).collect())
}

impl Model {
    pub fn of(value: &Stored) -> Self {
        match value {
            Stored::List(list) => Self::List(list.iter().map(|it| it.to_vec()).collect()),
            Stored::Set(set) => Self::Set(set.iter().map(|it| it.to_vec()).collect()),
            Stored::Stream(stream) => Self::Stream(stream.iter().map(entry_of).collect(), stream.last_id()),
            Stored::String(bytes) => Self::String(bytes.to_vec()),
            _ => unreachable!("the model has no such type"),
        }
    }

    /// The same value, stored as if nothing had ever been removed.
    pub fn build(&self) -> Stored {
        match self {
            Self::List(elements) => {
                let mut list = List::default();
                elements.iter().for_each(|element| list.push(End::Highest, element));
                Stored::List(list)
            }
            Self::Set(members) => {
                let mut set = Set::default();
                members.iter().for_each(|member| _ = set.insert(member));
                Stored::Set(set)
            }
            Self::Stream(entries, last_id) => {
                let mut stream = Stream::default();
                entries.iter().for_each(|(&id, fields)| stream.insert(id, &pairs(fields)));
                Stored::Stream(Box::new(stream.with_last_id(*last_id)))
            }
            Self::String(bytes) => Stored::String(bytes[..].into()),
        }
    }

    fn is_gone(&self) -> bool {
        matches!(self, Self::List(list) if list.is_empty())
            || matches!(self, Self::Set(set) if set.is_empty())
    }
}

fn pairs(fields: &[[Bytes; 2]]) -> Vec<Pair<'_>> {
    fields.iter().map(|[name, value]| Pair { name, value }).collect()
}

/// With a `longest` of 0 only integers, of every width. Otherwise also text that only looks like one, and
/// lengths on both sides of each bound.
fn text(random: &mut Rng, shape: Shape) -> Bytes {
    let number = random.usize(..shape.texts);
    let mut own = Rng::with_seed(number as u64);
    match own.u8(..if shape.longest == 0 { 2 } else { 8 }) {
        0 => number.to_string().into(),
        1 => (own.i64(..) >> own.u8(..64)).to_string().into(),
        2 => format!("0{number}").into(),
        3 => vec![own.u8(..); own.usize(..=shape.longest)],
        4 => vec![b'x'; [0, 166, 167, 168, 65_534, 65_535][own.usize(..6)].min(shape.longest)],
        _ => format!("text {number}").into(),
    }
}

fn order(random: &mut Rng) -> Order {
    if random.bool() { Order::Ascending } else { Order::Descending }
}

fn directed<T>(items: impl Iterator<Item = T>, order: Order) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    if order == Order::Descending {
        items.reverse();
    }
    items
}

/// Mostly a few, and now and then up to all.
fn count(random: &mut Rng, len: usize) -> usize {
    let most = if random.u8(..) < 6 { len } else { len.min(3) };
    random.usize(..=most)
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self { keyspace: Keyspace::default(), data: Data::new(), random: Rng::with_seed(seed) }
    }

    #[track_caller]
    pub fn check(&self) {
        let stored = self.keyspace.iter(0).map(|record| (record.key().to_vec(), Model::of(record.value())));
        assert!(stored.collect::<Data>() == self.data);
    }

    /// Makes one change to one key, and reads a little.
    pub fn change(&mut self, shape: Shape) {
        let (key, empty) = match self.random.u8(..16) {
            0..7 => (b"list", Model::List(VecDeque::new())),
            7..11 => (b"set ", Model::Set(BTreeSet::new())),
            11..15 => (b"log ", Model::Stream(BTreeMap::new(), StreamId::MIN)),
            _ => (b"text", Model::String(Bytes::new())),
        };
        let is_new = !self.data.contains_key(&key[..]);
        let (keyspace, random) = (&mut self.keyspace, &mut self.random);
        let removes = !is_new && random.u8(..100) < shape.removal_percent;
        match self.data.entry(key.to_vec()).or_insert(empty) {
            Model::List(model) => change_list(keyspace, model, random, shape, removes),
            Model::Set(model) => change_set(keyspace, model, random, shape, removes),
            Model::Stream(model, last_id) => {
                change_stream(keyspace, (model, last_id), random, shape, removes)
            }
            Model::String(model) => {
                let (offset, bytes) = (random.usize(..model.len().min(500) + 20), text(random, shape));
                model.resize(model.len().max(offset + bytes.len()), 0);
                model[offset..][..bytes.len()].copy_from_slice(&bytes);
                assert_eq!(keyspace.write_string_at(key, 0, offset, &bytes).unwrap(), model.len());
            }
        }
        self.data.retain(|_, model| !model.is_gone());
    }

    /// Deletes a key, or replaces it with a copy of itself.
    pub fn change_whole_key(&mut self) {
        let Some(key) = self.random.choice(self.data.keys()).cloned() else { return };
        let id = self.keyspace.open(&key, 0).unwrap();
        if self.random.u8(..4) == 0 {
            self.keyspace.delete(id);
            self.data.remove(&key);
        } else {
            let copy = self.keyspace.record(id).value().clone();
            self.keyspace.put_built(&key, copy, None, 0);
        }
    }
}

fn change_list(
    keyspace: &mut Keyspace,
    model: &mut VecDeque<Bytes>,
    random: &mut Rng,
    shape: Shape,
    removes: bool,
) {
    let (element, len, order) = (text(random, shape), model.len(), order(random));
    let edited = keyspace.edit::<List, _>(b"list", 0, |list| {
        let (start, count) = (random.usize(..=len), count(random, len));
        let range = start..len.min(start + 30 * count);
        let expected = directed(model.range(range.clone()).cloned(), order);
        assert!(list.range(range.clone(), order).map(|it| it.to_vec()).eq(expected));
        let equal = directed(range.clone().filter(|&index| model[index] == element), order);
        assert!(list.positions(&element, range, order).eq(equal));
        assert_eq!(list.get(start).as_deref(), model.get(start).map(|it| &it[..]));
        match (removes, random.u8(..8)) {
            (true, 0..6) => {
                let start = [0, len - count, start.min(len - count)][random.usize(..3)];
                list.remove_range(start..start + count);
                model.drain(start..start + count);
            }
            (true, _) => {
                let limit = [1, 2, 20, usize::MAX][random.usize(..4)];
                let mut equal = directed((0..len).filter(|&index| model[index] == element), order);
                equal.truncate(limit);
                assert_eq!(list.remove_equal(&element, order, limit), equal.len());
                equal.sort_unstable();
                equal.into_iter().rev().for_each(|index| _ = model.remove(index));
            }
            (false, 0) if start < len => {
                list.set(start, &element);
                model[start] = element.clone();
            }
            (false, 0 | 1) => {
                list.insert(start, &element);
                model.insert(start, element.clone());
            }
            (false, _) if random.bool() => {
                list.push(End::Lowest, &element);
                model.push_front(element.clone());
            }
            (false, _) => {
                list.push(End::Highest, &element);
                model.push_back(element.clone());
            }
        }
        Ok(list.len())
    });
    assert_eq!(edited.unwrap(), model.len());
}

fn change_set(
    keyspace: &mut Keyspace,
    model: &mut BTreeSet<Bytes>,
    random: &mut Rng,
    shape: Shape,
    removes: bool,
) {
    let edited = keyspace.edit::<Set, _>(b"set ", 0, |set| {
        let member = if removes && random.bool() { set.random(random).to_vec() } else { text(random, shape) };
        assert_eq!(set.contains(&member), model.contains(&member));
        match removes {
            true => assert_eq!(set.remove(&member), model.remove(&member)),
            false => assert_eq!(set.insert(&member), model.insert(member)),
        }
        Ok(set.len())
    });
    assert_eq!(edited.unwrap(), model.len());
}

fn change_stream(
    keyspace: &mut Keyspace,
    (model, last_id): (&mut BTreeMap<StreamId, Vec<[Bytes; 2]>>, &mut StreamId),
    random: &mut Rng,
    shape: Shape,
    removes: bool,
) {
    let edited = keyspace.edit::<Stream, _>(b"log ", 0, |stream| {
        let index = random.usize(..=model.len());
        let near = model.keys().nth(index).copied().unwrap_or(*last_id);
        let id = StreamId { sequence: near.sequence ^ u64::from(random.u8(..4) == 0), ..near };
        let ids = id..=model.keys().nth(index + random.usize(1..9)).copied().unwrap_or(StreamId::MAX).max(id);
        let order = order(random);
        let expected = directed(model.range(ids.clone()).map(|(&id, fields)| (id, fields.clone())), order);
        assert!(stream.range(ids, order).map(entry_of).eq(expected));
        assert_eq!(stream.count_below(id), model.range(..id).count());
        if removes && random.bool() {
            assert_eq!(stream.remove(id), model.remove(&id).is_some());
        } else if removes {
            let count = count(random, model.len());
            stream.remove_first(count);
            (0..count).for_each(|_| _ = model.pop_first());
        } else {
            *last_id = match random.u8(..4) {
                0 => StreamId { ms: last_id.ms + 1 + (random.u64(..) >> random.u8(20..64)), sequence: 0 },
                1 => StreamId { ms: last_id.ms + 1, sequence: random.u64(..) >> random.u8(..64) },
                _ => last_id.next().unwrap(),
            };
            let name =
                |random: &mut Rng| if random.u8(..8) == 0 { text(random, shape) } else { b"name".to_vec() };
            let fields: Vec<_> = (0..random.u8(1..4)).map(|_| [name(random), text(random, shape)]).collect();
            if random.u8(..50) == 0 {
                stream.set_last_id(*last_id);
            } else {
                stream.append(*last_id, &pairs(&fields));
                model.insert(*last_id, fields);
            }
        }
        Ok((stream.len(), stream.last_id()))
    });
    assert_eq!(edited.unwrap(), (model.len(), *last_id));
}
