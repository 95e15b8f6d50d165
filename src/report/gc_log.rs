//! The GC log, in the line shapes of HotSpot's unified logging, so that the tools for those can read it.
//! Lines that HotSpot does not have go at debug level, where such tools skip them.

use super::{Result, output::create_output};
use crate::os::sync::Held;
use std::ffi::{CString, c_char, c_void};
use std::fmt::{self, Arguments};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub type LineFn = unsafe extern "C" fn(data: *mut c_void, line: *const c_char);

#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, strum::EnumString, strum::VariantNames)]
pub enum LogLevel {
    #[strum(serialize = "off")]
    Off,
    #[strum(serialize = "gc")]
    Summary,
    #[strum(serialize = "gc*")]
    Detail,
}

/// A line about a pause, which is written once the pause has been timed. The first field of two holds the tags.
pub enum PauseLine {
    Summary(String),
    Detail(&'static str, String),
    Debug(&'static str, String),
}

pub struct GcLog {
    level: LogLevel,
    started: Instant,
    file: Option<File>,
    listener: Mutex<Option<(LineFn, usize)>>,
}

impl GcLog {
    pub fn new(level: LogLevel, path: Option<&Path>) -> Result<Self> {
        let file = path.map(|path| create_output("log-file", path)).transpose()?;
        let log = Self { level, started: Instant::now(), file, listener: Mutex::new(None) };
        log.summary(format_args!("Using Gleaner"));
        Ok(log)
    }

    pub fn is_detailed(&self) -> bool {
        self.level == LogLevel::Detail
    }

    pub fn summary(&self, message: Arguments) {
        self.write(LogLevel::Summary, "info", "gc", message);
    }

    pub fn detail(&self, tags: &str, message: Arguments) {
        self.write(LogLevel::Detail, "info", tags, message);
    }

    pub fn debug(&self, tags: &str, message: Arguments) {
        self.write(LogLevel::Detail, "debug", tags, message);
    }

    pub fn pause_line(&self, id: usize, line: &PauseLine) {
        match line {
            PauseLine::Summary(text) => self.summary(format_args!("GC({id}) {text}")),
            PauseLine::Detail(tags, text) => self.detail(tags, format_args!("GC({id}) {text}")),
            PauseLine::Debug(tags, text) => self.debug(tags, format_args!("GC({id}) {text}")),
        }
    }

    fn write(&self, needs: LogLevel, level: &str, tags: &str, message: Arguments) {
        if self.level >= needs {
            let width = if self.is_detailed() { 12 } else { 0 };
            self.write_raw(&format!(
                "[{:.3}s][{level}][{tags:width$}] {message}",
                self.started.elapsed().as_secs_f64()
            ));
        }
    }

    /// Writes one line with one system call.
    pub fn write_raw(&self, line: &str) {
        // A log that cannot be written must not stop the host.
        let _ = match (*self.listener.lock().held(), self.file.as_ref()) {
            (Some((listener, data)), _) => {
                // SAFETY: the host's function with the host's data.
                unsafe { listener(data as *mut c_void, CString::new(line).unwrap_or_default().as_ptr()) };
                Ok(())
            }
            (None, Some(mut file)) => file.write_all(format!("{line}\n").as_bytes()),
            (None, None) => std::io::stderr().write_all(format!("{line}\n").as_bytes()),
        };
    }

    pub fn redirect(&self, listener: Option<(LineFn, usize)>) {
        *self.listener.lock().held() = listener;
    }

    pub fn hold_for_fork(&self) -> impl Sized + '_ {
        self.listener.lock()
    }
}

/// Prints as `3.120ms`.
pub struct Millis(pub Duration);

impl fmt::Display for Millis {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.3}ms", self.0.as_secs_f64() * 1e3)
    }
}

/// Bytes before, after and of capacity. Prints as `24M->4M(256M)`.
pub struct Transition(pub usize, pub usize, pub usize);

impl fmt::Display for Transition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}M->{}M({}M)", self.0 >> 20, self.1 >> 20, self.2 >> 20)
    }
}
