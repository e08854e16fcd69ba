//! The system log, through the C library.

use std::ffi::CString;
use std::io;

/// Sets the name and the facility, a `libc::LOG_*` value, of the messages to come.
pub fn open(name: &[u8], facility: i32) -> io::Result<()> {
    let name = CString::new(name)?.into_raw();
    // SAFETY: the library keeps the pointer, and the string is never freed.
    unsafe { libc::openlog(name, libc::LOG_PID | libc::LOG_NDELAY, facility) };
    Ok(())
}

/// Sends each write as one message, at the priority that it holds.
pub struct Message(pub i32);

impl io::Write for Message {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let len = i32::try_from(text.trim_ascii_end().len()).unwrap_or(i32::MAX);
        // SAFETY: the format takes a length and a pointer, and reads no more than that length.
        unsafe { libc::syslog(self.0, c"%.*s".as_ptr(), len, text.as_ptr()) };
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
