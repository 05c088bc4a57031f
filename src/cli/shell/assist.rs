//! Completion and hints while a line is typed, from the table of commands.

use std::borrow::Cow;

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

use super::help;
use crate::gateway::{COMMANDS, Command, find_command};

pub struct Assistant;

fn command_of(line: &str) -> Option<&'static Command> {
    find_command(line.split_whitespace().next()?.as_bytes()).map(|index| &COMMANDS[index])
}

/// Where the last word of `line` starts, and what it could become.
fn completions(line: &str) -> (usize, Vec<String>) {
    let (before, word) = line.split_at(line.trim_end_matches(|c: char| !c.is_whitespace()).len());
    let names = COMMANDS.iter().map(|command| command.name.to_owned());
    let choices: Vec<String> = match before.trim() {
        "" => names.chain(["help".into(), "exit".into()]).collect(),
        first if first.eq_ignore_ascii_case("help") => {
            names.chain(help::groups().map(|group| format!("@{group}"))).collect()
        }
        _ => {
            let words = command_of(before).map_or("", |command| command.syntax).split([' ', '[', ']', '|']);
            words.filter(|word| word.starts_with(char::is_uppercase)).map(str::to_lowercase).collect()
        }
    };
    let matching = choices.into_iter().filter(|choice| choice.starts_with(&word.to_lowercase()));
    let in_case =
        |choice: String| if word.contains(char::is_lowercase) { choice } else { choice.to_uppercase() };
    let mut completions: Vec<_> = matching.map(in_case).collect();
    completions.sort_unstable();
    completions.dedup();
    if let [only] = &mut completions[..] {
        only.push(' ');
    }
    (before.len(), completions)
}

/// The syntax of the arguments that are still to be typed. Required ones drop out one by one, and options stay.
fn remaining_syntax(line: &str) -> Option<&'static str> {
    let mut syntax = command_of(line)?.syntax;
    for _ in line.split_whitespace().skip(1) {
        let (word, rest) = syntax.split_once(' ').unwrap_or((syntax, ""));
        if word.starts_with('[')
            || word.starts_with(char::is_uppercase) && rest.contains('|') && !word.contains('|')
        {
            break;
        }
        syntax = rest;
    }
    Some(syntax)
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(completions(&line[..cursor]))
    }
}

/// A hint that the right arrow does not insert.
pub struct Syntax(&'static str);

impl Hint for Syntax {
    fn display(&self) -> &str {
        self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Syntax;

    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<Syntax> {
        remaining_syntax(line).filter(|_| cursor == line.len() && line.ends_with(' ')).map(Syntax)
    }
}

impl Highlighter for Assistant {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        console::style(hint).dim().to_string().into()
    }
}

impl Validator for Assistant {}

impl Helper for Assistant {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_commands_options_and_topics_in_the_case_typed() {
        assert_eq!(completions("zpop"), (0, vec!["zpopmax".into(), "zpopmin".into()]));
        assert_eq!(completions("ZRANGE é 0 -1 WITHS"), (15, vec!["WITHSCORES ".into()]));
        assert_eq!(completions("help @sor"), (5, vec!["@sorted-set ".into()]));
        assert_eq!(completions("nonsense x"), (9, vec![]));
    }

    #[test]
    fn hints_at_what_is_still_to_come() {
        assert_eq!(remaining_syntax("zscore "), Some("key member"));
        assert_eq!(remaining_syntax("ZRANK board ann "), Some("[WITHSCORE]"));
        assert_eq!(remaining_syntax("nonsense "), None);
    }
}
