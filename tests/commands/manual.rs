//! `docs/commands.md` lists exactly the commands of the table.

use zedline::gateway::{COMMANDS, find_command};

#[test]
fn the_manual_has_a_row_for_each_command() {
    let manual = include_str!("../../docs/commands.md");
    let (_, tables) = manual.split_once("## Every command").unwrap();
    let rows: Vec<_> = tables.lines().filter(|line| line.starts_with("| `")).collect();
    for (index, command) in COMMANDS.iter().enumerate() {
        let usage = format!("{} {}", command.name.to_uppercase(), command.syntax.replace('|', "\\|"));
        let row = format!("| `{}` | {} |", usage.trim_end(), command.summary);
        assert!(rows.contains(&row.as_str()), "docs/commands.md lacks the row\n{row}");
        assert_eq!(find_command(command.name.to_uppercase().as_bytes()), Some(index));
    }
    assert_eq!(rows.len(), COMMANDS.len());
}
