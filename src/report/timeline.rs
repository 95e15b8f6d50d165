//! `timeline=PATH`: a stream of events in the Chrome trace format, which Perfetto opens.

use super::{Report, Result, output::create_output};
use crate::os::{self, sync::Held};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

pub struct Timeline {
    file: File,
    started: Instant,
    /// A child of `fork` shares the file, and must leave it to its parent.
    process: u32,
    /// The name last written for each thread.
    names: Mutex<FxHashMap<u32, String>>,
}

impl Timeline {
    pub fn create(path: &Path) -> Result<Self> {
        let process = std::process::id();
        let first = json!({"name": "process_name", "ph": "M", "pid": process, "tid": 0, "args": {"name": "Gleaner"}});
        let timeline =
            Self { file: create_output("timeline", path)?, started: Instant::now(), process, names: Mutex::default() };
        timeline.write(&format!("[{first}"));
        Ok(timeline)
    }

    /// Unbuffered: viewers accept a missing `]`, so the timeline of a crashed run still opens.
    fn write(&self, text: &str) {
        if self.process == std::process::id() {
            // A timeline that cannot be written must not stop the host.
            let _ = (&self.file).write_all(text.as_bytes());
        }
    }

    fn emit(&self, mut event: Value, thread: u32) {
        (event["pid"], event["tid"]) = (self.process.into(), thread.into());
        self.write(&format!(",\n{event}"));
    }

    fn microseconds(&self, at: Instant) -> f64 {
        (at - self.started).as_nanos() as f64 / 1e3
    }

    /// Returns the calling thread's id, having named it: as the host says, or else as the kernel does.
    pub fn name_calling_thread(&self, given: Option<&str>) -> u32 {
        let (kernel_name, thread) = os::thread_identity();
        let mut names = self.names.lock().held();
        if given.is_some() || !names.contains_key(&thread) {
            let name = given.map_or(kernel_name, str::to_owned);
            self.emit(json!({"name": "thread_name", "ph": "M", "args": {"name": name}}), thread);
            names.insert(thread, name);
        }
        thread
    }

    pub fn heap_size(&self, used: usize, capacity: usize) {
        let sizes = json!({"used": used as f64 / 1048576.0, "free": capacity.saturating_sub(used) as f64 / 1048576.0});
        self.emit(
            json!({"name": "Heap size (MB)", "ph": "C", "ts": self.microseconds(Instant::now()), "args": sizes}),
            0,
        );
    }

    pub fn finish(&self) {
        self.write("\n]\n");
    }

    pub fn hold_for_fork(&self) -> impl Sized + '_ {
        self.names.lock()
    }
}

impl Report {
    /// Records on the timeline that the calling thread did `name` from `start` until now.
    pub fn span(&self, name: impl std::fmt::Display, start: Instant) {
        if let Some(timeline) = &self.timeline {
            let (from, to) = (timeline.microseconds(start), timeline.microseconds(Instant::now()));
            let event = json!({"name": name.to_string(), "cat": "gc", "ph": "X", "ts": from, "dur": to - from});
            timeline.emit(event, timeline.name_calling_thread(None));
        }
    }
}
