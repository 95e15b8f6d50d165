//! Finds young objects by address, in a pause. Young space has no index: allocation only notes runs of objects, and a
//! run is walked the first time that an address inside it is looked up.

use super::{Attribute, Heap};
use crate::object::{Address, Header, ObjectRef, Span, WORD};
use std::sync::OnceLock;

pub struct YoungMap {
    /// Sorted, each with its objects' offsets in words.
    runs: Vec<(Span, OnceLock<Box<[u16]>>)>,
}

impl YoungMap {
    pub fn new(mut runs: Vec<Span>) -> Self {
        // The runs of each thread are mostly in order already, which this sort exploits.
        runs.sort();
        Self { runs: runs.into_iter().map(|run| (run, OnceLock::new())).collect() }
    }

    /// The object that covers an address in the heap, of any generation. It may have been forwarded.
    pub fn object_around(&self, heap: &Heap, address: Address) -> Option<ObjectRef> {
        if heap.tables.attribute(address) != Attribute::YOUNG {
            return heap.indexed_object_around(address);
        }
        let (run, offsets) = &self.runs[self.runs.partition_point(|(run, _)| run.start <= address).checked_sub(1)?];
        let word = run.contains(address).then(|| (address - run.start) / WORD)?;
        let offsets = offsets.get_or_init(|| {
            heap.objects_in(*run).map(|object| ((object.address() - run.start) / WORD) as u16).collect()
        });
        let offset = offsets[offsets.partition_point(|&offset| usize::from(offset) <= word).checked_sub(1)?];
        let object = ObjectRef::at(run.start + usize::from(offset) * WORD);
        (address - object.address() < heap.size_before_move(object)).then_some(object)
    }
}

impl Heap {
    /// The objects of a run, without its padding.
    pub fn objects_in(&self, run: Span) -> impl Iterator<Item = ObjectRef> + '_ {
        let (mut at, mut last) = (run.start, None);
        // Runs of like objects are common, and a size that is known lets the CPU load their headers ahead.
        let mut known = (Header(0), WORD);
        std::iter::from_fn(move || {
            // Sized only now, so that the caller can check the header first.
            if let Some::<ObjectRef>(object) = last {
                let header = object.header();
                if header != known.0 {
                    known = (header, self.size_before_move(object).max(WORD));
                }
                at += known.1;
            }
            while at < run.end && at.load() == 0 {
                at += WORD;
            }
            last = (at < run.end).then(|| ObjectRef::at(at));
            last
        })
    }
}
