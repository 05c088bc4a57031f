use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::*;

type List = Vec<(Vec<u8>, Vec<u8>)>;

fn list_of(fields: Fields<'_>) -> List {
    fields.map(|field| (field.name.to_vec(), field.value.to_vec())).collect()
}

/// Integers of every width, text that only looks like one, and now and then something long.
fn name(number: usize) -> Vec<u8> {
    match number % 50 {
        0 => format!("{}{number}", "n".repeat(number % 7 * 300)),
        1..10 => format!("0{number}"),
        10..20 => (number as i64).wrapping_mul(-0x0123_4567_89AB_CDEF >> (number % 60)).to_string(),
        20..30 => (number * 256).to_string(),
        _ => format!("f{number}"),
    }
    .into()
}

fn value(random: &mut Rng, longest: usize) -> Vec<u8> {
    match random.u8(..8) {
        0..3 => (random.i64(..) >> random.u8(..64)).to_string().into(),
        3 => vec![random.u8(..); random.usize(..=longest)],
        _ => vec![random.u8(..); random.usize(..=longest.min(20))],
    }
}

/// Makes one random change to both, and returns what undoes it: a name, and its old position and value.
fn change(
    (hash, list): (&mut Hash, &mut List),
    random: &mut Rng,
    (names, longest_value, removal_percent): (usize, usize, u8),
) -> (Vec<u8>, Option<(usize, Vec<u8>)>) {
    let (name, value) = (name(random.usize(..names)), value(random, longest_value));
    let place = list.iter().position(|field| field.0 == name);
    assert_eq!(hash.get(&name).as_deref(), place.map(|place| &list[place].1[..]));
    let old = place.map(|place| (hash.position(&name).unwrap(), list[place].1.clone()));
    if random.u8(..100) < removal_percent {
        assert_eq!(hash.remove(&name), place.map(|place| list.remove(place)).is_some());
    } else {
        assert_eq!(hash.insert(Pair { name: &name, value: &value }), place.is_none());
        match place {
            Some(place) => list[place].1 = value,
            None => list.push((name.clone(), value)),
        }
    }
    (name, old)
}

const SHAPES: [(usize, usize); 7] =
    [(14, 6), (5, 300), (5, 9000), (100, 20), (400, 600), (400, 6000), (1200, 20)];

#[test]
fn behaves_as_a_list_while_growing_and_shrinking() {
    let mut random = Rng::with_seed(1);
    for (names, longest_value) in SHAPES {
        let (mut hash, mut list) = (Hash::default(), List::new());
        for removal_percent in [5, 50, 97, 20] {
            for step in 0..300 + 2 * names {
                change((&mut hash, &mut list), &mut random, (names, longest_value, removal_percent));
                assert!(list.is_empty() || hash.get(&hash.random(&mut random).name).is_some());
                assert!(step % 64 != 0 || list_of(hash.iter()) == list);
            }
            assert!(list_of(hash.clone().iter()) == list);
        }
    }
}

#[test]
fn a_random_pick_is_as_likely_in_a_block_of_few_fields_as_in_a_full_one() {
    let (mut hash, mut random) = (Hash::default(), Rng::with_seed(5));
    for number in 0..400 {
        let value = vec![b'x'; if number < 200 { 600 } else { 1 }];
        hash.insert(Pair { name: number.to_string().as_bytes(), value: &value });
    }
    let mut picks = [0; 400];
    for _ in 0..100 * picks.len() {
        picks[str::from_utf8(&hash.random(&mut random).name).unwrap().parse::<usize>().unwrap()] += 1;
    }
    assert!(picks.iter().all(|count| (50..160).contains(count)), "{picks:?}");
}

#[test]
fn undoing_changes_restores_the_order_also_after_outgrowing_it() {
    let mut random = Rng::with_seed(2);
    for (names, longest_value) in SHAPES {
        let (mut hash, mut list) = (Hash::default(), List::new());
        for _ in 0..700 {
            change((&mut hash, &mut list), &mut random, (names.min(MAX_ORDERED_FIELDS), longest_value, 5));
        }
        let before = list.clone();
        let changes = [10; 1500].into_iter().chain([95; 1500]).map(|removal_percent| {
            change((&mut hash, &mut list), &mut random, (names, longest_value, removal_percent))
        });
        for (name, old) in changes.collect::<Vec<_>>().into_iter().rev() {
            match old {
                None => _ = hash.remove(&name),
                Some((_, value)) if hash.get(&name).is_some() => {
                    _ = hash.insert(Pair { name: &name, value: &value })
                }
                Some((position, value)) => hash.insert_at(position, Pair { name: &name, value: &value }),
            }
        }
        assert!(list_of(hash.iter()) == before);
    }
}

#[test]
fn a_capture_shows_its_first_moment_in_small_parts() {
    let mut random = Rng::with_seed(3);
    for (names, longest_value) in SHAPES {
        let (mut hash, mut list) = (Hash::default(), List::new());
        for removal_percent in [10, 50, 100] {
            for _ in 0..2 * names {
                change((&mut hash, &mut list), &mut random, (names, longest_value, 5));
            }
            let (mut before, parts) = (list.clone(), Arc::new(Mutex::new(Vec::new())));
            let sink = Arc::clone(&parts);
            hash.begin_capture(move |rank, fields| sink.lock().push((rank, list_of(fields))));
            assert!(names < 400 || parts.lock().is_empty());
            while hash.is_capturing() {
                for _ in 0..random.usize(..20) {
                    let sent = parts.lock().len();
                    change((&mut hash, &mut list), &mut random, (names, longest_value, removal_percent));
                    assert!(parts.lock().len() <= sent + 2);
                }
                hash.continue_capture(100);
            }
            parts.lock().sort_by_key(|&(rank, _)| rank);
            let mut captured: List = parts.lock().drain(..).flat_map(|(_, fields)| fields).collect();
            if before.len() > MAX_ORDERED_FIELDS {
                before.sort();
                captured.sort();
            }
            assert!(captured == before && list_of(hash.iter()) == list);
        }
    }
}

#[test]
fn a_short_field_takes_no_more_than_in_a_listpack() {
    // With the bytes that a listpack spends on each.
    let texts =
        [("0", 2), ("127", 2), ("-1", 3), ("4095", 3), ("-32768", 4), ("8388607", 5), ("1800000000", 6)];
    let long = "x".repeat(SHORT_BYTES);
    let texts = [&texts[..], &[("-9223372036854775808", 10), ("", 2), ("ada", 5), (&long, 67)]].concat();
    for (&(name, name_bytes), &(value, value_bytes)) in
        texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b)))
    {
        let mut hash = Hash::default();
        hash.insert(Pair { name: name.as_bytes(), value: value.as_bytes() });
        assert_eq!(list_of(hash.iter()), [(name.into(), value.into())]);
        assert!(hash.allocated_bytes() <= 2 + name_bytes + value_bytes, "{name} {value}");
    }
}

#[test]
fn memory_follows_the_fields_up_and_down() {
    let (mut hash, name) = (Hash::default(), |number: usize| format!("field{number:05}"));
    for number in 0..20_000 {
        hash.insert(Pair { name: name(number).as_bytes(), value: b"1800000000" });
        let most_each = if hash.len() <= MAX_ORDERED_FIELDS { 17 } else { 40 };
        assert!(hash.allocated_bytes() <= 2 + hash.len() * most_each, "{number}");
    }
    let mut numbers: Vec<_> = (0..20_000).collect();
    Rng::with_seed(4).shuffle(&mut numbers);
    for number in numbers {
        assert!(hash.remove(name(number).as_bytes()));
        hash.settle(usize::MAX);
        let most_each = if hash.len() <= 100 { 17 } else { 50 };
        assert!(hash.allocated_bytes() <= 2 + hash.len() * most_each, "{}", hash.len());
    }
}
