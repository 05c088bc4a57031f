//! Random inputs for the driver that get past the parsers, which random bytes rarely do.

use fastrand::Rng;

use super::driver::{LIBRARY_SCRIPTS, SEPARATOR};

const FUNCTIONS: &str = "assert error pcall xpcall select unpack next rawget rawset rawequal tonumber tostring \
    setmetatable getmetatable load loadstring collectgarbage \
    coroutine.create coroutine.resume coroutine.wrap coroutine.yield coroutine.status \
    table.concat table.insert table.remove table.sort table.maxn table.foreach table.foreachi \
    string.byte string.char string.find string.format string.gmatch string.gsub string.match string.rep \
    string.reverse string.sub math.max math.random math.ldexp bit.tohex bit.lshift bit.band \
    cjson.encode cjson.decode cjson.encode_sparse_array cjson.encode_number_precision \
    cmsgpack.pack cmsgpack.unpack cmsgpack.unpack_one cmsgpack.unpack_limit struct.pack struct.unpack struct.size \
    redis.call redis.pcall redis.error_reply redis.status_reply redis.sha1hex redis.setresp redis.log";
const NUMBERS: &str = "0 1 2 3 -1 -2 0.5 40 255 8000 2147483647 -2147483648 4294967296 9223372036854775807 \
    -9223372036854775808 1e308";
const VALUES: &str = "nil true false 0/0 1/0 -1/0 a b c a b c _G string cjson.null ARGV ARGV[1] ARGV[2] '' 'err' \
    '.' '(.)(.-)' '%s%q%99d' '%5.99f' 'i2c0s' 'return...' ('ab'):rep(300) {1,2,3} {[2^30]=1} {map=a} {set=a}";

/// Pieces of texts, between bars.
const JSON: &[u8] =
    b"[|]|{|}|,|:|\"k\":|\"|\\|\\u|d83d|\\ude00|00e9|1|-2.5e3|1e999|null|true| |[1,{\"k\":[]}]";
const MSGPACK: &[u8] =
    b"\x00|\x01|\x02|\x7f|\xff|\x81|\x82|\x91|\x93|\xa1|\xa3|\xc0|\xc1|\xc3|\xc4|\xca|\xcb|\xcf|\xd3|\
    \xd9|\xdb|\xdc|\xdd|\xde|\xdf|\xff\xff\xff\xff";
const FORMAT: &[u8] = b"b|B|h|l|T|i|I3|i0|i16|i32|f|d|x|c|c0|c3|s|<|>|!|!2|!64|2147483647| ";
const PATTERN: &[u8] =
    b"a|b|.|%a|%D|%z|[ab]|[^a]|[a-|[|]|*|+|-|?|(|)|()|(.)|(a*)|^|$|%1|%0|%b()|%b|%f[a]|%f|%|\x00";
const SUBJECT: &[u8] = b"a|aaaa|b|1| |(|)|\x00|\x03|\xff|01234567";

pub fn generate(random: &mut Rng) -> Vec<u8> {
    let choice = random.usize(..2 * LIBRARY_SCRIPTS.len());
    let pieces: &[&[u8]] = match choice {
        0 => &[JSON],
        1 => &[MSGPACK],
        2 => &[FORMAT, SUBJECT],
        3 => &[SUBJECT, PATTERN, b"x|%0|%1|%2|%%|%"],
        _ => &[[JSON, MSGPACK, FORMAT, SUBJECT][choice % 4], PATTERN],
    };
    let mut words: Vec<_> = pieces.iter().map(|pieces| text(random, pieces)).collect();
    if choice >= LIBRARY_SCRIPTS.len() {
        words.insert(0, format!("local a, b, c = {{}}, 'text', 2 {}", block(random, 3)).into());
    }
    words.extend([pick(random, NUMBERS).into(), pick(random, NUMBERS).into()]);
    let mut input = [vec![choice as u8], words.join(&SEPARATOR)].concat();
    if random.u8(..8) == 0 {
        let at = random.usize(..input.len());
        input[at] = random.u8(..);
    }
    input
}

fn pick(random: &mut Rng, words: &'static str) -> &'static str {
    random.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

/// A few pieces, of which one is now and then repeated past the limits on nesting.
fn text(random: &mut Rng, pieces: &[u8]) -> Vec<u8> {
    let pieces: Vec<_> = pieces.split(|&byte| byte == b'|').collect();
    let piece = |_| random.choice(&pieces).unwrap().repeat(if random.u8(..40) == 0 { 1100 } else { 1 });
    (0..8).map(piece).collect::<Vec<_>>()[..random.usize(1..=8)].concat()
}

fn block(random: &mut Rng, depth: u8) -> String {
    let statement = |random: &mut Rng| {
        let (variable, value) = (pick(random, "a b c"), expression(random, depth));
        match random.u8(..12) {
            // A collection frees whatever native code holds without having it on the stack.
            0 | 1 => "collectgarbage();".to_owned(),
            2 => format!("pcall(function() a[{value}] = {variable} end);"),
            3 => format!("for _ = 1, {} do {variable} = {value} end", pick(random, "2 2 30 300 1/0")),
            _ => format!("{variable} = {value};"),
        }
    };
    let statements: Vec<_> = (0..random.u8(1..=1 + depth)).map(|_| statement(random)).collect();
    format!("{} return {}", statements.join(" "), expression(random, depth))
}

fn expression(random: &mut Rng, depth: u8) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        let words = if random.u8(..3) == 0 { NUMBERS } else { VALUES };
        return pick(random, words).to_owned();
    };
    let list = |random: &mut Rng| {
        let items: Vec<_> = (0..random.u8(1..=4)).map(|_| expression(random, depth)).collect();
        items.join(", ")
    };
    match random.u8(..16) {
        0 => pick(random, FUNCTIONS).to_owned(),
        1 => format!("{{{}}}", list(random)),
        2 => format!("function(...) {} end", block(random, depth)),
        3 => {
            let event = pick(random, "__index __newindex __call __tostring __concat __lt __gc __mode");
            format!("setmetatable({{}}, {{{event} = function(...) {} end}})", block(random, depth))
        }
        4 => format!("select(-1, pcall(coroutine.wrap(function(...) {} end)))", block(random, depth)),
        5 => format!("select(-1, pcall(string.gsub, b, '.', function(...) {} end))", block(random, depth)),
        6 => format!("select(-1, pcall({}, {}))", pick(random, "a b c"), list(random)),
        7..12 => format!("select(-1, pcall({}, {}))", pick(random, FUNCTIONS), list(random)),
        _ => expression(random, 0),
    }
}
