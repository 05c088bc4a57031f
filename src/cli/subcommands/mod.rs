//! One file for each subcommand.

mod bench;
mod check;
mod cluster;
mod codegen;
mod export;
mod import;
mod restore;
pub mod serve;
mod shell;

use std::process::ExitCode;

use clap::Parser;

/// A fast, durable sorted-set server that speaks SBE and the Redis protocol.
#[derive(Parser)]
#[command(name = "zedline", version)]
enum Command {
    /// Run a server
    Serve(Box<serve::Options>),
    /// Send one command, or open a shell
    Cli(shell::Options),
    /// Measure a Zedline or Redis server
    Bench(bench::Options),
    /// Load an RDB or CSV file into a server, or copy a live Redis to it
    Import(import::Options),
    /// Save a server's data as a backup, an RDB file or a CSV file
    Export(export::Options),
    /// Generate a client or codecs for another language
    Codegen(codegen::Options),
    /// Print the SBE schema
    Schema,
    /// Verify a data directory or a backup, or salvage a damaged directory
    Check(check::Options),
    /// Write a backup, or the data as it was at a past time, to a new directory
    Restore(restore::Options),
    /// Create or inspect a cluster, or move a primary
    Cluster(cluster::Options),
}

/// Runs the program with this process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(options) => serve::run(&options),
        Command::Cli(options) => shell::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Import(options) => import::run(&options),
        Command::Export(options) => export::run(&options),
        Command::Codegen(options) => codegen::run(&options),
        Command::Schema => codegen::print_schema(),
        Command::Check(options) => check::run(&options),
        Command::Restore(options) => restore::run(&options),
        Command::Cluster(options) => cluster::run(&options),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

#[cfg(test)]
mod tests {
    use clap::{ArgAction, CommandFactory};

    /// The switches whose environment variable takes only `true` and `false`.
    fn strict_switches(command: &clap::Command) -> Vec<String> {
        let switches = command.get_arguments().filter(|flag| matches!(flag.get_action(), ArgAction::SetTrue));
        let takes_one = |flag: &clap::Arg| {
            flag.get_value_parser()
                .possible_values()
                .into_iter()
                .flatten()
                .any(|value| value.matches("1", false))
        };
        let strict = switches.filter(|flag| !takes_one(flag)).filter_map(clap::Arg::get_env);
        let names = strict.map(|name| name.display().to_string());
        names.chain(command.get_subcommands().flat_map(strict_switches)).collect()
    }

    #[test]
    fn every_switch_can_be_set_to_1_in_the_environment() {
        assert_eq!(strict_switches(&super::Command::command()), [""; 0]);
    }
}
