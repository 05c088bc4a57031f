//! The expiry commands get the replies that Redis gives for a hash's fields.

use fastrand::Rng;

use crate::harness::words_of;
use crate::support::Server;

/// Times are in the past or years away, so that no reply depends on when a command runs.
fn command(random: &mut Rng) -> String {
    let mut pick = |choices: &str| random.choice(choices.split('|').collect::<Vec<_>>()).unwrap().to_owned();
    let head = match pick("add|add|at|at|at|in|read|read").as_str() {
        "add" => return format!("ZADD k 1 {}", pick("a|b|c")),
        "at" => match pick("s|ms").as_str() {
            "s" => format!("ZEXPIREAT k {}", pick("0|1|-1|x|5000000000|6000000000|70368744177|70368744178")),
            _ => format!(
                "ZPEXPIREAT k {}",
                pick("1|5000000000000|5000000000001|70368744177663|70368744177664")
            ),
        },
        "in" => {
            format!("{} k {}", pick("ZEXPIRE|ZPEXPIRE"), pick("0|-1|1.5|70368744177663|9223372036854775807"))
        }
        _ => format!("{} {}", pick("ZEXPIRETIME|ZPEXPIRETIME|ZPERSIST"), pick("k|k|k|missing")),
    };
    let sound = format!("MEMBERS 2 {} {}", pick("a|b|c|NX"), pick("a|b|c|MEMBERS"));
    let flawed = pick(
        "MEMBERS 0 a|MEMBERS x a|MEMBERS 3 a b|MEMBERS 1 a b|MEMBERS 1|OTHER 1 a|NX NX NX|NX XX MEMBERS",
    );
    let has_sound_time = !head.contains(" -1") && !head.ends_with(['4', '8', '7', '3']);
    // Of several faults, Zedline reports the grammar's before the time's.
    if pick("sound|sound|sound|flawed") == "flawed" && has_sound_time {
        return format!("{head} {flawed}");
    }
    let after = if has_sound_time { pick("||||||XX|gt|MEMBERS 1 a") } else { String::new() };
    format!("{head} {} {sound} {after}", pick("||||NX|XX|GT|LT"))
}

fn for_hashes(text: &str) -> String {
    let pairs = [("MEMBER", "FIELD"), ("Member", "Field"), ("member", "field"), ("'z", "'h")];
    pairs.iter().fold(text.to_owned(), |text, (ours, theirs)| text.replace(ours, theirs))
}

#[test]
#[ignore = "needs Redis"]
fn members_expire_as_the_fields_of_a_hash_do() {
    let dir = tempfile::tempdir().unwrap();
    let servers = [Server::start(&[]), Server::start_peer("redis", dir.path(), &[])];
    let ([mut ours, mut theirs], mut random) = (servers.each_ref().map(Server::connect), Rng::with_seed(1));
    let fixed = [
        "ZADD k 1 a",
        "ZADD k 1 b",
        "ZPEXPIRE k 1000499 MEMBERS 1 a",
        "ZTTL k MEMBERS 3 b c d",
        "ZPTTL missing MEMBERS 1 a",
        "ZEXPIRE string -1 MEMBERS 1 a",
        "ZTTL string MEMBERS 1 a",
        "ZPERSIST string MEMBERS 1 a",
        "ZPERSIST k MEMBERS 1 a",
    ];
    assert_eq!(ours.run("SET string v"), theirs.run("SET string v"));
    for version in [2, 3] {
        [&mut ours, &mut theirs].into_iter().for_each(|link| _ = link.run(&format!("HELLO {version}")));
        for line in fixed.map(String::from).into_iter().chain((0..5000).map(|_| command(&mut random))) {
            let twin = match line.strip_prefix("ZADD k 1 ") {
                Some(member) => format!("HSET k {member} 1"),
                None => format!("H{}", for_hashes(&line[1..])),
            };
            let replies = [ours.call(&words_of(&line)), theirs.call(&words_of(&twin))];
            let [reply, expected] = replies.map(|reply| String::from_utf8(reply).unwrap());
            assert_eq!(for_hashes(&reply), expected, "{line}");
            assert_eq!(ours.run("EXISTS k"), theirs.run("EXISTS k"), "{line}");
        }
    }
}
