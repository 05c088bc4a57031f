//! `zedline cli`.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use clap::{CommandFactory, Parser};

use crate::cli::shell::{Session, Shell};
use crate::cli::target::Target;
use crate::protocol::Order;

#[derive(Parser)]
#[command(bin_name = "zedline cli")]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// Print each reply as one line of JSON
    #[arg(long, env = "ZEDLINE_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
    /// The file for the shell's history, or `off` [default: ~/.zedline_history]
    #[arg(long, env = "ZEDLINE_HISTORY", value_name = "FILE")]
    history: Option<PathBuf>,
    /// How many entries `watch` shows
    #[arg(long, env = "ZEDLINE_TOP", value_name = "N", default_value_t = 10)]
    top: u64,
    /// Make `watch` show the lowest scores instead of the highest
    #[arg(long, env = "ZEDLINE_LOWEST", value_parser = BoolishValueParser::new())]
    lowest: bool,
    /// A command such as `ZRANGE board 0 -1 WITHSCORES`, `help`, or `watch KEY` for a live table.
    /// Without one, commands come from a prompt or from standard input
    #[arg(allow_hyphen_values = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<()> {
    let reordered = with_flags_first(&options.words)?.map(Options::parse_from);
    match run_shell(reordered.as_ref().unwrap_or(options)) {
        // A reader such as `head` may stop early. That is an error only if lines of input were left unrun.
        Err(error) if is_broken_pipe(&error) && !options.words.is_empty() => Ok(()),
        outcome => outcome,
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run_shell(options: &Options) -> Result<()> {
    let mut shell = Shell::new(Session::new(&options.target.connect, options.target.config()?), options.json);
    let words: Vec<_> = options.words.iter().map(|word| word.as_encoded_bytes()).collect();
    match words[..] {
        [] if io::stdin().is_terminal() => {
            let history = options.history.clone().or_else(|| Some(env::home_dir()?.join(".zedline_history")));
            shell.interact(history.as_deref().filter(|file| file.as_os_str() != "off"))
        }
        [] => shell.run_lines(io::stdin().lock()),
        // Redis's WATCH ends with its connection, so it would mean nothing here.
        [name, ref keys @ ..] if name.eq_ignore_ascii_case(b"watch") => {
            let [key] = keys else { bail!("usage: zedline cli watch KEY [--top N] [--lowest]") };
            shell.watch(key, if options.lowest { Order::Ascending } else { Order::Descending }, options.top)
        }
        _ => shell.run_command(&words),
    }
}

/// Returns the arguments with our flags moved in front of the command, or `None` if no flag follows it.
///
/// In order to accept `-inf`, clap treats everything after the command's name as its words. So without this,
/// `DEL k --connect URL` would delete on the default server. A mistyped flag is refused for the same reason.
fn with_flags_first(words: &[OsString]) -> Result<Option<Vec<OsString>>> {
    let mut arguments: Vec<_> = env::args_os().skip(1).collect();
    arguments.truncate(arguments.len() - words.len());
    if arguments.last().is_none_or(|last| last == "--") {
        return Ok(None);
    }
    let mut command = Options::command();
    command.build();
    let (mut kept, mut rest) = (Vec::new(), words.iter().cloned());
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy();
        let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
        match command.get_arguments().find(|flag| name.is_some() && flag.get_long() == name) {
            Some(flag) => {
                let value = (flag.get_action().takes_values() && !text.contains('=')).then(|| rest.next());
                arguments.extend([word].into_iter().chain(value.flatten()));
            }
            None if name.is_some_and(could_name_a_flag) => bail!(
                "there is no flag --{}: to send it as a word, put -- before the command",
                name.unwrap_or_default()
            ),
            None => kept.push(word),
        }
    }
    Ok((kept.len() < words.len()).then(|| [arguments, vec!["--".into()], kept].concat()))
}

fn could_name_a_flag(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}
