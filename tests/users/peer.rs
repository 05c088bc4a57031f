//! A users file never allows more here than it does in Redis.

use std::collections::BTreeSet;

use crate::harness::{Tree, Wire, words_of};
use crate::support::{Resp, Server};
use crate::{ann, is_refused, keys_of, rules_limiting, samples, text_of};

fn ask(redis: &mut Resp, words: &[Vec<u8>]) -> Tree {
    Tree::parse_all(&redis.call(words)).remove(0)
}

fn names(list: &Tree) -> BTreeSet<String> {
    list.items.iter().map(ToString::to_string).collect()
}

#[test]
#[ignore = "needs Redis"]
fn shared_commands_have_the_same_categories_and_all_its_names_are_known() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::start_peer("redis", dir.path(), &[]);
    let (mut redis, (mut world, client)) = (server.connect(), ann(Wire::Resp2, "+@all"));
    let mut both = |line: &str| {
        [world.call(client, &words_of(line)), ask(&mut redis, &words_of(line))].map(|it| names(&it))
    };
    let ([own_fast, fast], [own_slow, slow]) = (both("ACL CAT fast"), both("ACL CAT slow"));
    let shared = &(&own_fast | &own_slow) & &(&fast | &slow);
    // A HELP subcommand only prints text, so its categories do not matter.
    let compared =
        |names: BTreeSet<String>| (&names & &shared).into_iter().filter(|it| !it.ends_with("|help"));
    for category in &both("ACL CAT")[1] {
        let [own, peers] = both(&format!("ACL CAT {category}")).map(|it| compared(it).collect::<Vec<_>>());
        assert_eq!(own, peers, "@{category}");
    }
    ann(Wire::Resp2, &(&fast | &slow).iter().map(|name| format!(" -{name}")).collect::<String>());
}

#[test]
#[ignore = "needs Redis"]
fn no_access_to_a_key_is_allowed_that_redis_refuses() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::start_peer("redis", dir.path(), &[]);
    let (mut redis, mut refusals) = (server.connect(), 0);
    for words in &samples() {
        let keys = keys_of(words);
        for (key, marker) in keys.iter().flat_map(|key| [(key, "%R~"), (key, "%W~")]) {
            let rules = rules_limiting(&keys, key, Some(marker));
            assert_eq!(
                ask(&mut redis, &words_of(&format!("ACL SETUSER ann reset {rules}"))).to_string(),
                "OK"
            );
            let verdict = ask(&mut redis, &[words_of("ACL DRYRUN ann"), words.clone()].concat());
            if verdict.to_string().contains("no permissions") {
                refusals += 1;
                assert!(is_refused(Wire::Resp3, &rules, words), "{} with {rules}", text_of(words));
            }
        }
    }
    assert!(refusals > 100);
}
