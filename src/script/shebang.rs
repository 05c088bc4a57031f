//! The optional first line of a script: `#!lua flags=no-writes,allow-oom`.

use crate::protocol::{Error, printable};

/// What a script declares about itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    /// It has a first line, and so counts as a writer unless that says otherwise.
    pub declared: bool,
    /// It only reads.
    pub no_writes: bool,
    /// It may add data when memory is full.
    pub allow_oom: bool,
    /// It must not run in a cluster.
    pub no_cluster: bool,
}

/// A script's flags and its code, which keeps its line numbers.
pub fn split(text: &[u8]) -> Result<(Flags, &[u8]), Error> {
    if !text.starts_with(b"#!") {
        return Ok((Flags::default(), text));
    }
    let complaint = |about: &str, word| Error::invalid(format!("{about}: {}", printable(word)));
    let end = text.iter().position(|&byte| byte == b'\n');
    let (line, code) = text.split_at(end.ok_or_else(|| Error::invalid("Invalid script shebang"))?);
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    if let Some(engine) = words.next().filter(|&engine| engine != b"#!lua") {
        return Err(complaint("Unexpected engine in script shebang", engine));
    }
    let mut flags = Flags { declared: true, ..Flags::default() };
    for word in words {
        let names =
            word.strip_prefix(b"flags=").ok_or_else(|| complaint("Unknown lua shebang option", word))?;
        for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
            match name {
                b"no-writes" => flags.no_writes = true,
                b"allow-oom" => flags.allow_oom = true,
                b"no-cluster" => flags.no_cluster = true,
                b"allow-stale" | b"allow-cross-slot-keys" => {}
                _ => return Err(complaint("Unexpected flag in script shebang", name)),
            }
        }
    }
    Ok((flags, code))
}
