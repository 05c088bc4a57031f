//! Help, from the table of commands.

use std::fmt::Write;

use crate::gateway::{COMMANDS, Command, Words, find_command};
use crate::protocol::{Value, printable};

const LINE_WIDTH: usize = 80;

/// The groups of commands, in the table's order.
pub fn groups() -> impl Iterator<Item = &'static str> {
    let mut seen = Vec::new();
    COMMANDS.iter().map(|command| command.group).filter(move |group| {
        let is_new = !seen.contains(group);
        seen.push(group);
        is_new
    })
}

/// About a command or a group, or with no topic about all.
pub fn about(topics: Words<'_>) -> Value {
    let Some(&topic) = topics.first() else { return Value::Text(overview()) };
    let group = topic.strip_prefix(b"@").unwrap_or(topic);
    let commands: Vec<_> = match find_command(topic) {
        Some(index) => vec![usage(&COMMANDS[index])],
        None => COMMANDS
            .iter()
            .filter(|command| group.eq_ignore_ascii_case(command.group.as_bytes()))
            .map(usage)
            .collect(),
    };
    if commands.is_empty() {
        return Value::Error(format!("ERR no command or group is called '{}'", printable(topic)));
    }
    Value::Text(commands.join("\n"))
}

fn usage(command: &Command) -> String {
    let call = format!("{} {}", command.name.to_uppercase(), command.syntax);
    format!("{}\n    {}", call.trim_end(), command.summary)
}

fn overview() -> String {
    let mut text = String::new();
    for group in groups() {
        write!(text, "@{group}").expect("a string takes any text");
        let mut column = LINE_WIDTH;
        for command in COMMANDS.iter().filter(|command| command.group == group) {
            if column + command.name.len() >= LINE_WIDTH {
                (text, column) = (text + "\n ", 1);
            }
            text = text + " " + &command.name.to_uppercase();
            column += 1 + command.name.len();
        }
        text.push('\n');
    }
    text + "\nHELP COMMAND and HELP @GROUP say more. Tab completes, and EXIT or Ctrl-D leaves."
}
