//! `cjson.decode`, with cjson's messages.

use std::borrow::Cow;
use std::ffi::c_int;

use super::json::{ESCAPES, MAX_DEPTH};
use crate::script::stack::{Fallible, Fault, Stack};

pub fn decode(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments != 1 {
        return Err(Fault::Argument(1, "expected 1 argument".into()));
    }
    let mut parser = Parser { text: stack.string_argument(1)?, at: 0, token_at: 0 };
    let first = parser.token();
    parser.value(stack, first, 1)?;
    match parser.token() {
        Token::End => Ok(1),
        token => Err(parser.expected("the end", &token)),
    }
}

enum Token<'a> {
    Mark(u8),
    String(Cow<'a, [u8]>),
    Number(f64),
    Boolean(bool),
    Null,
    End,
    Invalid(&'static str),
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    token_at: usize,
}

impl<'a> Parser<'a> {
    fn value(&mut self, stack: &mut Stack<'_>, token: Token<'_>, depth: usize) -> Fallible {
        match token {
            Token::String(text) => stack.push_bytes(&text),
            Token::Number(number) => stack.push_number(number),
            Token::Boolean(truth) => stack.push_boolean(truth),
            Token::Null => stack.push_null(),
            Token::Mark(b'[' | b'{') if depth > MAX_DEPTH => Err(Fault::Message(format!(
                "Found too many nested data structures ({depth}) at character {}",
                self.at
            ))),
            Token::Mark(b'[') => self.collection(stack, b']', depth + 1),
            Token::Mark(b'{') => self.collection(stack, b'}', depth + 1),
            _ => Err(self.expected("value", &token)),
        }
    }

    fn collection(&mut self, stack: &mut Stack<'_>, closer: u8, depth: usize) -> Fallible {
        let (table, mut token, mut items) = (stack.push_table(0)?, self.token(), 0);
        if matches!(token, Token::Mark(mark) if mark == closer) {
            return Ok(());
        }
        loop {
            if closer == b']' {
                items += 1;
                self.value(stack, token, depth)?;
                stack.set_item(table, items)?;
            } else {
                let first = self.key(stack, &token)?;
                self.value(stack, first, depth)?;
                stack.set(table)?;
            }
            token = match self.token() {
                Token::Mark(b',') => self.token(),
                Token::Mark(mark) if mark == closer => return Ok(()),
                token if closer == b']' => return Err(self.expected("comma or array end", &token)),
                token => return Err(self.expected("comma or object end", &token)),
            };
        }
    }

    /// Pushes a key, and returns the token after its colon.
    fn key(&mut self, stack: &Stack<'_>, token: &Token<'_>) -> Fallible<Token<'a>> {
        let Token::String(key) = token else { return Err(self.expected("object key string", token)) };
        stack.push_bytes(key)?;
        match self.token() {
            Token::Mark(b':') => Ok(self.token()),
            token => Err(self.expected("colon", &token)),
        }
    }

    fn token(&mut self) -> Token<'a> {
        self.at += self.text[self.at..].iter().take_while(|byte| b" \t\r\n".contains(byte)).count();
        self.token_at = self.at;
        let (token, length) = match &self.text[self.at..] {
            [] => (Token::End, 0),
            [mark @ (b'[' | b']' | b'{' | b'}' | b':' | b','), ..] => (Token::Mark(*mark), 1),
            [b'"', ..] => return self.string().map_or_else(Token::Invalid, Token::String),
            rest if rest.starts_with(b"true") => (Token::Boolean(true), 4),
            rest if rest.starts_with(b"false") => (Token::Boolean(false), 5),
            rest if rest.starts_with(b"null") => (Token::Null, 4),
            rest => number(rest),
        };
        self.at += length;
        token
    }

    fn string(&mut self) -> Result<Cow<'a, [u8]>, &'static str> {
        let (start, mut unescaped) = (self.at, Vec::new());
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let plain = &rest[..rest.iter().take_while(|byte| !b"\"\\\0".contains(byte)).count()];
            self.at += plain.len();
            self.token_at = self.at;
            match self.text.get(self.at) {
                Some(b'"') => {
                    (self.at, self.token_at) = (self.at + 1, start);
                    return Ok(if unescaped.is_empty() {
                        plain.into()
                    } else {
                        [&unescaped, plain].concat().into()
                    });
                }
                Some(b'\\') => {
                    unescaped.extend_from_slice(plain);
                    self.escape(&mut unescaped)?;
                }
                _ => return Err("unexpected end of string"),
            }
        }
    }

    fn escape(&mut self, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let letter = self.text.get(self.at + 1);
        if letter == Some(&b'u') {
            let units = std::iter::from_fn(|| self.code_unit());
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            out.extend(character.ok_or("invalid unicode escape code")?.encode_utf8(&mut [0; 4]).bytes());
        } else {
            out.push(ESCAPES.iter().find(|(known, _)| Some(known) == letter).ok_or("invalid escape code")?.1);
            self.at += 2;
        }
        Ok(())
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.text[self.at..].strip_prefix(b"\\u")?.get(..4)?;
        self.at += 6;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    }

    #[cold]
    fn expected(&self, wanted: &str, token: &Token<'_>) -> Fault {
        let found = match token {
            Token::Mark(b'{') => "T_OBJ_BEGIN",
            Token::Mark(b'}') => "T_OBJ_END",
            Token::Mark(b'[') => "T_ARR_BEGIN",
            Token::Mark(b']') => "T_ARR_END",
            Token::Mark(b':') => "T_COLON",
            Token::Mark(_) => "T_COMMA",
            Token::String(_) => "T_STRING",
            Token::Number(_) => "T_NUMBER",
            Token::Boolean(_) => "T_BOOLEAN",
            Token::Null => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(why) => why,
        };
        Fault::Message(format!("Expected {wanted} but found {found} at character {}", self.token_at + 1))
    }
}

/// Like cjson, this takes `inf` and `nan` too.
fn number(rest: &[u8]) -> (Token<'static>, usize) {
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let token = match str::from_utf8(&rest[..length]).ok().and_then(|text| text.parse().ok()) {
        Some(number) if rest[0] != b'.' => Token::Number(number),
        _ if matches!(rest[0], b'-' | b'0'..=b'9') => Token::Invalid("invalid number"),
        _ => Token::Invalid("invalid token"),
    };
    (token, length)
}
