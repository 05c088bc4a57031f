//! The workloads. Each is named after its command, and makes one request at a time, with the reply that it
//! must get and the command that undoes it.

/// A [`Step`] from a format string.
macro_rules! step {
    ($($format:tt)*) => { Step::new(format!($($format)*)) };
}

mod book;
mod collections;
mod keys;
mod read;
mod values;
mod write;

use read::By;

use super::data::Part::{
    self, Asks, Bids, Hashes, Journals, Lists, Overlapping, OverlappingPlain, PlainSets, Pools, Queues,
    Scored, Sets, Spare, Streams, Strings, Tied, Tiny, Valued,
};
use super::draw::{At, Draw, Step};
use super::route::PAGE_ITEMS;

/// One kind of request.
pub struct Workload {
    /// Its command in lower case, and after a dash the variant.
    pub name: &'static str,
    /// The data that it needs; requests aim at the first.
    pub(super) parts: &'static [Part],
    /// The next request, or `None` once a round has used up what it may.
    pub(super) next: fn(&mut Draw<'_>) -> Option<Step>,
    /// Whether it needs what Redis lacks, although its name has no dot.
    is_extension: bool,
}

impl Workload {
    /// Whether Redis 8.8 cannot run it.
    pub fn is_zedline_only(&self) -> bool {
        self.is_extension || self.name.contains('.')
    }

    const fn zedline_only(self) -> Self {
        Self { is_extension: true, ..self }
    }
}

const fn workload(
    name: &'static str,
    parts: &'static [Part],
    next: fn(&mut Draw<'_>) -> Option<Step>,
) -> Workload {
    Workload { name, parts, next, is_extension: false }
}

const PAIR: &[Part] = &[Sets, Overlapping, Spare];

const PLAIN_PAIR: &[Part] = &[PlainSets, OverlappingPlain, Spare];

const BOOK: &[Part] = &[Asks, Bids];

/// Every workload.
#[rustfmt::skip]
pub static WORKLOADS: &[Workload] = &[
    workload("zscore", &[Sets], read::zscore),
    workload("zscore-missing", &[Sets], read::zscore_missing),
    workload("zmscore", &[Sets], |d| Some(step!("ZMSCORE {} {}", d.any().key, d.ten_members()).values(10))),
    workload("zcard", &[Sets], |d| Some(step!("ZCARD {}", d.any().key).integer(d.members()))),
    workload("zrank", &[Sets], |d| read::zrank(d, false)),
    workload("zrevrank", &[Sets], |d| read::zrank(d, true)),
    workload("zcount", &[Scored], |d| read::count(d, "ZCOUNT", By::Score)),
    workload("zlexcount", &[Tied], |d| read::count(d, "ZLEXCOUNT", By::Member)),
    workload("zrandmember", &[Sets], |d| Some(step!("ZRANDMEMBER {}", d.any().key).values(1))),
    workload("zrandmember-10", &[Sets], |d| Some(step!("ZRANDMEMBER {} 10", d.any().key).values(d.members().min(10)))),
    workload("zscan", &[Sets], |d| Some(step!("ZSCAN {} {} COUNT {PAGE_ITEMS}", d.any().key, d.cursor()))),
    workload("zrange", &[Sets], |d| read::range(d, "ZRANGE", By::Rank, 10)),
    workload("zrange-100", &[Sets], |d| read::range(d, "ZRANGE", By::Rank, 100)),
    workload("zrevrange", &[Sets], |d| read::range(d, "ZREVRANGE", By::Rank, 10)),
    workload("zrangebyscore", &[Scored], |d| read::range(d, "ZRANGEBYSCORE", By::Score, 10)),
    workload("zrangebyscore-limit", &[Scored], read::page),
    workload("zrevrangebyscore", &[Scored], |d| read::range(d, "ZREVRANGEBYSCORE", By::Score, 10)),
    workload("zrangebylex", &[Tied], |d| read::range(d, "ZRANGEBYLEX", By::Member, 10)),
    workload("zrevrangebylex", &[Tied], |d| read::range(d, "ZREVRANGEBYLEX", By::Member, 10)),
    workload("zadd", &[Scored], write::rescore),
    workload("zadd-new", &[Sets], |d| d.new_member_anywhere().map(write::insert)),
    workload("zadd-rising", &[Sets], |d| d.new_member().map(write::insert)),
    workload("zadd-falling", &[Scored], |d| d.new_member().map(|at| write::insert(At { score: -at.score, ..at }))),
    workload("zincrby", &[Sets], write::zincrby),
    workload("zrem", &[Sets], write::zrem),
    workload("zremrangebyrank", &[Sets], write::remove_ranks),
    workload("zremrangebyscore", &[Scored], |d| write::remove_range(d, "ZREMRANGEBYSCORE", By::Score)),
    workload("zremrangebylex", &[Tied], |d| write::remove_range(d, "ZREMRANGEBYLEX", By::Member)),
    workload("zpopmin", &[Sets], |d| write::pop(d, "ZPOPMIN KEY", 1, 0)),
    workload("zpopmax", &[Sets], |d| write::pop(d, "ZPOPMAX KEY", 1, 0)),
    workload("zmpop", &[Sets], |d| write::pop(d, "ZMPOP 1 KEY MIN COUNT LEN", 10, 1)),
    workload("bzpopmin", &[Sets], |d| write::pop(d, "BZPOPMIN KEY 1", 1, 1)),
    workload("bzpopmax", &[Sets], |d| write::pop(d, "BZPOPMAX KEY 1", 1, 1)),
    workload("bzmpop", &[Sets], |d| write::pop(d, "BZMPOP 1 1 KEY MAX COUNT LEN", 10, 1)),
    workload("zmove", &[Sets, Spare], |d| write::move_first(d, "ZMOVE", "MIN")).zedline_only(),
    workload("bzmove", &[Sets, Spare], |d| write::move_first(d, "BZMOVE", "MIN 1")).zedline_only(),
    workload("zmovemember", &[Sets, Spare], write::move_member).zedline_only(),
    workload("zexpire", &[Sets], |d| write::expire(d, "ZEXPIRE", 90_000)).zedline_only(),
    workload("zpexpire", &[Sets], |d| write::expire(d, "ZPEXPIRE", 90_000_000)).zedline_only(),
    workload("zexpireat", &[Sets], |d| write::expire(d, "ZEXPIREAT", 9_000_000_000)).zedline_only(),
    workload("zpexpireat", &[Sets], |d| write::expire(d, "ZPEXPIREAT", 9_000_000_000_000)).zedline_only(),
    workload("zttl", &[Sets], |d| write::read_expiry(d, "ZTTL")).zedline_only(),
    workload("zpttl", &[Sets], |d| write::read_expiry(d, "ZPTTL")).zedline_only(),
    workload("zexpiretime", &[Sets], |d| write::read_expiry(d, "ZEXPIRETIME")).zedline_only(),
    workload("zpexpiretime", &[Sets], |d| write::read_expiry(d, "ZPEXPIRETIME")).zedline_only(),
    workload("zpersist", &[Sets], write::persist).zedline_only(),
    workload("zrangestore", &[Sets, Spare], write::zrangestore),
    workload("zunion", PAIR, |d| read::combine(d, "ZUNION", Overlapping)),
    workload("zinter", PAIR, |d| read::combine(d, "ZINTER", Overlapping)),
    workload("zdiff", PAIR, |d| read::combine(d, "ZDIFF", Overlapping)),
    workload("zintercard", PAIR, |d| read::combine(d, "ZINTERCARD", Overlapping)),
    workload("zunionstore", PAIR, |d| read::combine(d, "ZUNIONSTORE", Overlapping)),
    workload("zinterstore", PAIR, |d| read::combine(d, "ZINTERSTORE", Overlapping)),
    workload("zdiffstore", PAIR, |d| read::combine(d, "ZDIFFSTORE", Overlapping)),
    workload("zinter-tiny", &[Sets, Tiny], |d| read::combine(d, "ZINTER", Tiny)),
    workload("zinterstore-tiny", &[Sets, Tiny, Spare], |d| read::combine(d, "ZINTERSTORE", Tiny)),
    workload("copy", &[Sets, Spare], keys::copy),
    workload("goblin.zwindow", &[Spare], write::window),
    workload("goblin.memory", &[Sets], |d| Some(step!("GOBLIN.MEMORY {}", d.any().key).values(18))),
    workload("goblin.optimize", &[Sets], |d| Some(step!("GOBLIN.OPTIMIZE {}", d.any().key).values(1))),
    workload("zl.rank", &[Sets], |d| Some(step!("ZL.RANK {} DESC {}", d.any().key, d.ten_members()).values(30))),
    workload("zl.around", &[Sets], read::around),
    workload("zl.stats", &[Scored], read::stats),
    workload("zl.stats-values", &[Valued], values::stats),
    workload("zl.stats-buckets", &[Valued], values::buckets),
    workload("zl.add", &[Valued], values::amend),
    workload("zl.get", &[Valued], values::get),
    workload("zrange-withvalues", &[Valued], values::range).zedline_only(),
    workload("zunion-page", PAIR, read::combined_page).zedline_only(),
    workload("zl.levels", BOOK, book::levels),
    workload("zl.take", BOOK, book::take),
    workload("zl.take-rest", BOOK, |d| book::stream(d, false)),
    workload("zl.take-cancel", BOOK, |d| book::stream(d, true)),
    workload("zl.addcapped", &[Sets], write::add_capped),
    workload("zl.pop", &[Sets], |d| write::pop(d, "ZL.POP KEY MIN -inf +inf", 1, 0)),
    workload("zl.popdue", &[Sets], |d| write::pop(d, "ZL.POPDUE KEY", 1, 0)),
    workload("zl.lease", &[Sets], write::lease),
    // Requests are made before any reply is read, so these two cannot have a current token.
    workload("zl.ack", &[Sets], |d| d.own().map(|at| step!("ZL.ACK {} {} 1", at.key, at.member).integer(0))),
    workload("zl.retry", &[Sets], |d| d.own().map(|at| step!("ZL.RETRY {} {} 1 1000", at.key, at.member).values(0))),
    workload("exists", &[Strings], |d| Some(step!("EXISTS {}", d.any().key).integer(1))),
    workload("type", &[Strings], |d| Some(step!("TYPE {}", d.any().key).text("string"))),
    workload("ttl", &[Strings], |d| Some(step!("TTL {}", d.any().key).values(1))),
    workload("pttl", &[Strings], |d| Some(step!("PTTL {}", d.any().key).values(1))),
    workload("expiretime", &[Strings], |d| Some(step!("EXPIRETIME {}", d.any().key).values(1))),
    workload("pexpiretime", &[Strings], |d| Some(step!("PEXPIRETIME {}", d.any().key).values(1))),
    workload("expire", &[Strings], |d| keys::change(d, "EXPIRE KEY 90000", Some(1))),
    workload("pexpire", &[Strings], |d| keys::change(d, "PEXPIRE KEY 90000000", Some(1))),
    workload("expireat", &[Strings], |d| keys::change(d, "EXPIREAT KEY 9000000000", Some(1))),
    workload("pexpireat", &[Strings], |d| keys::change(d, "PEXPIREAT KEY 9000000000000", Some(1))),
    workload("persist", &[Strings], |d| keys::change(d, "PERSIST KEY", None)),
    workload("del", &[Strings], |d| keys::change(d, "DEL KEY", Some(1))),
    workload("unlink", &[Strings], |d| keys::change(d, "UNLINK KEY", Some(1))),
    workload("rename", &[Sets, Spare], |d| keys::rename(d, "RENAME")),
    workload("renamenx", &[Sets, Spare], |d| keys::rename(d, "RENAMENX")),
    workload("dbsize", &[Strings], |_| Some(step!("DBSIZE").values(1))),
    workload("scan", &[Strings], |d| Some(step!("SCAN {} COUNT {PAGE_ITEMS}", d.cursor()))),
    workload("keys", &[Strings], |d| Some(step!("KEYS {}[!]", d.data.prefix).values(0))),
    workload("get", &[Strings], |d| Some(step!("GET {}", d.any().key).values(1))),
    workload("mget", &[Strings], keys::mget),
    workload("strlen", &[Strings], |d| Some(d.any().key).map(|key| step!("STRLEN {key}").integer(d.data.value_of(key).to_string().len()))),
    workload("set", &[Strings], |d| keys::change(d, "SET KEY VALUE", None)),
    workload("setex", &[Strings], |d| keys::change(d, "SETEX KEY 90000 VALUE", None)),
    workload("psetex", &[Strings], |d| keys::change(d, "PSETEX KEY 90000000 VALUE", None)),
    workload("setnx", &[Strings], |d| Some(step!("SETNX {} {}", d.any().key, d.any().member).integer(0))),
    workload("getdel", &[Strings], |d| keys::change(d, "GETDEL KEY", None)),
    workload("incr", &[Spare], |d| keys::count(d, "INCR KEY")),
    workload("incrby", &[Spare], |d| keys::count(d, "INCRBY KEY 7")),
    workload("decr", &[Spare], |d| keys::count(d, "DECR KEY")),
    workload("decrby", &[Spare], |d| keys::count(d, "DECRBY KEY 7")),
    workload("hincrby", &[Spare], |d| keys::count(d, "HINCRBY KEY visits 7")),
    workload("hget", &[Hashes], keys::hget),
    workload("hmget", &[Hashes], |d| Some(step!("HMGET {} {}", d.any().key, d.ten_members()).values(10))),
    workload("hexists", &[Hashes], |d| Some(step!("HEXISTS {} {}", d.any().key, d.any().member).integer(1))),
    workload("hlen", &[Hashes], |d| Some(step!("HLEN {}", d.any().key).integer(d.members()))),
    workload("hgetall", &[Hashes], |d| Some(step!("HGETALL {}", d.any().key).values(2 * d.members()))),
    workload("hset", &[Hashes], |d| keys::add_field(d, "HSET")),
    workload("hsetnx", &[Hashes], |d| keys::add_field(d, "HSETNX")),
    workload("hdel", &[Hashes], keys::hdel),
    workload("hmset", &[Hashes], |d| Some(d.any()).map(|at| step!("HMSET {} {} {}", at.key, at.member, at.member).text("OK"))),
    workload("hkeys", &[Hashes], |d| Some(step!("HKEYS {}", d.any().key).values(d.members()))),
    workload("hvals", &[Hashes], |d| Some(step!("HVALS {}", d.any().key).values(d.members()))),
    workload("hstrlen", &[Hashes], |d| Some(d.any()).map(|at| step!("HSTRLEN {} {}", at.key, at.member).integer(at.member.to_string().len()))),
    workload("hrandfield", &[Hashes], |d| Some(step!("HRANDFIELD {}", d.any().key).values(1))),
    workload("hrandfield-10", &[Hashes], |d| Some(step!("HRANDFIELD {} 10", d.any().key).values(d.members().min(10)))),
    workload("hscan", &[Hashes], |d| Some(step!("HSCAN {} {} COUNT {PAGE_ITEMS}", d.any().key, d.cursor()))),
    workload("hincrbyfloat", &[Spare], |d| keys::count(d, "HINCRBYFLOAT KEY price 0.1")),
    workload("incrbyfloat", &[Spare], |d| keys::count(d, "INCRBYFLOAT KEY 0.1")),
    workload("touch", &[Strings], |d| Some(step!("TOUCH {}", d.any().key).integer(1))),
    workload("randomkey", &[Strings], |_| Some(step!("RANDOMKEY").values(1))),
    workload("mset", &[Strings], |d| keys::mset(d, "MSET")),
    workload("msetnx", &[Strings], |d| keys::mset(d, "MSETNX")),
    workload("getset", &[Strings], |d| keys::change(d, "GETSET KEY VALUE", None)),
    workload("getex", &[Strings], |d| keys::change(d, "GETEX KEY EX 90000", None)),
    workload("delex", &[Strings], keys::delex),
    workload("append", &[Strings], |d| keys::change(d, "APPEND KEY VALUE", None)),
    workload("getrange", &[Strings], |d| Some(step!("GETRANGE {} 1 -2", d.any().key).values(1))),
    workload("setrange", &[Strings], |d| keys::change(d, "SETRANGE KEY 1 ab", None)),
    workload("bitfield", &[Strings], |d| keys::change(d, "BITFIELD KEY INCRBY u8 #1 1", None)),
    workload("bitfield_ro", &[Strings], |d| Some(step!("BITFIELD_RO {} GET u8 #1", d.any().key).values(1))),
    workload("sadd", &[PlainSets], collections::sadd),
    workload("srem", &[PlainSets], collections::srem),
    workload("scard", &[PlainSets], |d| Some(step!("SCARD {}", d.any().key).integer(d.members()))),
    workload("sismember", &[PlainSets], |d| Some(step!("SISMEMBER {} {}", d.any().key, d.any().member).integer(1))),
    workload("smismember", &[PlainSets], |d| Some(step!("SMISMEMBER {} {}", d.any().key, d.ten_members()).values(10).score(1.0))),
    workload("smembers", &[PlainSets], |d| Some(step!("SMEMBERS {}", d.any().key).values(d.members()))),
    workload("sscan", &[PlainSets], |d| Some(step!("SSCAN {} {} COUNT {PAGE_ITEMS}", d.any().key, d.cursor()))),
    workload("srandmember", &[PlainSets], |d| Some(step!("SRANDMEMBER {}", d.any().key).values(1))),
    workload("srandmember-10", &[PlainSets], |d| Some(step!("SRANDMEMBER {} 10", d.any().key).values(d.members().min(10)))),
    workload("spop", &[Pools], collections::spop),
    workload("smove", &[PlainSets, Spare], collections::smove),
    workload("sunion", PLAIN_PAIR, |d| collections::combine(d, "SUNION")),
    workload("sinter", PLAIN_PAIR, |d| collections::combine(d, "SINTER")),
    workload("sdiff", PLAIN_PAIR, |d| collections::combine(d, "SDIFF")),
    workload("sintercard", PLAIN_PAIR, |d| collections::combine(d, "SINTERCARD")),
    workload("sunionstore", PLAIN_PAIR, |d| collections::combine(d, "SUNIONSTORE")),
    workload("sinterstore", PLAIN_PAIR, |d| collections::combine(d, "SINTERSTORE")),
    workload("sdiffstore", PLAIN_PAIR, |d| collections::combine(d, "SDIFFSTORE")),
    workload("lpush", &[Queues], |d| collections::push(d, "LPUSH")),
    workload("rpush", &[Queues], |d| collections::push(d, "RPUSH")),
    workload("lpushx", &[Queues], |d| collections::push(d, "LPUSHX")),
    workload("rpushx", &[Queues], |d| collections::push(d, "RPUSHX")),
    workload("lpop", &[Queues], |d| collections::pop(d, "LPOP KEY", 1, |_| 1)),
    workload("rpop", &[Queues], |d| collections::pop(d, "RPOP KEY", 1, |_| 1)),
    workload("blpop", &[Queues], |d| collections::pop(d, "BLPOP KEY 1", 1, |_| 2)),
    workload("brpop", &[Queues], |d| collections::pop(d, "BRPOP KEY 1", 1, |_| 2)),
    workload("lmpop", &[Queues], |d| collections::pop(d, "LMPOP 1 KEY LEFT COUNT LEN", 10, |len| 1 + len)),
    workload("blmpop", &[Queues], |d| collections::pop(d, "BLMPOP 1 1 KEY RIGHT COUNT LEN", 10, |len| 1 + len)),
    workload("ltrim", &[Queues], |d| collections::pop(d, "LTRIM KEY 1 -1", 1, |_| 1)),
    workload("lmove", &[Queues], |d| collections::rotate(d, "LMOVE", " LEFT RIGHT")),
    workload("blmove", &[Queues], |d| collections::rotate(d, "BLMOVE", " LEFT RIGHT 1")),
    workload("rpoplpush", &[Queues], |d| collections::rotate(d, "RPOPLPUSH", "")),
    workload("brpoplpush", &[Queues], |d| collections::rotate(d, "BRPOPLPUSH", " 1")),
    workload("llen", &[Lists], |d| Some(step!("LLEN {}", d.any().key).integer(d.members()))),
    workload("lrange", &[Lists], collections::lrange),
    workload("lrange-all", &[Lists], |d| Some(step!("LRANGE {} 0 -1", d.any().key).values(d.members()))),
    workload("lindex", &[Lists], |d| Some(d.any()).map(|at| step!("LINDEX {} {}", at.key, at.rank).text(at.member))),
    workload("lset", &[Lists], |d| Some(d.any()).map(|at| step!("LSET {} {} {}", at.key, at.rank, at.member).text("OK"))),
    workload("lpos", &[Lists], |d| Some(d.any()).map(|at| step!("LPOS {} {}", at.key, at.member).integer(at.rank))),
    workload("linsert", &[Lists], collections::linsert),
    // What these two would remove could not be put back in its place, so they only search.
    workload("lrem", &[Lists], |d| d.new_member().map(|at| step!("LREM {} 0 {}", at.key, at.member).integer(0))),
    workload("xdel", &[Streams], |d| Some(d.any()).map(|at| step!("XDEL {} {}-1", at.key, at.rank + 1).integer(0))),
    workload("xadd", &[Journals], collections::xadd),
    workload("xtrim", &[Journals], collections::xtrim),
    workload("xsetid", &[Streams], |d| Some(step!("XSETID {} {}", d.any().key, d.members()).text("OK"))),
    workload("xlen", &[Streams], |d| Some(step!("XLEN {}", d.any().key).integer(d.members()))),
    workload("xrange", &[Streams], |d| collections::xrange(d, false)),
    workload("xrange-all", &[Streams], |d| Some(step!("XRANGE {} - +", d.any().key).values(3 * d.members()))),
    workload("xrevrange", &[Streams], |d| collections::xrange(d, true)),
    workload("xread", &[Streams], collections::xread),
];

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;
    use crate::cli::bench::route::Route;
    use crate::cli::bench::{Data, Shape};

    const MEMBERS: usize = 100;

    fn data(flag: &str, value: &str) -> Data {
        let flags = ["bench", "--members", &MEMBERS.to_string(), flag, value];
        let shape = Shape::from_arg_matches(&Shape::augment_args(Command::new("")).get_matches_from(flags));
        Data::new(shape.unwrap()).unwrap()
    }

    fn named(name: &str) -> &'static Workload {
        WORKLOADS.iter().find(|workload| workload.name == name).unwrap()
    }

    /// How many of the loaded entries come before each one that a workload inserts.
    fn places(name: &str, scores: &str) -> Vec<usize> {
        let (data, workload) = (data("--scores", scores), named(name));
        let part = workload.parts[0];
        let loaded = |rank| (data.score(part, rank), data.member(part, rank).to_string());
        let place = |step: &Step| {
            let words: Vec<_> = step.command.split(' ').collect();
            let entry = (words[2].parse().unwrap(), words[3].to_owned());
            (0..MEMBERS).filter(|&rank| loaded(rank) < entry).count()
        };
        Draw::new(&data, part, &Route::default()).round(workload, 40, usize::MAX).iter().map(place).collect()
    }

    #[test]
    fn requests_follow_the_route() {
        let data = data("--order", "other");
        let (loaded, added) = ((0..MEMBERS).rev().collect(), (MEMBERS..MEMBERS * 3 / 2).rev().collect());
        let route = Route { loaded, added, cursors: Vec::new() };
        for name in ["hget", "hdel", "hset"] {
            let rank = |step: &Step| {
                (0..2 * MEMBERS).find(|&rank| step.command.ends_with(&data.member(Hashes, rank).to_string()))
            };
            let steps = Draw::new(&data, Hashes, &route).round(named(name), 40, usize::MAX);
            let ranks: Vec<_> = steps.iter().filter_map(rank).collect();
            assert_eq!(ranks.len(), 40);
            assert!(ranks.windows(2).all(|pair| (pair[1] + 1) % MEMBERS == pair[0] % MEMBERS), "{name}");
        }
    }

    #[test]
    fn insertions_land_where_their_names_say_whatever_the_scores() {
        for scores in ["integers", "doubles", "tied"] {
            assert_eq!(places("zadd-rising", scores), [MEMBERS; 40], "{scores}");
            assert_eq!(places("zadd-falling", scores), [0; 40], "{scores}");
            let anywhere = places("zadd-new", scores);
            let reaches = |quarter| anywhere.iter().any(|place| place * 4 / MEMBERS == quarter);
            assert!((0..4).all(reaches), "{scores}: {anywhere:?}");
        }
    }
}
