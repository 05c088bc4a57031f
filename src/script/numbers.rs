//! Lua's conversions between numbers and text, which `lua_changes.h` directs here. Scripts convert integers all
//! the time, and libc takes about a thousand instructions for each. Any other number still goes to libc.

use std::ffi::{c_char, c_int};

/// The size of the buffer that Lua gives for a number's text.
pub const TEXT_BYTES: usize = 32;
/// The significant digits of Lua's format for numbers.
const LUA_DIGITS: c_int = 14;
/// An integer of so many digits fits an `i64`.
const MAX_PARSED_DIGITS: usize = 18;

/// As `strtod`.
///
/// # Safety
/// `text` is a C string, and `end` can be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn zedline_parse_lua_number(text: *const c_char, end: *mut *mut c_char) -> f64 {
    // SAFETY: the caller vouches for both pointers, and the loop stops at the string's end.
    unsafe {
        let start = usize::from(text.cast::<u8>().read() == b'-');
        let (mut len, mut integer) = (start, 0);
        while len < MAX_PARSED_DIGITS
            && let digit @ b'0'..=b'9' = text.cast::<u8>().add(len).read()
        {
            (len, integer) = (len + 1, integer * 10 + i64::from(digit - b'0'));
        }
        if len == start || text.add(len).read() != 0 {
            return libc::strtod(text, end);
        }
        end.write(text.add(len).cast_mut());
        if start == 0 { integer as f64 } else { -(integer as f64) }
    }
}

/// As `sprintf` with Lua's format for numbers.
///
/// # Safety
/// `text` has room for [`TEXT_BYTES`].
#[unsafe(no_mangle)]
unsafe extern "C" fn zedline_format_lua_number(text: *mut c_char, number: f64) {
    let mut buffer = [0; TEXT_BYTES];
    format(number, LUA_DIGITS, &mut buffer);
    // SAFETY: the caller vouches for the room. The text is shorter than the buffer, so a zero follows it.
    unsafe { text.cast::<[u8; TEXT_BYTES]>().write(buffer) };
}

/// As C's `%.*g`, for at most fourteen digits.
#[inline]
pub fn format(number: f64, digits: c_int, buffer: &mut [u8; TEXT_BYTES]) -> &[u8] {
    let (integer, mut integer_buffer) = (number as i64, itoa::Buffer::new());
    // Comparing the bits leaves out -0. An integer with more digits gets an exponent.
    if (integer as f64).to_bits() == number.to_bits() && integer.unsigned_abs() < 10u64.pow(digits as u32) {
        let text = integer_buffer.format(integer).as_bytes();
        buffer[..text.len()].copy_from_slice(text);
        return &buffer[..text.len()];
    }
    // SAFETY: the format takes an int and a double, and the size is that of the buffer.
    let len =
        unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), TEXT_BYTES, c"%.*g".as_ptr(), digits, number) };
    &buffer[..len as usize]
}
