//! Random commands must get the same replies from Zedline as from Redis.

use std::collections::BTreeSet;

use zedline::cli::bench::WORKLOADS;
use zedline::gateway::{COMMANDS, Parser};
use zedline::protocol::SetCondition::{IfDigestEqual, IfDigestNotEqual};
use zedline::protocol::{Read, Request, Selection, SetAnswer, SetString, Span, TimeKind, Write};

use crate::harness::{Command, Generator, START_MS, Tree, with_request, words_of};
use crate::support::{Resp, Server, encode};

const BATCH_STEPS: usize = 100;

#[test]
#[ignore = "needs Redis"]
fn random_commands_get_the_same_replies() {
    let seeds = std::env::var("ZEDLINE_TEST_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let dir = tempfile::tempdir().unwrap();
    let servers =
        [Server::start(&[]), Server::start_peer("redis", dir.path(), &["--databases", "1", "--hz", "500"])];
    let (mut differences, mut succeeded) = (Vec::new(), BTreeSet::new());
    for seed in 0..seeds {
        let mut generator = Generator::new(seed, [6, 50, 500][seed as usize % 3]);
        let mut links = servers.each_ref().map(Server::connect);
        for link in &mut links {
            link.run(&format!("HELLO {}", 2 + seed % 2));
            link.run("FLUSHALL");
        }
        for _ in 0..60 {
            let batch = batch(&mut generator);
            let [ours, theirs] = links.each_mut().map(|link| exchange(link, &batch));
            compare(&batch, &ours, &theirs, &mut differences);
            succeeded
                .extend(batch.iter().zip(&ours).filter(|(_, it)| !it.is_error()).map(|(it, _)| name(it)));
        }
    }
    assert!(differences.is_empty(), "{}", differences[..differences.len().min(40)].join("\n"));
    for command in COMMANDS.iter().filter(|command| !matches!(command.parser, Parser::Control(_))) {
        assert!(is_our_own(command.name) || succeeded.contains(command.name), "{} never ran", command.name);
    }
}

/// Random commands, and then a look at all that they left.
fn batch(generator: &mut Generator) -> Vec<Command> {
    let mut commands = Vec::new();
    for _ in 0..BATCH_STEPS {
        let step = generator.step();
        let is_queued = step.len() > 1;
        commands.extend(step.into_iter().filter(|words| is_comparable(words, is_queued)));
    }
    let sets = "abcdepqruvxy".chars().map(|key| format!("ZRANGE {key} 0 -1 WITHSCORES"));
    commands
        .extend(sets.chain(["MGET s t", "HGETALL h", "KEYS *"].map(String::from)).map(|it| words_of(&it)));
    commands
}

fn exchange(link: &mut Resp, commands: &[Command]) -> Vec<Tree> {
    link.send(&commands.iter().flat_map(|words| encode(words)).collect::<Vec<_>>()).unwrap();
    commands.iter().map(|_| Tree::take(&mut &link.receive().unwrap()[..])).collect()
}

fn name(words: &Command) -> String {
    String::from_utf8_lossy(&words[0]).to_lowercase()
}

fn is_our_own(name: &str) -> bool {
    WORKLOADS.iter().any(|workload| workload.name == name && workload.is_zedline_only())
}

/// Leaves out what would wait, what depends on timing or on how a set is stored, and the differences that
/// `docs/commands.md` lists.
fn is_comparable(words: &Command, is_queued: bool) -> bool {
    let is_tied = |key: &[u8]| matches!(key, b"x" | b"y");
    let is_distant = |time, kind: TimeKind| match kind {
        TimeKind::InSeconds | TimeKind::InMilliseconds => !(1..1_000_000).contains(&time),
        _ => kind.to_unix_ms(time, 0).is_none_or(|ms| !(START_MS / 2..START_MS * 2).contains(&ms)),
    };
    let has = |any: &str| {
        any.split(' ').any(|it| words.iter().any(|word| word.eq_ignore_ascii_case(it.as_bytes())))
    };
    let has_blank_bound = words.iter().any(|word| word.is_empty() || word == b"(");
    let differs = match name(words).as_str() {
        "zscan" => has("noscores"),
        "set" => has("nx xx") && has("ifeq ifne ifdeq ifdne"),
        "zrange" => has("withvalues"),
        "zunion" | "zinter" | "zdiff" => has("rev limit"),
        "zincrby" => has("nx xx gt lt ch incr"),
        other => is_our_own(other),
    };
    !differs
        && with_request(words, |request| match request {
            Err(error) => !(has_blank_bound && error.text.contains("min or max is not a float")),
            Ok(Request::Read(read)) => {
                match read {
                    Read::LexCount { key, .. }
                    | Read::Range { key, selection: Selection::Lex { .. }, .. } => is_tied(key),
                    Read::ScanSortedSet { cursor, page_size, .. }
                    | Read::ScanKeys { cursor, page_size, .. } => cursor == 0 && page_size == 100_000,
                    Read::RandomMembers { take, .. } => take.is_none_or(|take| take > -1000),
                    _ => true,
                }
            }
            Ok(Request::Write(write)) => match write {
                Write::Add { key, entries, .. } => {
                    !is_tied(key) || entries.iter().all(|it| it.score.get() == 0.0)
                }
                Write::RemoveSpan { key, span: Span::Lex(_) } => is_tied(key),
                Write::StoreRange { key, selection: Selection::Lex { .. }, .. } if !is_tied(key) => false,
                Write::Insert { key, .. }
                | Write::Increment { key, .. }
                | Write::StoreRange { destination: key, .. } => !is_tied(key),
                Write::PopFirst { block_ms: Some(ms), .. } => is_queued || (1..5).contains(&ms),
                // Redis replies twice to this.
                Write::SetString(SetString {
                    answer: SetAnswer::Previous,
                    condition: IfDigestEqual | IfDigestNotEqual,
                    expected,
                    ..
                }) if expected.len() != 16 => false,
                Write::Expire { time, time_kind, .. }
                | Write::SetString(SetString { time: Some(time), time_kind, .. }) => {
                    is_distant(time, time_kind)
                }
                _ => true,
            },
            Ok(Request::Control(_)) => true,
        })
}

fn compare(commands: &[Command], ours: &[Tree], theirs: &[Tree], differences: &mut Vec<String>) {
    let mut queued = Vec::new();
    for ((words, ours), theirs) in commands.iter().zip(ours).zip(theirs) {
        match name(words).as_str() {
            "exec" if !ours.items.is_empty() && ours.items.len() == theirs.items.len() => {
                compare(&queued, &ours.items, &theirs.items, differences);
            }
            _ if agree(words, ours, theirs) => {}
            _ => {
                let command = words.join(&b' ').escape_ascii().to_string();
                let [ours, theirs] = [ours, theirs].map(|it| format!("{}{it}", char::from(it.marker)));
                differences.push(format!("{command:.120}\n  Zedline: {ours:.200}\n  Redis:   {theirs:.200}"));
            }
        }
        match &ours.text[..] {
            b"QUEUED" => queued.push(words.clone()),
            b"OK" if name(words) == "multi" => queued.clear(),
            _ => {}
        }
    }
}

fn agree(words: &Command, ours: &Tree, theirs: &Tree) -> bool {
    // Zedline reads all of a command's arguments before it looks at a key.
    let has_two_faults = with_request(words, |request| request.is_err())
        && (theirs.text.starts_with(b"WRONGTYPE")
            || name(words) == "zscan" && theirs.to_string() == "[0 []]");
    match name(words).as_str() {
        _ if has_two_faults => ours.is_error(),
        _ if ours.is_error() || ours.text == b"QUEUED" => ours == theirs,
        "zrandmember" => shape(ours) == shape(theirs),
        "keys" => is_same(&sorted(ours, 1), &sorted(theirs, 1)),
        "scan" | "zscan" if theirs.items.len() == 2 => {
            let has_scores = name(words) == "zscan";
            let [our_page, their_page] =
                [ours, theirs].map(|it| sorted(&it.items[1], 1 + usize::from(has_scores)));
            ours.items[0] == theirs.items[0] && is_same(&our_page, &their_page)
        }
        "ttl" | "pttl" | "expiretime" | "pexpiretime" if ours.number() > Some(0.0) => {
            let slack = if name(words).starts_with('p') { 60_000.0 } else { 60.0 };
            theirs.number().is_some_and(|theirs| (ours.number().unwrap() - theirs).abs() <= slack)
        }
        _ => is_same(ours, theirs),
    }
}

/// Scores compare by value, because Redis keeps -0 and does not always print the shortest digits.
fn is_same(ours: &Tree, theirs: &Tree) -> bool {
    let may_differ =
        theirs.text == b"-0" || theirs.text.len() > 15 || theirs.number().map(f64::abs) >= Some(1e17);
    let is_same_score = may_differ && ours.number().is_some() && ours.number() == theirs.number();
    (ours.marker, ours.is_null, ours.items.len()) == (theirs.marker, theirs.is_null, theirs.items.len())
        && (ours.text == theirs.text || is_same_score && ours.marker != b':')
        && ours.items.iter().zip(&theirs.items).all(|(ours, theirs)| is_same(ours, theirs))
}

fn shape(tree: &Tree) -> Tree {
    Tree { text: Vec::new(), items: tree.items.iter().map(shape).collect(), ..*tree }
}

fn sorted(tree: &Tree, group: usize) -> Tree {
    let mut groups: Vec<_> = tree.items.chunks(group).collect();
    groups.sort();
    Tree { text: tree.text.clone(), items: groups.concat(), ..*tree }
}
