//! `alloc-trace=on`: counts, latencies and sizes of the allocations that missed a thread's buffer.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum AllocKind {
    /// One object, for the program.
    Shared,
    /// One copy.
    SharedGc,
    Tlab,
    Gclab,
}

const COLUMNS: [&str; 4] = ["Shared", "Shared GC", "TLAB", "GCLAB"];

/// Bucket n holds values from 2^(n-1) up to 2^n, and bucket 0 those below 1.
#[derive(Default)]
struct Series {
    sum: AtomicU64,
    buckets: [[AtomicU64; 32]; 2],
}

impl Series {
    fn bucket(&self, index: usize) -> &AtomicU64 {
        &self.buckets.as_flattened()[index]
    }

    fn record(&self, amount: u64, bucketed: u64) {
        self.sum.fetch_add(amount, Relaxed);
        self.bucket(bucketed.checked_ilog2().map_or(0, |log| log as usize + 1)).fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
pub struct AllocTrace {
    /// Summed in nanoseconds, and bucketed in microseconds.
    latencies: [Series; 4],
    sizes: [Series; 4],
}

impl AllocTrace {
    pub fn record(&self, kind: AllocKind, bytes: usize, latency: Duration) {
        self.latencies[kind as usize].record(latency.as_nanos() as u64, latency.as_micros() as u64);
        self.sizes[kind as usize].record(bytes as u64, bytes as u64);
    }
}

fn row<T: fmt::Display>(out: &mut fmt::Formatter, label: &str, cell: impl Fn(usize) -> T) -> fmt::Result {
    write!(out, "{label:>23}")?;
    (0..COLUMNS.len()).try_for_each(|column| write!(out, "{:>12}", cell(column)))?;
    writeln!(out)
}

fn histogram(out: &mut fmt::Formatter, title: &str, series: &[Series; 4]) -> fmt::Result {
    writeln!(out, "\n {title}:")?;
    let is_used = |&bucket: &usize| series.iter().any(|column| column.bucket(bucket).load(Relaxed) != 0);
    let (Some(first), Some(last)) = ((0..64).find(is_used), (0..64).rfind(is_used)) else { return Ok(()) };
    (first..=last).try_for_each(|bucket| {
        let label = format!("{:>9} - {:>9}:", (1u64 << bucket) / 2, 1u64 << bucket);
        row(out, &label, |column| series[column].bucket(bucket).load(Relaxed))
    })
}

impl fmt::Display for AllocTrace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        row(out, "", |column| COLUMNS[column])?;
        writeln!(out, " Counts:")?;
        row(out, "#", |column| (0..64).map(|bucket| self.sizes[column].bucket(bucket).load(Relaxed)).sum::<u64>())?;
        writeln!(out, "\n Latency summary:")?;
        row(out, "sum, ms:", |column| self.latencies[column].sum.load(Relaxed) / 1_000_000)?;
        writeln!(out, "\n Sizes summary:")?;
        row(out, "sum, M:", |column| self.sizes[column].sum.load(Relaxed) >> 20)?;
        histogram(out, "Latency histogram (time in microseconds)", &self.latencies)?;
        histogram(out, "Sizes histogram (size in bytes)", &self.sizes)
    }
}
