//! The users file: a line for each user, in the syntax of Redis's ACL file.

use std::collections::BTreeSet;

use super::user::User;
use crate::protocol::printable;

/// The users in a file's text, or what is wrong with it and where. That never quotes a password.
pub fn parse(text: &[u8]) -> Result<Vec<User>, String> {
    if text.contains(&0) {
        return Err("it is not plain text: save it as UTF-8".into());
    }
    let (mut users, mut names) = (Vec::new(), BTreeSet::new());
    let lines = text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    for (line, number) in lines.flat_map(|line| line.split(|&byte| byte == b'\r')).zip(1..) {
        // Files that were joined can have a byte-order mark on any line.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let user = parse_line(line).map_err(|complaint| format!("line {number}: {complaint}"))?;
        if !names.insert(user.name.clone()) {
            return Err(format!("line {number}: an earlier line has the user {} already", user.name));
        }
        users.push(user);
    }
    // A file that is being written is empty for a moment.
    if users.is_empty() { Err("it has no user".into()) } else { Ok(users) }
}

fn parse_line(line: &[u8]) -> Result<User, String> {
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let words: Vec<_> = words.take_while(|&word| word != b"#").collect();
    let mut user = match words[..] {
        [keyword, name, ..] if keyword.eq_ignore_ascii_case(b"user") => User::new(parse_name(name)?),
        _ => return Err("it must start with `user` and a name".into()),
    };
    for (place, rule) in words.iter().enumerate().skip(2) {
        user.apply(rule).map_err(|complaint| {
            // Any other word could be a password that lacks its `>`, or the rest of one that has a blank.
            let is_public = b"+-%~&".contains(&rule[0]) && !b"><".contains(&words[place - 1][0]);
            let quote = if is_public { format!(" ({})", printable(rule)) } else { String::new() };
            format!("word {}{quote}: {complaint}", place + 1)
        })?;
    }
    Ok(user)
}

fn parse_name(name: &[u8]) -> Result<String, String> {
    let is_sound = |name: &&str| {
        !name.starts_with(['>', '<', '#', '!', '~', '%', '&', '+']) && !name.contains(char::is_control)
    };
    let name = str::from_utf8(name).ok().filter(is_sound);
    name.map(String::from).ok_or_else(|| "the word after `user` must be a name, in UTF-8".into())
}
