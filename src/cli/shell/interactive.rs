//! The prompt, with its history.

use std::path::Path;

use anyhow::Result;
use bumpalo::Bump;
use console::Term;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::assist::Assistant;
use super::{Outcome, Shell};
use crate::cli::interrupt;
use crate::client;
use crate::gateway::{find_command, split_words};
use crate::protocol::ErrorCode;

const HISTORY_LINES: usize = 1000;

impl Shell {
    /// Prompts for commands until the user leaves. `history` is a file that only its owner can read.
    pub fn interact(&mut self, history: Option<&Path>) -> Result<()> {
        self.log_in()?;
        let config = Config::builder().max_history_size(HISTORY_LINES)?.history_ignore_space(true);
        let mut editor =
            Editor::<_, FileHistory>::with_config(config.completion_type(CompletionType::List).build())?;
        editor.set_helper(Some(Assistant));
        // The editor changes the permissions of its history file, so it must not be given /dev/null.
        let mut history =
            history.filter(|file| !file.exists() || file.is_file() && editor.load_history(file).is_ok());
        eprintln!("Connected to {}. HELP lists the commands.", self.session.url());
        loop {
            let prompt = self
                .session
                .queued()
                .map_or("zedline> ".into(), |queued| format!("zedline (multi {queued})> "));
            let typed = match editor.readline(&prompt) {
                Ok(typed) => typed,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            interrupt::arm(&[libc::SIGINT]);
            // A paste can be several lines, and those after a failure may depend on it.
            for line in typed.lines().take_while(|_| !interrupt::is_pending()) {
                if is_free_of_passwords(line)
                    && editor.add_history_entry(line)?
                    && let Some(Err(error)) = history.map(|file| editor.append_history(file))
                {
                    eprintln!("warning: the history is not being saved: {error}");
                    history = None;
                }
                match self.run_line(line.as_bytes()) {
                    Ok(Outcome::Quit) => return Ok(()),
                    Ok(Outcome::Done) => {}
                    Err(error) => {
                        eprintln!("{} {error:#}", console::style("error:").for_stderr().red());
                        break;
                    }
                }
            }
        }
    }

    /// Connects, asking for the password if the server wants one and none was given.
    fn log_in(&mut self) -> Result<()> {
        let Err(error) = self.session.client() else { return Ok(()) };
        let refusal = error.downcast_ref().and_then(client::Error::code);
        let wants_password = matches!(refusal, Some(ErrorCode::WrongPassword | ErrorCode::NoAuth));
        if !wants_password || self.session.config.password.is_some() {
            return Err(error);
        }
        let terminal = Term::stderr();
        terminal.write_str("Password: ")?;
        self.session.config.password = Some(terminal.read_secure_line()?);
        self.session.client().map(drop)
    }
}

/// An unknown command counts as secret too: it could be a mistyped AUTH, or a password pasted in the wrong place.
fn is_free_of_passwords(line: &str) -> bool {
    let scratch = Bump::new();
    let Ok([name, arguments @ ..]) = split_words(line.as_bytes(), &scratch) else { return false };
    match &name.to_ascii_lowercase()[..] {
        b"auth" | b"hello" => false,
        // Zedline has no SETUSER, but those who come from Redis will try it.
        b"acl" => arguments.len() <= 1,
        b"config" => arguments.first().is_some_and(|action| action.eq_ignore_ascii_case(b"get")),
        name => name == b"help" || find_command(name).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::is_free_of_passwords;

    #[test]
    fn history_takes_no_line_that_could_hold_a_password() {
        let secret = [
            "AUTH pw",
            "\"auth\" u pw",
            "atuh pw",
            "pw",
            "auth 'pw",
            "hello 3 AUTH u pw",
            "config set requirepass pw",
            "acl setuser ann >pw",
        ];
        assert_eq!(secret.into_iter().find(|line| is_free_of_passwords(line)), None);
        assert!(["ZADD auth 1 a", "help auth", "CONFIG GET *"].into_iter().all(is_free_of_passwords));
    }
}
