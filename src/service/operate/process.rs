//! What the operating system knows about this process.

use std::time::Duration;

use rustix::process::{Resource, getrlimit};

/// The memory that is in RAM, where the system tells.
pub fn resident_bytes() -> Option<usize> {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size())
}

/// The time that all threads have spent in the kernel and outside it.
pub fn system_and_user_time() -> [Duration; 2] {
    // SAFETY: `rusage` is all integers, so zeros are valid, and `getrusage` writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    [usage.ru_stime, usage.ru_utime].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
}

pub fn open_file_limit() -> usize {
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |files| files as usize)
}

/// Such as "Linux x86_64".
pub fn platform() -> String {
    let (initial, rest) = std::env::consts::OS.split_at(1);
    format!("{}{rest} {}", initial.to_uppercase(), std::env::consts::ARCH)
}
