//! Dumps put together byte by byte, for the encodings that today's servers no longer write and for damage.

use crc_fast::{CrcAlgorithm, checksum};

use crate::{Site, assert_says};

fn dump(header: &str, records: &[&[u8]]) -> Vec<u8> {
    let body = [header.as_bytes(), &records.concat(), b"\xff"].concat();
    [&body[..], &checksum(CrcAlgorithm::Crc64Redis, &body).to_le_bytes()].concat()
}

const TEXT_SCORES: &[u8] = b"\x03\x04text\x03\x01a\xff\x01b\x031.5\xc0\x07\xfe";
const ZIPMAP: &[u8] = b"\x09\x03map\x0f\x02\x01f\x02\x02hi..\x01g\x01\x00x\xff";
/// Integers of 4, 8, 16 and 24 bits, and a score as text.
const ZIPLIST: &[u8] = b"\x0c\x03zip\x21\x21\0\0\0\x1b\0\0\0\x06\0\
    \0\xf6\x02\xfe\xfd\x03\xc0\x39\x30\x04\xf0\x60\x79\xfe\x05\x01c\x03\x032.5\xff";
const LISTPACK: &[u8] = b"\x11\x04pack\x15\x15\0\0\0\x04\0\x81a\x02\xdf\x9c\x02\x05\x01\x84-inf\x05\xff";
/// `ab`, and then ten bytes from two back.
const COMPRESSED: &[u8] = b"\x00\x03lzf\xc3\x06\x0c\x01ab\xe0\x01\x01";
const LIST: &[u8] = b"\x01\x05queue\x02\x01x\xc0\x07";
const ZIPLIST_OF_TWO: &[u8] = b"\x10\x10\0\0\0\x0c\0\0\0\x02\0\0\xf6\x02\x01c\xff";
const INTSET: &[u8] = b"\x0b\x04ints\x0c\x02\0\0\0\x02\0\0\0\xfe\xff\x07\0";
/// A hash whose one field expires, as Valkey has it.
const EXPIRING: &[u8] = b"\x16\x05brief\x01\x01f\x01v\0\0\0\0\0\0\0\x01";

/// Short texts, as a string that holds their listpack.
fn listpack(texts: &str) -> Vec<u8> {
    let entry =
        |text: &str| [&[0x80 | text.len() as u8][..], text.as_bytes(), &[text.len() as u8 + 1]].concat();
    let body: Vec<u8> = texts.split(' ').flat_map(entry).collect();
    let (size, count) = (body.len() as u8 + 7, texts.split(' ').count() as u8);
    [&[0x40, size, size, 0, 0, 0, count, 0][..], &body, b"\xff"].concat()
}

/// A stream as Redis 5 wrote it: 9-2 with the node's name, a deleted 9-3, and 10-0 with a name of its own.
fn old_stream(length: u8, last_ms: u8) -> Vec<u8> {
    let node = listpack("2 1 1 a 0 2 0 0 x 4 3 0 1 y 4 0 1 -2 1 b z 6");
    let first_id = (9u128 << 64 | 2).to_be_bytes();
    [&b"\x0f\x03log\x01\x10"[..], &first_id, &node, &[length, last_ms, 5, 0]].concat()
}

#[test]
fn reads_every_encoding_and_expiry() {
    let site = Site::new();
    let in_2038: &[u8] = b"\xfd\xff\xff\xff\x7f\xf8\x05";
    let expired: &[u8] = b"\xfc\x01\0\0\0\0\0\0\0\x00\x04gone\x01x";
    let file = dump("REDIS0010", &[TEXT_SCORES, in_2038, ZIPMAP, expired, ZIPLIST, LISTPACK, COMPRESSED]);
    let summary = "5 keys: 3 sorted sets with 8 members, 1 hash, 1 string, 1 with an expiry";
    assert_says(&site.import("in.rdb", file, "").unwrap(), &[summary, "expired: 'gone'"]);
    assert_eq!(site.entries("text"), "a=-inf b=1.5 7=inf");
    assert_eq!(site.entries("zip"), "12345=-100000 5=-3 c=2.5");
    assert_eq!(site.entries("pack"), "5=-inf a=-100");
    assert_eq!(site.run("HGETALL map"), "*4 $1 f $2 hi $1 g $1 x");
    assert_eq!([site.run("EXPIRETIME map"), site.run("TTL zip")], [":2147483647", ":-1"]);
    assert_eq!(site.run("GET lzf"), "$12 abababababab");
}

#[test]
fn reads_the_old_encodings_of_lists_plain_sets_and_streams() {
    let site = Site::new();
    let zipped = [b"\x0a\x03zip", ZIPLIST_OF_TWO].concat();
    let quick = [b"\x0e\x05quick\x02", ZIPLIST_OF_TWO, ZIPLIST_OF_TWO].concat();
    let file = dump("REDIS0009", &[LIST, &zipped, &quick, b"\x0e\x05empty\x00", INTSET, &old_stream(2, 12)]);
    assert_says(&site.import("in.rdb", file, "").unwrap(), &["5 keys: 3 lists, 1 plain set, 1 stream"]);
    assert_eq!(site.run("LRANGE queue 0 -1"), "*2 $1 x $1 7");
    assert_eq!(site.run("LRANGE zip 0 -1"), "*2 $1 5 $1 c");
    assert_eq!(site.run("LRANGE quick 0 -1"), "*4 $1 5 $1 c $1 5 $1 c");
    assert_eq!(site.run("SMISMEMBER ints -2 7 2"), "*3 :1 :1 :0");
    assert_eq!(site.run("XRANGE log - +"), "*2 *2 $3 9-2 *2 $1 a $1 x *2 $4 10-0 *2 $1 b $1 z");
    assert_eq!(site.run("XADD log 12-* a 1"), "$4 12-6");
}

/// Redis 8.10's four forms of a hash whose names are kept apart, after the template with the id 7.
fn template_hashes() -> Vec<u8> {
    let own_packed = [&b"\x1d\x02h1\x00"[..], &listpack("a bb"), &listpack("3 1 2")].concat();
    let shared_packed = [&b"\x1e\x02h2"[..], &listpack("7 1 2")].concat();
    let own = b"\x1f\x02h3\x01\x02\x01a\x02bb\x011\xc0\x02";
    [&b"\xf2\x07\x02\x01a\x02bb"[..], &own_packed, &shared_packed, own, b"\x20\x02h4\x07\x011\x012"].concat()
}

#[test]
fn reads_what_it_can_of_newer_dumps_and_names_the_rest() {
    let site = Site::new();
    let expiring = |name: &[u8], items| [b"\x22\x04", name, &[0; 8], &listpack(items)].concat();
    let records: [&[u8]; 7] = [
        b"\x21\x04bits\x09\x03abc",
        &expiring(b"calm", "a 0 b 0"),
        &expiring(b"soon", "a 0 b 99"),
        b"\x23\x04wide\0\0\0\0\0\0\0\0\x01\x01\x01a",
        b"\x24\x04rate\x05",
        b"\xf1",
        &template_hashes(),
    ];
    let file = dump("REDIS0017", &records);
    let named = ["Roaring bitmaps: 'bits'", "members expire: 'soon', 'wide'", "rate limiters: 'rate'"];
    assert_says(&site.import("in.rdb", &file, "").unwrap_err(), &named);
    assert_says(&site.import("in.rdb", &file, "--key h4").unwrap(), &["1 key: 1 hash"]);
    let summary = site.import("in.rdb", &file, "--skip-unsupported --if-exists replace").unwrap();
    assert_says(&summary, &["5 keys: 4 hashes, 1 plain set"]);
    for key in ["h1", "h2", "h3", "h4"] {
        assert_eq!(site.run(&format!("HGETALL {key}")), "*4 $1 a $1 1 $2 bb $1 2");
    }
    assert_eq!(site.run("SMISMEMBER calm a b 0"), "*3 :1 :1 :0");

    let paths = dump("VALKEY081", &[b"\x17\x04tree\x01\x01p\x01\x01f\x01v", LIST]);
    assert_says(
        &site.import("in.rdb", paths, "--skip-unsupported").unwrap(),
        &["1 list", "path hashes: 'tree'"],
    );
    assert_says(&site.import("in.rdb", dump("REDIS0031", &[INTSET]), "").unwrap(), &["1 plain set"]);
}

#[test]
fn reads_a_dump_as_redis_cli_pipes_it() {
    let site = Site::new();
    let file = [dump("REDIS0012", &[LISTPACK]), b"0123456789abcdef0123456789abcdef01234567".into()].concat();
    assert_says(&site.import("in.rdb", &file[..file.len() - 1], "").unwrap_err(), &["39 bytes follow"]);
    site.import("in.rdb", file, "").unwrap();
    assert_eq!(site.entries("pack"), "5=-inf a=-100");
}

#[test]
fn what_is_unsupported_is_named_first_and_skipped_on_request() {
    let site = Site::new();
    let file = dump("VALKEY080", &[LISTPACK, EXPIRING, b"\xfe\x03", TEXT_SCORES]);
    let named = ["fields expire: 'brief'", "database 3: 'text'"];
    assert_says(&site.import("in.rdb", &file, "").unwrap_err(), &named);
    assert_says(&site.import("in.rdb", &file, "--key text").unwrap_err(), &["no key 'text'"]);
    let missing = site.import("in.rdb", &file, "--database 5 --skip-unsupported").unwrap_err();
    assert_says(&missing, &["database 5 of the file has no key that"]);
    assert_eq!(site.run("DBSIZE"), ":0");
    assert_says(&site.import("in.rdb", &file, "--skip-unsupported").unwrap(), &named);
    assert_eq!(site.run("KEYS *"), "*1 $4 pack");
    site.import("in.rdb", &file, "--database 3 --key text").unwrap();
    assert_eq!(site.run("ZCARD text"), ":3");
}

#[test]
fn a_damaged_file_imports_nothing() {
    let site = Site::new();
    let (stream, hashes) = (old_stream(2, 12), template_hashes());
    let file =
        dump("REDIS0015", &[TEXT_SCORES, ZIPMAP, ZIPLIST, LISTPACK, COMPRESSED, INTSET, &stream, &hashes]);
    let mut random = fastrand::Rng::with_seed(6);
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= random.u8(1..);
        site.import("in.rdb", if at % 4 == 0 { &file[..at] } else { &damaged }, "").unwrap_err();
    }
    assert_eq!(site.run("DBSIZE"), ":0");
}

#[test]
fn each_fault_is_named_and_no_length_is_trusted() {
    let site = Site::new();
    let after_a_key = |record: &[u8]| dump("REDIS0009", &[ZIPLIST, record]);
    let mut altered = after_a_key(b"");
    altered[12] ^= 1;
    for (file, complaint) in [
        (altered, "checksum is wrong"),
        (after_a_key(b"\x00\x01k\x81\x7f\xff\xff\xff\xff\xff\xff\xff"), "key 'k': the file is cut short"),
        (after_a_key(b"\x05\x01k\x81\xff\xff\xff\xff\xff\xff\xff\xff"), "cut short"),
        (after_a_key(b"\x00\x01k\xc3\x02\x81\x7f\0\0\0\0\0\0\0\0a"), "limit of 64 MiB"),
        (after_a_key(b"\x11\x01k\xc3\x02\x80\x1f\0\0\0\0a"), "does not decompress"),
        (after_a_key(b"\x05\x01k\x01\x01m\0\0\0\0\0\0\xf8\x7f"), "not a number"),
        (after_a_key(b"\x63\x01k"), "unknown type 99"),
        ([after_a_key(b""), b"*1\r\n".to_vec()].concat(), "4 bytes follow"),
        (after_a_key(&old_stream(3, 12)), "key 'log': the file is damaged: a stream's entries do not fit"),
        (after_a_key(&old_stream(2, 9)), "key 'log': the file is damaged: a stream's entries do not fit"),
        (dump("REDIS0015", &[b"\x20\x01k\x07"]), "no hash template has the id 7"),
        (dump("REDIS0018", &[b"\x28\x01k"]), "key 'k': it has the type 40 of Redis's RDB version 18"),
        (dump("REDIS0018", &[b"\xf0"]), "the record 240 of Redis's RDB version 18 is newer"),
        (dump("VALKEY082", &[b"\x18\x01k"]), "key 'k': it is a plain set whose members expire"),
        (b"VCS\x01\x01\x00\x01 and so on".to_vec(), "rdbcompression no"),
        (b"ann,1\n".to_vec(), "not an RDB file"),
    ] {
        assert_says(&site.import("in.rdb", file, "").unwrap_err(), &[complaint]);
    }
    assert_eq!(site.run("DBSIZE"), ":0");
}

#[test]
fn a_file_needs_no_checksum() {
    let site = Site::new();
    site.import("old.rdb", [b"REDIS0003", ZIPMAP, b"\xff"].concat(), "").unwrap();
    site.import("off.rdb", [b"REDIS0009", ZIPLIST, b"\xff", &[0; 8]].concat(), "").unwrap();
    assert_eq!(site.run("DBSIZE"), ":2");
}
