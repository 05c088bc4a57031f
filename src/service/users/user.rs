//! One user, and the ACL rules that define it.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::catalog::{self, OPERATIONS};
use super::patterns::Patterns;

/// A password, kept as a digest so that neither its text nor its length can leak.
#[derive(Clone, PartialEq)]
pub struct Password([u8; 32]);

/// Why a rule is refused. It quotes nothing of the rule, which could be a password.
pub type Complaint = Cow<'static, str>;

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub is_on: bool,
    pub needs_no_password: bool,
    passwords: Vec<Password>,
    /// Whether it may run each of [`OPERATIONS`].
    operations: Vec<bool>,
    /// The rules that produced `operations`, for ACL LIST.
    command_rules: Vec<String>,
    pub readable: Patterns,
    pub writable: Patterns,
    pub channels: Patterns,
}

impl Password {
    pub fn new(password: &[u8]) -> Self {
        Self(Sha256::digest(password).into())
    }

    fn from_hex(hex: &[u8]) -> Result<Self, Complaint> {
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        let bytes = hex.chunks(2).map(|pair| Some((digit(pair[0])? << 4) | digit(*pair.get(1)?)?));
        let digest = bytes.collect::<Option<Vec<u8>>>().and_then(|bytes| bytes.try_into().ok());
        digest.map(Self).ok_or_else(|| "a password's SHA-256 has 64 hexadecimal digits".into())
    }
}

impl User {
    /// A user who is off, and may do nothing.
    pub fn new(name: String) -> Self {
        Self {
            name,
            is_on: false,
            needs_no_password: false,
            passwords: Vec::new(),
            operations: vec![false; OPERATIONS.len()],
            command_rules: vec!["-@all".into()],
            readable: Patterns::default(),
            writable: Patterns::default(),
            channels: Patterns::default(),
        }
    }

    /// A user who may do everything.
    pub fn unrestricted(name: &str, password: Option<&[u8]>) -> Self {
        let mut user = Self::new(name.into());
        for rule in ["on", "nopass", "allkeys", "allchannels", "allcommands"] {
            user.apply(rule.as_bytes()).expect("these rules are sound");
        }
        password.into_iter().for_each(|password| user.add_password(Password::new(password)));
        user
    }

    /// Compares with all its passwords, each in constant time.
    pub fn accepts(&self, attempt: &Password) -> bool {
        let matches = self.passwords.iter().fold(Choice::from(0), |any, own| any | own.0.ct_eq(&attempt.0));
        self.is_on & (self.needs_no_password | bool::from(matches))
    }

    #[inline]
    pub fn may_run(&self, operation: usize) -> bool {
        self.operations[operation]
    }

    pub fn is_unrestricted(&self) -> bool {
        let patterns = [&self.readable, &self.writable, &self.channels];
        patterns.iter().all(|it| it.allows_all()) && !self.operations.contains(&false)
    }

    /// Applies one word of a line in the users file.
    pub fn apply(&mut self, rule: &[u8]) -> Result<(), Complaint> {
        match rule {
            [b'>'] => return Err("a password cannot be empty".into()),
            [b'>', password @ ..] => self.add_password(Password::new(password)),
            [b'#', hex @ ..] => self.add_password(Password::from_hex(hex)?),
            [b'<', password @ ..] => self.remove_password(&Password::new(password))?,
            [b'!', hex @ ..] => self.remove_password(&Password::from_hex(hex)?)?,
            [b'~', pattern @ ..] => self.allow_keys(b"rw", pattern)?,
            [b'%', rest @ ..] => {
                let tilde = rest.iter().position(|&byte| byte == b'~').ok_or(BAD_KEY_RULE)?;
                self.allow_keys(&rest[..tilde].to_ascii_lowercase(), &rest[tilde + 1..])?;
            }
            [b'&', pattern @ ..] if self.channels.allows_all() && pattern != b"*" => {
                return Err("all channels are allowed already: put `resetchannels` before it".into());
            }
            [b'&', pattern @ ..] => self.channels.add(pattern).map_err(|error| error.text)?,
            [b'+' | b'-', ..] => {
                self.apply_to_commands(String::from_utf8_lossy(rule).to_ascii_lowercase())?
            }
            [b'(', ..] => return Err("selectors are not supported: make a user for each".into()),
            _ => self.apply_keyword(&rule.to_ascii_lowercase())?,
        }
        Ok(())
    }

    /// Its line for ACL LIST. The hash of a weak password is as good as the password, so none is shown.
    pub fn describe(&self) -> Vec<u8> {
        let mut words =
            vec![format!("user {} {}", self.name, if self.is_on { "on" } else { "off" }).into_bytes()];
        let mut add = |marker: &str, text: &[u8]| words.push([marker.as_bytes(), text].concat());
        if self.needs_no_password {
            add("nopass", b"");
        }
        self.passwords.iter().for_each(|_| add("#(redacted)", b""));
        self.readable.texts().for_each(|text| add(if self.writable.lists(text) { "~" } else { "%R~" }, text));
        self.writable.texts().filter(|text| !self.readable.lists(text)).for_each(|text| add("%W~", text));
        if !self.channels.allows_all() {
            add("resetchannels", b"");
        }
        self.channels.texts().for_each(|text| add("&", text));
        self.command_rules.iter().for_each(|rule| add(rule, b""));
        words.join(&b' ')
    }

    fn apply_keyword(&mut self, keyword: &[u8]) -> Result<(), Complaint> {
        match keyword {
            b"on" | b"off" => self.is_on = keyword == b"on",
            b"nopass" | b"resetpass" => {
                (self.needs_no_password, self.passwords) = (keyword == b"nopass", Vec::new())
            }
            b"allkeys" => self.apply(b"~*")?,
            b"allchannels" => self.apply(b"&*")?,
            b"allcommands" => self.apply(b"+@all")?,
            b"nocommands" => self.apply(b"-@all")?,
            b"resetkeys" => (self.readable, self.writable) = Default::default(),
            b"resetchannels" => self.channels = Patterns::default(),
            b"reset" => *self = Self::new(std::mem::take(&mut self.name)),
            // Redis and Valkey write these when they save their users. They concern nothing that Zedline has.
            b"sanitize-payload" | b"skip-sanitize-payload" | b"clearselectors" | b"alldbs" => {}
            _ => return Err("there is no such rule".into()),
        }
        Ok(())
    }

    fn apply_to_commands(&mut self, rule: String) -> Result<(), Complaint> {
        let operations = catalog::select(&rule[1..]).ok_or("there is no such command or category")?;
        operations.into_iter().for_each(|operation| self.operations[operation] = rule.starts_with('+'));
        if &rule[1..] == "@all" {
            self.command_rules.clear();
        }
        self.command_rules.push(rule);
        Ok(())
    }

    fn allow_keys(&mut self, access: &[u8], pattern: &[u8]) -> Result<(), Complaint> {
        if !matches!(access, b"r" | b"w" | b"rw" | b"wr") {
            return Err(BAD_KEY_RULE.into());
        }
        // The rule would have no effect, though its author expects it to restrict the user.
        if self.readable.allows_all() && self.writable.allows_all() && pattern != b"*" {
            return Err("all keys are allowed already: put `resetkeys` before it".into());
        }
        for (letter, patterns) in [(b'r', &mut self.readable), (b'w', &mut self.writable)] {
            if access.contains(&letter) {
                patterns.add(pattern).map_err(|error| error.text)?;
            }
        }
        Ok(())
    }

    fn add_password(&mut self, password: Password) {
        self.needs_no_password = false;
        if !self.passwords.contains(&password) {
            self.passwords.push(password);
        }
    }

    fn remove_password(&mut self, password: &Password) -> Result<(), Complaint> {
        let place =
            self.passwords.iter().position(|own| own == password).ok_or("the user has no such password")?;
        self.passwords.remove(place);
        Ok(())
    }
}

const BAD_KEY_RULE: &str = "a key pattern starts with ~, %R~, %W~ or %RW~";
