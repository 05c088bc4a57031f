//! The `struct` table: values to and from C layouts.

use std::ffi::c_int;

use super::Functions;
use crate::script::budget::{Budget, Buffer};
use crate::script::stack::{Fallible, Fault, Stack};

const MAX_INTEGER_BYTES: usize = 32;

pub const FUNCTIONS: Functions = &[("pack", pack), ("unpack", unpack), ("size", size)];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Integer {
        signed: bool,
    },
    Float,
    Double,
    Padding,
    /// Of a given length, where 0 means that the data says.
    Chars,
    ZeroTerminated,
}

/// What is left of a format string, and the modes that it has set.
struct Format<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    alignment: usize,
    budget: &'a Budget,
}

fn complaint(argument: c_int, text: &str) -> Fault {
    Fault::Argument(argument, text.into())
}

impl<'a> Format<'a> {
    fn new(stack: &Stack<'a>) -> Fallible<Self> {
        let rest = stack.string_argument(1)?;
        Ok(Self { rest, is_big_endian: cfg!(target_endian = "big"), alignment: 1, budget: stack.budget() })
    }

    fn number_or(&mut self, default: usize) -> Fallible<usize> {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if digits.is_empty() {
            return Ok(default);
        }
        Ok(String::from_utf8_lossy(digits).parse::<c_int>().map_err(|_| "integral size overflow")? as usize)
    }

    /// The next field, its size, and the padding that it needs at this offset.
    fn next(&mut self, offset: usize) -> Fallible<Option<(Field, usize, usize)>> {
        while let Some(&option) = self.rest.split_off_first() {
            self.budget.spend(1)?;
            let Some((field, size)) = self.read_option(option)? else { continue };
            if size > MAX_INTEGER_BYTES && field != Field::Chars {
                return Err(Fault::Message(format!("integral size {size} is larger than limit of 32")));
            }
            let mask = if field == Field::Chars { 0 } else { size.clamp(1, self.alignment) - 1 };
            return Ok(Some((field, size, (mask + 1 - (offset & mask)) & mask)));
        }
        Ok(None)
    }

    fn read_option(&mut self, option: u8) -> Fallible<Option<(Field, usize)>> {
        let integer = Field::Integer { signed: option.is_ascii_lowercase() };
        match option {
            b'b' | b'B' => return Ok(Some((integer, 1))),
            b'h' | b'H' => return Ok(Some((integer, 2))),
            b'l' | b'L' | b'T' => return Ok(Some((integer, 8))),
            b'i' | b'I' => return Ok(Some((integer, self.number_or(4)?))),
            b'f' => return Ok(Some((Field::Float, 4))),
            b'd' => return Ok(Some((Field::Double, 8))),
            b'x' => return Ok(Some((Field::Padding, 1))),
            b'c' => return Ok(Some((Field::Chars, self.number_or(1)?))),
            b's' => return Ok(Some((Field::ZeroTerminated, 0))),
            b'<' | b'>' => self.is_big_endian = option == b'>',
            b'!' => self.alignment = self.number_or(8)?,
            b' ' => {}
            _ => return Err(complaint(1, &format!("invalid format option '{}'", option.escape_ascii()))),
        }
        if !self.alignment.is_power_of_two() {
            return Err(Fault::Message(format!("alignment {} is not a power of 2", self.alignment)));
        }
        Ok(None)
    }

    fn put_bits(&self, bits: u64, size: usize, out: &mut Buffer<'_>) -> Fallible {
        let mut bytes = [0; MAX_INTEGER_BYTES];
        bytes[..8].copy_from_slice(&bits.to_le_bytes());
        if self.is_big_endian {
            bytes[..size].reverse();
        }
        out.put(&bytes[..size])
    }

    fn number(&self, field: Field, bytes: &[u8]) -> f64 {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits =
            if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        let unused = 64 - 8 * bytes.len().clamp(1, 8);
        match field {
            Field::Float => f32::from_bits(bits as u32).into(),
            Field::Double => f64::from_bits(bits),
            Field::Integer { signed: true } => ((bits << unused).cast_signed() >> unused) as f64,
            _ => bits as f64,
        }
    }
}

fn pack(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (mut format, mut out, mut argument) = (Format::new(stack)?, Buffer::new(stack.budget()), 1);
    while let Some((field, size, padding)) = format.next(out.bytes().len())? {
        out.put(&[0; MAX_INTEGER_BYTES][..padding])?;
        argument += c_int::from(field != Field::Padding);
        let number = || stack.number_argument(argument);
        match field {
            Field::Integer { .. } => format.put_bits(number()? as i128 as u64, size, &mut out),
            Field::Float => format.put_bits((number()? as f32).to_bits().into(), size, &mut out),
            Field::Double => format.put_bits(number()?.to_bits(), size, &mut out),
            Field::Padding => out.put(&[0]),
            Field::ZeroTerminated => out.put(stack.string_argument(argument)?).and_then(|()| out.put(&[0])),
            Field::Chars if size == 0 => out.put(stack.string_argument(argument)?),
            Field::Chars => {
                let text = stack.string_argument(argument)?.get(..size);
                out.put(text.ok_or_else(|| complaint(argument, "string too short"))?)
            }
        }?;
    }
    stack.push_bytes(out.bytes()).map(|()| 1)
}

fn unpack(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (mut format, data) = (Format::new(stack)?, stack.string_argument(2)?);
    let first = Some(stack.optional_integer(3)?.unwrap_or(1)).filter(|&first| first > 0);
    let mut offset = first.ok_or_else(|| complaint(3, "offset must be 1 or greater"))? as usize - 1;
    while let Some((field, mut size, padding)) = format.next(offset)? {
        offset += padding;
        let too_short = || complaint(2, "data string too short");
        let rest = data.get(offset..).ok_or_else(too_short)?;
        if field == Field::ZeroTerminated {
            size = rest.iter().position(|&byte| byte == 0).ok_or("unfinished string in data")?;
        } else if field == Field::Chars && size == 0 {
            let previous = stack.number(-1).filter(|_| stack.top() > stack.arguments);
            size = previous.ok_or("format 'c0' needs a previous size")? as usize;
            stack.pop();
        }
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        match field {
            Field::Padding => {}
            Field::Chars | Field::ZeroTerminated => stack.push_bytes(bytes)?,
            _ => stack.push_number(format.number(field, bytes))?,
        }
        offset += size + usize::from(field == Field::ZeroTerminated);
    }
    stack.push_number((offset + 1) as f64)?;
    Ok(stack.top() - stack.arguments)
}

fn size(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (mut format, mut offset) = (Format::new(stack)?, 0);
    while let Some((field, size, padding)) = format.next(offset)? {
        match (field, size) {
            (Field::ZeroTerminated, _) => return Err(complaint(1, "option 's' has no fixed size")),
            (Field::Chars, 0) => return Err(complaint(1, "option 'c0' has no fixed size")),
            _ => offset += padding + size,
        }
    }
    stack.push_number(offset as f64).map(|()| 1)
}
