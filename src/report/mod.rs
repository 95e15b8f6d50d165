//! What the collector tells its host: errors, the log, statistics, the allocation trace and the timeline.
//! Plain data goes in, and text comes out.

mod alloc_trace;
mod error;
mod gc_log;
mod output;
mod snapshot;
mod stats;
mod timeline;

pub use {alloc_trace::*, error::*, gc_log::*, snapshot::*, stats::*, timeline::*};

use crate::os::sync::Held;
use hdrhistogram::Histogram;
use std::ffi::c_void;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

type EventFn = unsafe extern "C" fn(data: *mut c_void, event: GcEvent, nanoseconds: u64);

/// One heap's outputs.
pub struct Report {
    pub log: GcLog,
    pub stats: Stats,
    pub alloc_trace: Option<AllocTrace>,
    pub timeline: Option<Timeline>,
    pauses: Mutex<Histogram<u64>>,
    listener: Mutex<Option<(EventFn, usize)>>,
}

impl Report {
    pub fn new(level: LogLevel, log_file: Option<&Path>, alloc_trace: bool, timeline: Option<&Path>) -> Result<Self> {
        Ok(Self {
            log: GcLog::new(level, log_file)?,
            stats: Stats::default(),
            alloc_trace: alloc_trace.then(AllocTrace::default),
            timeline: timeline.map(Timeline::create).transpose()?,
            pauses: Mutex::new(Histogram::new(2).expect("two significant digits are in range")),
            listener: Mutex::new(None),
        })
    }

    pub fn on_event(&self, listener: Option<EventFn>, data: usize) {
        *self.listener.lock().held() = listener.map(|listener| (listener, data));
    }

    pub fn on_log(&self, listener: Option<LineFn>, data: usize) {
        self.log.redirect(listener.map(|listener| (listener, data)));
    }

    pub fn event(&self, event: GcEvent, duration: Duration) {
        let nanoseconds = duration.as_nanos() as usize;
        if event != GcEvent::MarkingCycle {
            self.stats.add(GcStat::Pauses, 1);
            self.stats.add(GcStat::PauseTotalNs, nanoseconds);
            self.stats.raise(GcStat::PauseMaxNs, nanoseconds);
            self.pauses.lock().held().record(nanoseconds as u64).expect("the histogram grows as needed");
        }
        if let Some((listener, data)) = *self.listener.lock().held() {
            // SAFETY: the host's function with the host's data.
            unsafe { listener(data as *mut c_void, event, nanoseconds as u64) };
        }
    }

    pub fn pause_percentile(&self, percent: f64) -> u64 {
        self.pauses.lock().held().value_at_percentile(percent).min(self.stats.get(GcStat::PauseMaxNs))
    }

    /// Every lock that a thread outside the running state can hold.
    pub fn hold_for_fork(&self) -> impl Sized + '_ {
        (
            self.listener.lock(),
            self.pauses.lock(),
            self.log.hold_for_fork(),
            self.timeline.as_ref().map(Timeline::hold_for_fork),
        )
    }

    /// Writes what is due when the heap is destroyed.
    pub fn finish(&self) {
        if let Some(trace) = &self.alloc_trace {
            trace.to_string().lines().for_each(|line| self.log.write_raw(line));
        }
        if let Some(timeline) = &self.timeline {
            timeline.finish();
        }
    }
}
