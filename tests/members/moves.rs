//! ZMOVE, BZMOVE and ZMOVEMEMBER. The model covers what they do to each kind of set.

use crate::harness::{WRONG_TYPE, Wire, World, on_both_protocols};

#[test]
fn entries_move_in_the_order_that_they_are_chosen() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(
            client,
            "ZADD s 1 a 2 b 3 c 4 d 5 e 6 f 7 g 8 NX; ZADD d 99 a; EXPIRE s 50; EXPIRE d 70 => 8; 1; 1; 1
             ZMOVE s d MIN; ZSCORE d a; TTL s; TTL d => [[a 1]]; 1; 50; 70
             ZMOVE s d BYSCORE (2 4; ZMOVE s d BYSCORE -inf +inf COUNT 1 => [[c 3] [d 4]]; [[b 2]]
             ZMOVE s d MIN COUNT 0; ZMOVE s d BYSCORE 9 1; ZMOVE s s MIN; BZMOVE no no MIN 0 => nil; nil; nil; nil
             ZMOVEMEMBER s new MEMBERS 1 e XX; EXISTS new => nil; 0
             ZMOVEMEMBER s new NX MEMBERS 4 NX z e NX; TTL new => [[NX 8] [e 5]]; -1
             BZMOVE s d MAX 0 COUNT 9; EXISTS s => [[g 7] [f 6]]; 0",
        );
    });
}

#[test]
fn resp2_has_nested_pairs_and_a_null_array() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp2);
    world.send(client, "ZADD s 1.5 a; ZMOVE s d MIN; ZMOVE s d MIN");
    assert_eq!(world.receive_bytes(client), b":1\r\n*1\r\n*2\r\n$1\r\na\r\n$3\r\n1.5\r\n*-1\r\n");
}

#[test]
fn a_move_that_fails_changes_nothing() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.check(client, "ZADD s 1 a; SET text v; ZL.ADD exact INT64 1 b => 1; OK; 1");
    let before = (world.data(), world.record_count());
    let script = format!(
        "ZMOVE s text MIN; ZMOVE text s MAX; ZMOVE no text MIN => {WRONG_TYPE}; {WRONG_TYPE}; nil
         ZMOVEMEMBER s text MEMBERS 1 z; BZMOVE text d MIN 0 => {WRONG_TYPE}; {WRONG_TYPE}
         ZMOVE s exact MIN => WRONGTYPE the sorted set's kind is INT64, not ordinary
         ZMOVE s d LEFT; ZMOVE s d MIN COUNT; ZMOVE s d BYSCORE 1 => ERR syntax error; ERR syntax error; ERR syntax error
         ZMOVE s d MIN COUNT -1 => ERR value is out of range, must be positive
         ZMOVE s d BYSCORE x 1 => ERR min or max is not a float
         BZMOVE s d MIN 0 COUNT 0; BZMOVE s d MIN -1 => ERR count should be greater than 0; ERR timeout is negative
         ZMOVEMEMBER s d NX MEMBERS 1 a XX => ERR Multiple condition flags specified
         ZMOVEMEMBER s d GT MEMBERS 1 a => ERR unknown argument: GT"
    );
    world.check(client, &script);
    assert_eq!((world.data(), world.record_count()), before);
}

#[test]
fn a_move_waits_on_its_source_alone() {
    on_both_protocols(|world, wire| {
        let [mover, second, other] = [(); 3].map(|()| world.connect(wire));
        world.check(other, "SET d text; MULTI; BZMOVE s d MIN 0; EXEC => OK; OK; QUEUED; [nil]");
        world.check(mover, "BZMOVE s d MIN 0.05 =>");
        world.check(other, "DEL d; ZADD d 1 a => 1; 1");
        world.advance(50);
        assert_eq!(world.read(mover), "");
        world.advance(1);
        assert_eq!(world.read(mover), "nil");
        // One that fails when it is served leaves the entry to the next.
        world.check(mover, "BZMOVE s d MIN 0 =>");
        world.check(second, "BZMOVE s e MIN 0 COUNT 5 =>");
        world.check(other, "SET d text; ZADD s 1 a 2 b => OK; 2");
        assert_eq!([world.read(mover), world.read(second)], [WRONG_TYPE, "[[a 1] [b 2]]"]);
    });
}

#[test]
fn a_served_move_serves_those_who_wait_on_its_destination() {
    on_both_protocols(|world, wire| {
        let [there, back, producer] = [(); 3].map(|()| world.connect(wire));
        world.check(there, "BZMOVE a b MIN 0; BZMOVE a b MIN 0 =>");
        world.check(back, "BZMOVE b a MIN 0 =>");
        world.check(producer, "ZL.ADD a INT64 WITHVALUES 7 job 2.5 => 1");
        assert_eq!([world.read(there), world.read(back)], ["[[job 7]]; [[job 7]]", "[[job 7]]"]);
        world.check(producer, "EXISTS a; ZL.GET b job => 0; [[7 2.5]]");
    });
}
