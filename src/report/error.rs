//! Failures that the host can handle, and those that it cannot.

use std::fmt;
use std::io::Write;

pub type Result<T> = std::result::Result<T, Error>;

/// Boxed, so that a `Result` fits in registers.
#[derive(Debug)]
pub struct Error(Box<(String, bool)>);

impl Error {
    #[cold]
    pub fn refused(message: impl Into<String>) -> Self {
        Self(Box::new((message.into(), false)))
    }

    /// A broken rule of the interface. It is also logged, because the calls that find one often return nothing.
    #[cold]
    pub fn misuse(message: &str) -> Self {
        Self(Box::new((message.to_owned(), true)))
    }

    pub fn is_misuse(&self) -> bool {
        self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.0)
    }
}

/// Stops the process, because going on would corrupt the heap.
#[cold]
#[inline(never)]
pub fn fatal(message: fmt::Arguments) -> ! {
    // There is nobody left to tell if standard error is closed.
    let _ = std::io::stderr().write_all(format!("gleaner: fatal: {message}\n").as_bytes());
    std::process::abort()
}

/// Sends the library's own warnings and debug output to standard error, filtered by `GLEANER_LOG`.
pub fn start_library_log() {
    static STARTED: std::sync::Once = std::sync::Once::new();
    STARTED.call_once(|| {
        // A Rust host that links statically may have set a logger of its own.
        let _ = env_logger::try_init_from_env(env_logger::Env::new().filter_or("GLEANER_LOG", "warn"));
    });
}
