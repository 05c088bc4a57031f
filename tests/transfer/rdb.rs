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
const LIST: &[u8] = b"\x01\x05queue\x01\x01x";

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
    let file = dump("VALKEY080", &[LISTPACK, LIST, b"\xfe\x03", TEXT_SCORES]);
    let named = ["lists: 'queue'", "database 3 (see --database): 'text'"];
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
    let file = dump("REDIS0010", &[TEXT_SCORES, ZIPMAP, ZIPLIST, LISTPACK, COMPRESSED]);
    let mut random = fastrand::Rng::with_seed(6);
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= random.u8(1..);
        site.import("in.rdb", if at % 4 == 0 { &file[..at] } else { &damaged }, "").unwrap_err();
    }
    assert_eq!(site.run("DBSIZE"), ":0");
}

#[test]
fn each_fault_is_named_and_no_length_is_believed() {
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
        (dump("REDIS0015", &[]), "up to REDIS0014"),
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
