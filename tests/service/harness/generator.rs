//! Random commands, mostly sound, on a few keys.

use fastrand::Rng;

pub type Command = Vec<Vec<u8>>;

/// One template for each way to use a data command. A word in lower case names a pool. `a|b` is a choice,
/// `a,b` a sequence, `a?` is optional and `a+` repeats. The keys `x` and `y` hold only scores of 0.
/// `kinded` is a key with the options of its usual kind.
pub const TEMPLATES: &[&str] = &[
    "ZADD set entries",
    "ZADD set entries",
    "ZADD set NX|XX? GT|LT? CH? entries",
    "ZADD set NX|XX? GT|LT? CH? INCR score member",
    "ZADD lexset tied",
    "ZL.ADD kinded wholes",
    "ZL.ADD kinded WITHVALUES orders",
    "ZL.ADD kinded PX,span? WITHVALUES orders",
    "ZL.ADD kinded NX|XX? GT|LT? CH? PX,span? WITHVALUES score,member,score+",
    "ZL.ADD set INT64? FIFO,ASC|FIFO,DESC? NX|XX? GT|LT? INCR PX,span? whole member",
    "ZADD set NX|XX? CH? wholes",
    "ZL.GET set member+",
    "ZL.LEVELS set ASC|DESC count",
    "ZL.TAKE set MIN|MAX score|inf|-inf quantity ALL?",
    "ZL.TAKE p MIN whole quantity REST q member",
    "ZL.TAKE v MAX whole quantity REST u member INT64",
    "ZL.TAKE set MIN|MAX score quantity REST set member INT64?",
    "ZL.STATS set bound bound VALUES? BUCKET,score? QUANTILES,fraction,fraction?",
    "ZRANGE set rank rank REV? WITHVALUES",
    "ZRANGE set bound bound BYSCORE REV? LIMIT,count,rank? WITHVALUES",
    "ZRANGE lexset|set lex lex BYLEX REV? WITHVALUES",
    "ZUNION|ZINTER|ZDIFF sets REV? LIMIT count rank WITHSCORES?",
    "ZINCRBY set score|whole member",
    "ZREM set|lexset member+",
    "ZREMRANGEBYRANK set rank rank",
    "ZREMRANGEBYSCORE set bound bound",
    "ZREMRANGEBYLEX lexset lex lex",
    "ZCARD set",
    "ZSCORE set member",
    "ZMSCORE set member+",
    "ZRANK set|lexset member WITHSCORE?",
    "ZREVRANK set|lexset member WITHSCORE?",
    "ZCOUNT set bound bound",
    "ZLEXCOUNT lexset lex lex",
    "ZRANDMEMBER set rank|rank,WITHSCORES?",
    "ZSCAN set 0 MATCH,pattern? COUNT 100000 NOSCORES?",
    "ZRANGE set rank rank REV? WITHSCORES?",
    "ZRANGE set bound bound BYSCORE REV? LIMIT,count,rank? WITHSCORES?",
    "ZRANGE lexset lex lex BYLEX REV? LIMIT,count,rank?",
    "ZREVRANGE set rank rank WITHSCORES?",
    "ZRANGEBYSCORE set bound bound WITHSCORES? LIMIT,rank,rank?",
    "ZREVRANGEBYSCORE set bound bound LIMIT,rank,rank? WITHSCORES?",
    "ZRANGEBYLEX lexset lex lex LIMIT,rank,rank?",
    "ZREVRANGEBYLEX lexset lex lex LIMIT,rank,rank?",
    "ZRANGESTORE target set rank rank REV?",
    "ZRANGESTORE target set bound bound BYSCORE REV? LIMIT,count,rank?",
    "ZRANGESTORE target lexset lex lex BYLEX REV? LIMIT,count,rank?",
    "ZPOPMIN set count?",
    "ZPOPMAX set count?",
    "ZMPOP sets MIN|MAX COUNT,count?",
    "BZPOPMIN set+ timeout",
    "BZPOPMAX set+ timeout",
    "BZMPOP timeout sets MIN|MAX COUNT,count?",
    "ZUNION sets WEIGHTS,weights? AGGREGATE,aggregate? WITHSCORES?",
    "ZINTER sets AGGREGATE,aggregate? WEIGHTS,weights? WITHSCORES?",
    "ZDIFF sets WITHSCORES?",
    "ZUNIONSTORE target sets WEIGHTS,weights? AGGREGATE,aggregate?",
    "ZINTERSTORE target sets WEIGHTS,weights? AGGREGATE,aggregate?",
    "ZDIFFSTORE target sets",
    "ZINTERCARD sets LIMIT,count?",
    "GOBLIN.ZWINDOW set score score count member",
    "GOBLIN.MEMORY set",
    "GOBLIN.OPTIMIZE set fraction?",
    "ZL.RANK set ASC|DESC member+",
    "ZL.AROUND set ASC|DESC member count count",
    "ZL.ADDCAPPED set HIGHEST|LOWEST count|300 NX|XX? GT|LT? entries",
    "ZL.POP set MIN|MAX bound bound COUNT,count?",
    "ZL.POPDUE set COUNT,count? LEASE,count? BLOCK,count?",
    "ZL.LEASE set count COUNT,count? BLOCK,count?",
    "ZL.ACK set member token",
    "ZL.RETRY set member token count",
    "ZL.STATS set bound bound QUANTILES,fraction,fraction?",
    "ZMOVE set target MIN|MAX|BYSCORE,bound,bound COUNT,count?",
    "BZMOVE set target MIN|MAX timeout COUNT,count?",
    "ZMOVEMEMBER set target NX|XX? MEMBERS 2 member member",
    "ZEXPIRE set span NX|XX|GT|LT? MEMBERS 2 member member",
    "ZPEXPIRE set span NX|XX|GT|LT? MEMBERS 2 member member",
    "ZEXPIREAT set second NX|XX|GT|LT? MEMBERS 2 member member",
    "ZPEXPIREAT set millisecond MEMBERS 2 member member NX|XX|GT|LT?",
    "ZTTL set MEMBERS 2 member member",
    "ZPTTL set MEMBERS 2 member member",
    "ZEXPIRETIME set MEMBERS 1 member",
    "ZPEXPIRETIME set MEMBERS 1 member",
    "ZPERSIST set MEMBERS 2 member member",
    "DEL key",
    "UNLINK target target",
    "EXISTS key+",
    "TYPE key",
    "RENAME key target",
    "RENAMENX key target",
    "COPY key target DB,0? REPLACE?",
    "SCAN 0 MATCH,pattern? COUNT 100000 TYPE,type?",
    "KEYS pattern",
    "DBSIZE",
    "FLUSHDB SYNC|ASYNC?",
    "FLUSHALL SYNC|ASYNC?",
    "EXPIRE key span NX|XX? GT|LT?",
    "PEXPIRE key span NX|XX? GT|LT?",
    "EXPIREAT key second NX|XX? GT|LT?",
    "PEXPIREAT key millisecond NX|XX? GT|LT?",
    "TTL key",
    "PTTL key",
    "EXPIRETIME key",
    "PEXPIRETIME key",
    "PERSIST key",
    "SET string value NX|XX|IFEQ,value|IFNE,value|IFDEQ,digest|IFDNE,digest? GET? KEEPTTL?",
    "SET string value EX,span|PX,span|EXAT,second|PXAT,millisecond NX|XX? GET?",
    "SETEX string span value",
    "PSETEX string span value",
    "SETNX string value",
    "GET string",
    "MGET key+",
    "GETDEL string",
    "STRLEN string",
    "INCR string",
    "INCRBY string value",
    "DECR string",
    "DECRBY string value",
    "HSET hash field,value+",
    "HSETNX hash field value",
    "HGET hash field",
    "HMGET hash field+",
    "HDEL hash field+",
    "HEXISTS hash field",
    "HLEN hash",
    "HGETALL hash",
    "HINCRBY hash field value",
    "WATCH key+",
    "UNWATCH",
    "ECHO value",
];

const ODD_SCORES: &str = "inf -inf +inf Infinity -0 0.0 +5 1e3 .5 5. -1.5e-7 0.1 32767 32768 -32769 2147483648 \
                          9007199254740993 1e17 5e18 1.7976931348623157e308 5e-324 1800000000.25 007";
const ODD_WHOLES: &str = "9223372036854775807 9223372036854775806 -9223372036854775808 -9223372036854775807 \
                          9007199254740993 1800000000123456789 4294967296 -1 1800000000000";
const KINDED: &str = "a|p,FIFO,ASC|q,FIFO,DESC|r,INT64|u,INT64,FIFO,ASC|v,FIFO,DESC,INT64";
const VALUES: &str = "0 1 -1 42 007 +1 1.5 text 9223372036854775807 -9223372036854775808";
const PATTERNS: &str = r"* m1* m? *1 ?*2* m[0-3] m[^1]* m[3-1]? [a-c] [^ab] \m1 m[12 m[] m[\]1] m1\ ? []";
const STRAY_WORDS: &str = "NX XX GT LT CH INCR REV BYSCORE BYLEX LIMIT WITHSCORES WITHSCORE WEIGHTS AGGREGATE MIN \
                           MAX COUNT MATCH TYPE NOSCORES NOVALUES GET KEEPTTL EX PX REPLACE DB junk nan inf -inf (1 [a \
                           + - 0 1 2 -1 1.5 1e999 -0 a s 9223372036854775807 -9223372036854775808 9223372036854775808";

pub struct Generator {
    pub random: Rng,
    /// How many members there are to choose from, which decides how large sets get.
    members: usize,
    /// The number of keys that `sets` gave last.
    sources: usize,
}

impl Generator {
    pub fn new(seed: u64, members: usize) -> Self {
        Self { random: Rng::with_seed(seed), members, sources: 0 }
    }

    /// One command, or now and then a transaction.
    pub fn step(&mut self) -> Vec<Command> {
        if self.random.u8(..12) > 0 {
            return vec![self.command()];
        }
        let queued: Vec<_> = (0..self.random.usize(..6))
            .map(|_| if self.random.u8(..40) == 0 { self.expand("MULTI") } else { self.command() })
            .collect();
        [vec![self.expand("MULTI")], queued, vec![self.expand("EXEC|EXEC|EXEC|EXEC|DISCARD")]].concat()
    }

    pub fn command(&mut self) -> Command {
        let template = match TEMPLATES[self.random.usize(..TEMPLATES.len())] {
            flush if flush.starts_with("FLUSH") && self.random.u8(..8) > 0 => TEMPLATES[0],
            template => template,
        };
        let mut words = self.expand(template);
        while self.random.u8(..5) == 0 {
            self.spoil(&mut words);
        }
        words
    }

    pub fn expand(&mut self, template: &str) -> Command {
        let mut words = Vec::new();
        for part in template.split(' ') {
            let repeats = match part.as_bytes().last() {
                Some(b'?') => usize::from(self.random.u8(..5) < 2),
                Some(b'+') => self.random.usize(1..4),
                _ => 1,
            };
            for _ in 0..repeats {
                let choices: Vec<_> = part.trim_end_matches(['?', '+']).split('|').collect();
                for name in choices[self.random.usize(..choices.len())].split(',') {
                    words.extend(self.words(name));
                }
            }
        }
        words
    }

    fn spoil(&mut self, words: &mut Command) {
        let (at, stray) = (self.random.usize(1..=words.len()), self.pick(STRAY_WORDS));
        match self.random.u8(..6) {
            0 => words.iter_mut().for_each(|word| word.make_ascii_lowercase()),
            1 => words.truncate(at),
            2 if at < words.len() => _ = words.remove(at),
            3 if at < words.len() => words[at] = stray,
            4 => words.extend_from_within(at..),
            _ => words.insert(at, stray),
        }
    }

    fn words(&mut self, name: &str) -> Command {
        let many = if self.random.bool() { self.random.usize(1..=self.members) } else { 1 };
        let (template, times) = match name {
            "entries" => ("score member", many),
            "wholes" => ("whole member", many),
            // No more words than `entries`, which Lua can still unpack.
            "orders" => ("whole member quantity", (2 * many).div_ceil(3)),
            "kinded" => (KINDED, 1),
            "tied" => ("0 member", many),
            "weights" => ("0|1|2|-1|0.5|inf", self.sources),
            "sets" => {
                self.sources = self.random.usize(1..=4);
                let keys = (0..self.sources).flat_map(|_| self.expand("set|set|set|lexset")).collect();
                return [vec![self.sources.to_string().into()], keys].concat();
            }
            _ => return vec![self.word(name)],
        };
        (0..times).flat_map(|_| self.expand(template)).collect()
    }

    fn word(&mut self, name: &str) -> Vec<u8> {
        let (is_odd, size) = (self.random.u8(..10) == 0, self.members as i64);
        let number = match name {
            "set" | "string" | "hash" | "target" if is_odd => return self.word("key"),
            "key" | "set" if self.random.u8(..3) == 0 => return self.pick("p q r u v"),
            "key" => return self.pick("a b c d e s t h none"),
            "set" => return self.pick("a a b b c d"),
            "lexset" => return self.pick("x x x y"),
            "target" => return self.pick("d d e"),
            "string" => return self.pick("s t"),
            "hash" => return self.pick("h"),
            "field" => return self.pick("f g h i j"),
            "value" => return self.pick(VALUES),
            // The first is the digest of `1`.
            "digest" => return self.pick("65cd25028f98f158 65CD25028F98F158 0123456789abcdef 12"),
            "pattern" => return self.pick(PATTERNS),
            "type" => return self.pick("zset string HASH list"),
            "aggregate" => return self.pick("SUM MIN max COUNT"),
            "timeout" => return self.pick("0.001 0.002 0 -1"),
            "fraction" => return self.pick("0 0.01 0.5 0.9 1 1.5"),
            "member" => return self.member(is_odd),
            "score" if is_odd => return self.pick(ODD_SCORES),
            "whole" if is_odd => return self.pick(ODD_WHOLES),
            "bound" if is_odd => return self.pick("-inf +inf (-inf (inf 1e999"),
            "bound" if self.random.u8(..3) == 0 => return [b"(".to_vec(), self.word("score")].concat(),
            "bound" => return self.word("score"),
            "lex" if self.random.u8(..4) == 0 => return self.pick("- +"),
            "lex" => return [self.pick("( ["), self.member(is_odd)].concat(),
            "score" if self.random.u8(..4) == 0 => return (self.random.f64() * 50.0).to_string().into(),
            "quantity" => self.random.i64(1..40),
            "score" | "whole" => self.random.i64(-size / 8..size / 4 + 3),
            "rank" => self.random.i64(-size..size) / self.random.i64(1..8),
            "count" => self.random.i64(0..=size) / self.random.i64(1..16),
            "token" => super::START_MS * 1024 + self.random.i64(0..size),
            "span" if is_odd => self.random.i64(-2..200),
            "span" => self.random.i64(10_000_000..10_000_000_000),
            "second" | "millisecond" if is_odd => 1000,
            "second" => 100_000_000_000 + self.random.i64(0..4),
            "millisecond" => 100_000_000_000_000 + self.random.i64(0..4) * 500,
            literal => return literal.into(),
        };
        number.to_string().into()
    }

    fn member(&mut self, is_odd: bool) -> Vec<u8> {
        let index = self.random.usize(..self.members);
        match index % 5 {
            _ if !is_odd => format!("m{index}").into(),
            0 => Vec::new(),
            1 => [b"\0\xff\r\n", &index.to_le_bytes()[..2]].concat(),
            2 => index.to_string().into(),
            _ => format!("{index:p>width$}", width = 40 * (index % 9)).into(),
        }
    }

    fn pick(&mut self, words: &str) -> Vec<u8> {
        self.random.choice(words.split(' ').collect::<Vec<_>>()).unwrap().into()
    }
}
