//! The Lua layer alone, in this process, so that `.ci/steps/memory-check` can run it under valgrind.
#![cfg(feature = "server")]

mod driver;
mod inputs;

/// Runs an input, and shows it if it panics.
fn run(input: &[u8]) -> bool {
    std::panic::catch_unwind(|| driver::run(input)).unwrap_or_else(|_| panic!("on {}", input.escape_ascii()))
}

fn run_script(text: &str) -> bool {
    run(&[&[driver::LIBRARY_SCRIPTS.len() as u8], text.as_bytes(), &[driver::SEPARATOR, b'v']].concat())
}

/// `ZEDLINE_LUA_INPUTS` sets how many.
#[test]
fn random_inputs_break_nothing() {
    let count = std::env::var("ZEDLINE_LUA_INPUTS").map_or(2000, |count| count.parse().unwrap());
    let mut finished = [0; 8];
    for seed in 0..count {
        let input = inputs::generate(&mut fastrand::Rng::with_seed(seed));
        finished[usize::from(input[0] % 8)] += u64::from(run(&input));
    }
    assert!(finished.iter().all(|&finished| finished > count / 500), "too few get far: {finished:?}");
}

#[test]
fn the_recorded_scripts_harm_no_later_one() {
    let lines = include_str!("../scripting/cases.txt").lines();
    let scripts = lines.filter(|line| !line.is_empty() && !line.starts_with("# ")).step_by(2);
    assert!(scripts.filter(|script| run_script(&script.replace('¶', "\n"))).count() > 50);
}

/// A limit unwinds Lua by a jump, past native frames that hold buffers and borrowed strings.
#[test]
fn a_limit_can_strike_inside_any_callback() {
    let excesses = ["while true do end", "string.rep('x', 2^30)", "('a'):rep(99):find(('a*'):rep(9) .. 'b')"];
    let callers = [
        "pcall(f)",
        "xpcall(error, f)",
        "coroutine.wrap(f)()",
        "('abc'):gsub('c', f)",
        "('abc'):gsub('c', setmetatable({}, {__index = f}))",
        "table.sort({3, 2, 1}, f)",
        "load(f)",
    ];
    for caller in callers {
        for excess in excesses {
            let script = format!("local function f() collectgarbage(); {excess} end; {caller} return 1");
            assert!(!run_script(&script), "{script}");
        }
        let harmless = format!("local function f() collectgarbage() end; {caller} return 1");
        assert!(run_script(&harmless), "{harmless}");
    }
}
