use zedline::protocol::{Error, ErrorCode};

use crate::harness::{Generator, Wire, World, encode_resp, encode_sbe, may_wait_past, on_both_protocols};

#[test]
fn a_transaction_is_one_record_and_what_changes_nothing_is_none() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        let commands = (0..100).map(|number| format!("ZADD k {number} m{number}"));
        ["MULTI".to_owned()].into_iter().chain(commands).for_each(|command| _ = world.run(client, &command));
        assert_eq!(world.record_count(), 0);
        world.run(client, "EXEC");
        world.run(client, "ZADD k 1 m1; ZREM k none; ZRANGE k 0 -1; INCR k; DEL none; MULTI; ZCARD k; EXEC");
        assert_eq!(world.record_count(), 1);
    });
}

#[test]
fn no_reply_shows_a_write_before_it_is_committed() {
    on_both_protocols(|world, wire| {
        let [writer, reader, waiter, watcher] = [wire; 4].map(|wire| world.connect(wire));
        world.check(watcher, "ZL.WATCH k DESC 1 => OK; >[zl.watch k 1 []]");
        world.send(waiter, "BZPOPMIN k 0");
        world.commits_at_once = false;
        world.send(reader, "ZCARD k");
        world.send(writer, "ZADD k 1 a 2 b");
        world.send(reader, "ZCARD k");
        world.send(writer, "ZADD k 0 c");
        let replies = |world: &mut World| [writer, reader, waiter, watcher].map(|client| world.read(client));
        assert_eq!(replies(world), ["", "0", "", ""]);
        world.service.handle_committed(1);
        assert_eq!(replies(world), ["2", "1", "[k a 1]", ">[zl.watch k 2 [[b 2]]]"]);
        world.service.handle_committed(2);
        assert_eq!(replies(world), ["1", "", "", ""]);
    });
}

#[test]
fn without_room_in_the_log_writes_are_refused_and_reads_go_on() {
    on_both_protocols(|world, wire| {
        let [client, queuer, waiter] = [wire; 3].map(|wire| world.connect(wire));
        world.check(client, "ZADD k 1 a; SET brief 1 PX 5 => 1; OK");
        world.check(queuer, "MULTI; DEL k => OK; QUEUED");
        world.send(waiter, "BZPOPMIN none 0.01");
        world.log.lock().refusal = Some(Error::new(ErrorCode::Storage, "full"));
        world.advance(50);
        world.check(client, "DEL k; ZCARD k; GET brief => MISCONF full; 1; nil");
        world.check(queuer, "EXEC => EXECABORT Transaction discarded because of: MISCONF full");
        assert_eq!(world.record_count(), 1);
        world.log.lock().refusal = None;
        world.advance(200);
        world.check(client, "DBSIZE; DEL k => 1; 1");
        assert_eq!(world.read(waiter), "nil");
    });
}

#[test]
fn the_log_of_busy_clients_replays_to_the_same_data() {
    for (seed, members) in [(1, 6), (2, 6), (3, 300)] {
        let (mut world, mut generator) = (World::default(), Generator::new(seed, members));
        let clients = [Wire::Resp2, Wire::Resp3, Wire::Sbe].map(|wire| (wire, world.connect(wire)));
        for round in 0..2000 {
            let (wire, client) = generator.random.choice(clients).unwrap();
            let mut commands = generator.step();
            commands.push(generator.expand("PEXPIRE key 1|20|90"));
            commands.retain(|words| !may_wait_past(words, 200));
            let encode = |words| {
                if wire == Wire::Sbe { encode_sbe(words).unwrap_or_default() } else { encode_resp(words) }
            };
            world
                .send_bytes(client, &commands.iter().map(Vec::as_slice).flat_map(encode).collect::<Vec<_>>());
            world.receive(client);
            // Keys often expire with no tick to delete them, and the clock may be set back.
            world.now_ms += generator.random.i64(-1..5);
            if round % 16 == 0 {
                world.advance(3);
            }
            if round % 400 == 399 {
                world.assert_replays();
            }
        }
        assert!(world.record_count() > 500);
    }
}
