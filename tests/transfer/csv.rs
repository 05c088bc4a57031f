use std::fs;
use std::io::Write;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use crate::{Site, assert_says, outcome};

#[test]
fn reads_files_as_people_save_them() {
    let site = Site::new();
    for (file, flags) in [
        ("ann,1.5\nbob,20", ""),
        ("\u{feff}member,score\r\nann,1.5\r\n\r\nbob,20\r\n,\r\n", ""),
        ("\n\nName;Points\nann;1,5\n;\nbob;20\n", ""),
        ("sep=;\nann;1.5\nbob;20\n", ""),
        ("ann\t1.5\rbob\t 2e1 \r", ""),
        ("\"ann\",\"1,5\",\nbob,+20,\n", ""),
        ("\u{feff}\"ann\",\"1.5\" \n\"bob\",\"20\"", ""),
        ("1.5,ann\n20,bob\n", ""),
        ("ann;1,5\nbob;20\n", ""),
        (",ann,,1.5\n,bob,,20\n", ""),
        (",score\nann,1.5\nbob,20\n", ""),
        (" ann , 1.5 \n bob , 20 \n", ""),
        ("id,score,member\n1,1.5,ann\n2,20,bob\n", ""),
        ("name,score,notes\nann,1.5, \"hello\" she said\nbob,20\n", ""),
        ("word,count\nann,1.5\nbob,20\n", ""),
        ("Player Name;High Score\nann;1,5\nbob;20\n", ""),
        ("Player,2024\nann,1.5\nbob,20\n", "--header yes"),
        ("who,skill\nann,1.5\nbob,20\n", "--header yes"),
        ("who,age,elo\nann,3,1.5\nbob,4,20\n", "--member-column WHO --score-column 3"),
        ("ann;1,500\nbob;20\n", "--delimiter ; --decimal comma"),
        ("1.5, ann\n20, bob\n", ""),
        ("ann ,1.5\nbob,20\n", "--spaces trim"),
        ("Autumn league\nname,score\nann,1.5\nbob,20\n", ""),
        ("Results, by round, final;;\n2027;;\n;;\nuser;points\nann;1,5\nbob;20\n", ""),
        ("Name,Club ladder\nPrinted,2027-01-02\n\nuser,points\nann,1.5\nbob,20\n", ""),
        ("Boards,12\nplace,name,score\n1,ann,1.5\n2,bob,20\n", ""),
        ("Made by,me\nwho,age,skill\nann,3,1.5\nbob,4,20\n", "--member-column who --score-column skill"),
        ("Ladder\nPlayer,2024\nann,1.5\nbob,20\n", "--header yes"),
        ("team, user, rating\nred, ann, 1.5\n, bob, 20\n", ""),
    ] {
        site.import("in.csv", file, &format!("--key k {flags}")).expect(file);
        assert_eq!(site.entries("k"), "ann=1.5 bob=20", "{file:?}");
        site.run("DEL k");
    }
}

#[test]
fn one_score_settles_the_decimal_mark_for_the_file() {
    let site = Site::new();
    for (file, flags, expected) in [
        ("name;score\na;3.400\nb;7.100,25\n", "", "a=3400 b=7100.25"),
        ("name;score\na;3.400\nb;7,100.25\n", "", "a=3.4 b=7100.25"),
        ("a,\"3,400\"\nb,\"-2,000,000\"\n", "", "b=-2000000 a=3400"),
        ("a\t3.400\nb\t0.125\n", "", "b=0.125 a=3.4"),
        ("a\t3 400,5\nb\t−7\u{202f}100\n", "", "b=-7100 a=3400.5"),
        ("a;3'400.5\n", "", "a=3400.5"),
        ("a,3.400\n", "", "a=3.4"),
        ("member\tscore\na\t3.401\n", "", "a=3.401"),
        ("a;3.400\n", "--decimal comma", "a=3400"),
        ("2027-01-02,7\n", "", "2027-01-02=7"),
    ] {
        site.import("in.csv", file, &format!("--key k --if-exists replace {flags}")).expect(file);
        assert_eq!(site.entries("k"), expected, "{file:?}");
    }
}

#[test]
fn an_integer_is_never_rounded() {
    let site = Site::new();
    let import =
        |score| site.import("in.csv", format!("name;score\na;{score}\n"), "--key k --if-exists replace");
    for score in ["9007199254740993", "-9007199254740993,00", "9,007,199,254,740,993", "+1800000000123456789"]
    {
        assert_says(&import(score).unwrap_err(), &["line 2", score, "would be rounded"]);
    }
    for (score, stored) in [
        ("9007199254740994", "9007199254740994"),
        ("9007199254740993e0", "9007199254740992"),
        ("9223372036854775808", "9223372036854776000"),
        ("9223372036854776000", "9223372036854776000"),
    ] {
        import(score).expect(score);
        assert_eq!(site.entries("k"), format!("a={stored}"));
    }
}

#[test]
fn the_summary_says_that_notes_were_left_out() {
    let printed = Site::new().import("in.csv", "Ladder\n\nname,score\nann,1\n", "--key k");
    assert_says(&printed.unwrap(), &["1 member", "left out what is above the header at line 3"]);
}

#[test]
fn a_header_tells_numeric_members_from_scores() {
    let site = Site::new();
    site.import("in.csv", "user_id,total_points\n1001,5\n", "--key k").unwrap();
    assert_eq!(site.entries("k"), "1001=5");
}

#[test]
fn the_summary_points_to_a_note_that_may_have_swallowed_rows() {
    let printed = Site::new().import("in.csv", "name,score,notes\nann,1,\"oops\nbob,2,12\"\n", "--key k");
    assert_says(&printed.unwrap(), &["1 member", "the row at line 2 is the first that spans"]);
}

#[test]
fn members_keep_what_only_looks_like_syntax() {
    let site = Site::new();
    site.import("in.csv", "007,1\n\"a,\"\"b\n\"\"\",2\n'tis,3\n6'2\",3.5\n=A1,4\nname,inf\n", "--key k")
        .unwrap();
    assert_eq!(site.entries("k"), "007=1 a,\"b\n\"=2 'tis=3 6'2\"=3.5 =A1=4 name=inf");
}

#[test]
fn a_doubtful_file_is_refused_with_its_line() {
    let site = Site::new();
    let cases: [(&[u8], &str); _] = [
        (b"ann,1\r\n\r\n\"b\nb\",2\r\ncy,x\r\n", "line 5: the score 'x'"),
        (b"ann,oops\nbob,2\n", "line 1: the row could be a header or an entry"),
        (b"big_time,oops\nbob,2\n", "line 1: the row could be a header or an entry"),
        (b"Player,2024\nbob,2\n", "line 1: the row could be a header or an entry"),
        (b"wins,total\n1,2\n", "line 1: either column"),
        (b"ann,1\nbob,nan\n", "line 2: the score 'nan'"),
        (b"ann,1\nbob,1e999\n", "line 2: the score '1e999'"),
        (b"ann,1\nbob\n", "line 2: the score is missing"),
        (b"ann,1\n,2\n", "line 2: the member is missing"),
        (b"ann,1\nbob,2,5\n", "line 2: column 3 is filled"),
        (b"ann,,1\nbob,2,5\n", "line 2: column 2 is filled"),
        (b"ann,1\nbob,2\nTotal,3\n", "line 3: the last row looks like a total"),
        (b"ann;$1,5\nbob;$2,5\n", "line 1: the row can be split in more than one way"),
        (b"ann,1,2\n", "line 1: the columns are 1 'ann', 2 '1', 3 '2'"),
        (
            b"Ladder\n,speed,style\nann,1,2\n",
            "line 2: the columns are 1 '', 2 'speed', 3 'style': choose two with --member-column and --score-column",
        ),
        (b"ann,1\nmember,score\nbob,2\n", "line 1: the row could be a note or an entry"),
        (b"member,score\nname,oops\nbob,2\n", "line 2: the score 'oops'"),
        (b"ann\t7\nbob\t1.234\n", "line 2: the score '1.234' is ambiguous"),
        (b"ann;7\nbob;12.34,5\n", "line 2: the score '12.34,5' is not a number"),
        (b"ann;7\nbob;1 2\n", "line 2: the score '1 2' is not a number"),
        (b"1, ann\n2,bob\n", "line 1: the member ' ann' has spaces"),
        (b"1,2\n3,4\n", "line 1: either column"),
        (b"1001,oops\n1002,5\n", "line 2: either column"),
        (b"ann;1,5\n", "line 1: the row can be split in more than one way"),
        (b"ann;7\nbob;1.234\n", "line 2: the score '1.234' is ambiguous"),
        (b"ann,7\nbob,\"1,234\"\n", "line 2: the score '1,234' is ambiguous"),
        (b"ann;7\nbob;1,5\ncy;1.25\n", "line 3: the score '1.25' is not a number such as 1234,5"),
        (b"ann,1\nbob,2\nann,3\n", "line 3: the member is on line 1 too"),
        (b"ann ,1\n", "line 1: the member 'ann ' has spaces"),
        (b"1,ann\n2,\"bob\n3,cy\n", "line 2: a quote is never closed"),
        (b"ann,5\n\"Ace,7\nbob,4\n\"Big\" Al,9\n", "line 2: a cell goes on after its closing quote"),
        (b"\xef\xbb\xbf\"Big\" Al\t1\n", "line 1: a cell goes on after its closing quote"),
        (b"ann,5\n\"Ace,7\nbob,4\nsix feet 2\",9\n", "line 2: the member runs on"),
        (b"5,ann\n7,\"Ace\n9,Al\"\n", "line 2: the member runs on"),
        (b"ann,1\nbob,2\nSUM:,3\n", "line 3: the last row looks like a total"),
        (b"1,ann\n2, \"bob\"\n", "line 2: column 2 has a space before its opening quote"),
        (b"ann, 1\nbob, \"2\"\n", "line 2: column 2 has a space before its opening quote"),
        (b"1, ann\n2, \"bob, jr\"\n", "line 2: column 2 has a space before its opening quote"),
        (
            b"\"id\", \"member\", \"score\"\n1, a, 2\n",
            "line 1: column 2 has a space before its opening quote",
        ),
        (b"ann,1\nTotal,1\nAverage,1\n", "line 3: the last row looks like a total"),
        (b"ann,1\nRen\xe9,2\n", "line 2: this is not UTF-8"),
        (b"a\0,\x001\0", "line 1: this is not UTF-8"),
        (b"Season 4\nann,1\n", "line 1: expected a member and a score"),
        (b"member,score\n", "no rows"),
        (b"", "no rows"),
    ];
    for (file, complaint) in cases {
        assert_says(
            &site.import("in.csv", file, "--key k").unwrap_err(),
            &[complaint, "nothing was imported"],
        );
    }
    assert_eq!(site.run("DBSIZE"), ":0");
}

#[test]
fn an_export_reads_back_exactly_and_holds_no_formula() {
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(4));
    let pieces = "=|+|-|@|'|\"|,|;|\t|\r|\n| |\0|a|1|é|＝|'base64:|\u{feff}|sep=|member|Total".split('|');
    let pieces: Vec<_> = pieces.map(str::as_bytes).chain([&b"\xff"[..]]).collect();
    let mut words = vec![b"ZADD".to_vec(), b"k".to_vec()];
    for _ in 0..6000 {
        let scores = [f64::INFINITY, f64::NEG_INFINITY, 1.234, 5e-324, f64::from_bits(random.u64(..) >> 2)];
        words.push(format!("{:e}", scores[random.usize(..scores.len())]).into());
        words.push(
            (0..random.usize(..5)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect(),
        );
    }
    let mut connection = site.server.connect();
    connection.call(&words);
    for (file, delimiter) in [("out.csv", b','), ("out.tsv", b'\t')] {
        site.zedline(&format!("export {file} --key k")).unwrap();
        site.zedline(&format!("import {file} --key {file}")).unwrap();
        let [original, copy] =
            ["k", file].map(|key| connection.call(&["ZRANGE", key, "0", "-1", "WITHSCORES"]));
        assert!(original == copy && original.len() > 50_000);
        for row in
            csv::ReaderBuilder::new().delimiter(delimiter).from_path(site.path(file)).unwrap().records()
        {
            assert!(!row.unwrap()[0].trim_start().starts_with(['=', '+', '-', '@', '＝']));
        }
    }
}

#[test]
fn an_export_is_in_order_under_a_header() {
    let site = Site::new();
    site.run("ZADD k 2.5 =1+1 -inf ann 3 7 4 a\tb 5 total");
    site.zedline("export out.csv --key k").unwrap();
    let expected =
        "\"member\",\"score\"\n\"ann\",-inf\n\"'=1+1\",2.5\n7,3\n\"'base64:YQli\",4\n\"'total\",5\n";
    assert_eq!(fs::read_to_string(site.path("out.csv")).unwrap(), expected);
}

#[test]
fn reads_a_pipe() {
    let site = Site::new();
    let mut import = site
        .command("import - --format csv --key k")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    import.stdin.take().unwrap().write_all(b"ann,1\n").unwrap();
    assert!(import.wait().unwrap().success());
    assert_eq!(site.entries("k"), "ann=1");
}

#[test]
fn reads_standard_input_that_is_a_socket_as_under_node() {
    let (site, (mut ours, theirs)) = (Site::new(), UnixStream::pair().unwrap());
    ours.write_all(b"ann,1\n").unwrap();
    ours.shutdown(Shutdown::Write).unwrap();
    outcome(site.command("import - --format csv --key k").stdin(OwnedFd::from(theirs))).unwrap();
    assert_eq!(site.entries("k"), "ann=1");
}

#[test]
fn a_key_that_exists_is_changed_only_on_request() {
    let site = Site::new();
    let import = |flags| site.import("in.csv", "ann,5\ncy,6\n", flags);
    site.run("ZADD k 1 ann 2 bob");
    site.run("SET text x");
    site.run("PEXPIREAT k 9000000000000");
    assert_says(&import("--key k").unwrap_err(), &["'k' already", "--if-exists"]);
    assert_says(&import("--key text --if-exists merge").unwrap_err(), &["another type: 'text'"]);
    assert_says(
        &import("--key k --if-exists replace --dry-run").unwrap(),
        &["Would import", "replaced: 'k'"],
    );
    assert_eq!(site.entries("k"), "ann=1 bob=2");
    import("--key k --if-exists merge").unwrap();
    assert_eq!([site.entries("k"), site.run("PEXPIRETIME k")], ["bob=2 ann=5 cy=6", ":9000000000000"]);
    import("--key k --if-exists replace").unwrap();
    assert_eq!([site.entries("k"), site.run("TTL k")], ["ann=5 cy=6", ":-1"]);
}

#[test]
fn a_replacement_that_runs_out_of_memory_leaves_the_old_key() {
    let site = Site::with(&["--maxmemory", "8MiB"]);
    site.run("ZADD k 1 old");
    let file: String = (0..20_000).map(|index| format!("m{index:0>1000},1\n")).collect();
    assert_says(
        &site.import("in.csv", file, "--key k --if-exists replace").unwrap_err(),
        &["OOM", "stopped"],
    );
    assert_eq!([site.entries("k"), site.run("DBSIZE")], ["old=1", ":1"]);
}
