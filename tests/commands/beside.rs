//! What a comparison with Redis cannot show of the other types: chance, the clock, limits and typed requests.

use std::collections::{BTreeMap, BTreeSet};

use zedline::protocol::{NewStreamEntry, Pair, Request, StreamId, Write};

use crate::harness::{START_MS, Wire, World, on_both_protocols, words_of};

fn numbers(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect::<Vec<_>>().join(" ")
}

#[test]
fn popping_at_random_takes_each_member_once_and_replays() {
    for size in [1, 40, 3000] {
        on_both_protocols(|world, wire| {
            let (client, mut popped) = (world.connect(wire), BTreeSet::new());
            world.run(client, &format!("SADD k {}", numbers(size, |n| format!("m{n}"))));
            for take in ["", " 1", " 7", " 300"].into_iter().cycle() {
                let reply = world.call(client, &words_of(&format!("SPOP k{take}")));
                let members = if take.is_empty() { vec![reply] } else { reply.items };
                members.into_iter().for_each(|member| assert!(popped.insert(member.text)));
                world.assert_replays();
                if popped.len() == size {
                    break;
                }
            }
            world.check(client, "EXISTS k; SPOP k; SPOP k 3 => 0; nil; []");
        });
    }
}

#[test]
fn a_long_listing_goes_in_slices_and_shows_the_moment_when_it_began() {
    const LEN: usize = 30_000;
    let item = |n: usize| if n.is_multiple_of(3) { n.to_string() } else { format!("an-item-named-{n}") };
    let (items, pairs) = (numbers(LEN, item), numbers(LEN, |n| format!("{} {}", item(n), item(n + 1))));
    on_both_protocols(|world, wire| {
        let (reader, writer) = (world.connect(wire), world.connect(Wire::Resp3));
        world.run(writer, &format!("SADD s {items}; RPUSH l {items}; HSET h {pairs}"));
        for (read, change) in [
            ("SMEMBERS s", "SPOP s 100"),
            ("LRANGE l 7 -9", "LPOP l 100"),
            ("HGETALL h", "HDEL h 0 3 6"),
            ("HKEYS h", "HSET h new field"),
            ("HVALS h", "DEL h"),
        ] {
            // A transaction's replies are written whole.
            world.send(reader, &format!("MULTI; {read}; EXEC"));
            let whole = world.receive(reader).pop().unwrap().items.pop().unwrap();
            assert!(world.call(reader, &words_of(read)) == whole, "{read}");
            world.send(reader, read);
            let first_slice = world.unsent_bytes(reader);
            world.run(writer, change);
            assert!(first_slice < world.unsent_bytes(reader), "{read}");
            assert!(world.receive(reader) == [whole], "{read}");
        }
        for read in ["SMEMBERS l", "HGETALL s", "LRANGE s 0 -1"] {
            assert!(world.run(reader, read).contains("WRONGTYPE"), "{read}");
        }
    });
}

#[test]
fn plain_sets_of_every_form_combine_as_sets_do() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    let names: [fn(usize) -> String; 3] =
        [|n| (n as i64 * 70_000 - 300).to_string(), |n| format!("m{n}"), |n| format!("m{n:0200}")];
    let sizes = [[3, 9, 4], [40, 100, 20], [120, 128, 2], [400, 500, 300], [5000, 700, 20]];
    for (name, sizes) in names.into_iter().flat_map(|name| sizes.map(|sizes| (name, sizes))) {
        let sets = [0, 1, 2].map(|key| (0..sizes[key]).map(|n| name(n * (key + 1))).collect::<BTreeSet<_>>());
        for (key, set) in sets.iter().enumerate() {
            world.run(client, &format!("DEL k{key}; SADD k{key} {}", Vec::from_iter(set.clone()).join(" ")));
        }
        for keys in [&[0][..], &[0, 1], &[1, 0], &[0, 1, 2], &[0, 2, 2, 2]] {
            let fold = |combine: fn(&BTreeSet<String>, &BTreeSet<String>) -> BTreeSet<String>| {
                keys[1..].iter().fold(sets[keys[0]].clone(), |result, &key| combine(&result, &sets[key]))
            };
            let keys = numbers(keys.len(), |nth| format!("k{}", keys[nth]));
            let results = [
                ("SUNION", fold(|a, b| a | b)),
                ("SINTER", fold(|a, b| a & b)),
                ("SDIFF", fold(|a, b| a - b)),
            ];
            for (command, expected) in results {
                world.check(client, &format!("{command}STORE out {keys} => {}", expected.len()));
                // Intersecting with the stored result looks each member up in it.
                for read in [format!("{command} {keys}"), "SINTER out out".to_owned()] {
                    let mut found: Vec<_> =
                        world.call(client, &words_of(&read)).items.into_iter().map(|it| it.text).collect();
                    found.sort();
                    assert!(found.iter().eq(expected.iter().map(String::as_bytes)), "{read} of {sizes:?}");
                }
            }
        }
    }
}

#[test]
fn samples_reach_every_item_and_repeat_only_when_asked() {
    for size in [30, 600] {
        let mut world = World::default();
        let client = world.connect(Wire::Resp3);
        world.run(client, &format!("SADD s {}", numbers(size, |n| n.to_string())));
        world.run(client, &format!("HSET h {}", numbers(size, |n| format!("{n} v"))));
        for command in ["SRANDMEMBER s", "HRANDFIELD h"] {
            let mut sample = |count: i64| world.call(client, &words_of(&format!("{command} {count}"))).items;
            for count in [1, 5, size / 2, size, size + 1] {
                assert_eq!(sample(count as i64).into_iter().collect::<BTreeSet<_>>().len(), count.min(size));
            }
            let mut times = BTreeMap::<_, usize>::new();
            sample(-200 * size as i64).into_iter().for_each(|item| *times.entry(item).or_default() += 1);
            assert!(
                times.len() == size && times.values().all(|times| (60..500).contains(times)),
                "{command}"
            );
        }
    }
}

#[test]
fn ids_from_the_clock_rise_even_when_it_is_set_back() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(client, &format!("XADD k * f v; XADD k * f v => {START_MS}-0; {START_MS}-1"));
        world.now_ms -= 1000;
        world.check(client, &format!("XTRIM k MAXLEN 0; TYPE k; XADD k * f v => 2; stream; {START_MS}-2"));
    });
}

#[test]
fn gradual_trimming_is_exact_up_to_its_limit() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        (1..=10).for_each(|id| _ = world.run(client, &format!("XADD k {id} f v")));
        world.check(
            client,
            "XTRIM k MAXLEN ~ 2 LIMIT 3; XTRIM k MINID ~ 6; XADD k MAXLEN ~ 2 11 f v => 3; 2; 11-0",
        );
        world.check(client, "XRANGE k - + => [[10-0 [f v]] [11-0 [f v]]]");
    });
}

#[test]
fn a_typed_id_is_never_ignored_and_an_empty_stream_can_be_made() {
    let mut world = World::default();
    let (client, id) = (world.connect(Wire::Sbe), StreamId { ms: 7, sequence: 1 });
    let fields = &[Pair { name: b"f", value: b"v" }];
    let entry = NewStreamEntry { key: b"k", fields, id, ..NewStreamEntry::default() };
    world.send_request(client, &Request::Write(Write::AddToStream(entry)));
    assert_eq!(world.read(client), "ERR a part of an id is given that its choice would ignore");
    world.send_request(client, &Request::Write(Write::SetLastId { key: b"k", id, create: true }));
    assert_eq!(world.read(client), "OK");
    world.check(client, "XLEN k; XADD k 7-* f v => 0; 7-2");
    world.assert_replays();
}

#[test]
fn no_string_grows_past_the_limit() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        for command in [
            "SETRANGE k 67108864 x",
            "SETRANGE k 9223372036854775807 x",
            "BITFIELD k SET u8 0 1 SET u8 #67108864 1",
        ] {
            world.check(
                client,
                &format!("{command}; EXISTS k => ERR member or value exceeds the limit of 64 MiB; 0"),
            );
        }
    });
}

#[test]
fn decimal_sums_are_those_that_people_expect() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(client, "INCRBYFLOAT k 0.1; INCRBYFLOAT k 0.2; GET k => 0.1; 0.3; 0.3");
        world.check(client, "HSET h f 5000; HINCRBYFLOAT h f 0.1; HGET h f => 1; 5000.1; 5000.1");
    });
}

#[test]
fn a_range_with_xx_tells_a_missing_key_from_an_empty_range() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.run(client, "ZADD k 0 a");
        for range in ["ZRANGE # 5 9", "ZREVRANGE # 5 9", "ZRANGEBYSCORE # 5 9", "ZREVRANGEBYLEX # + (a"] {
            let [present, missing] = ["k", "none"].map(|key| range.replace('#', key));
            world.check(client, &format!("{present} XX; {missing} XX; {missing} => []; nil; []"));
        }
        world.check(client, "ZRANGE k 0 -1 XX WITHSCORES => [[a 0]]");
    });
}
