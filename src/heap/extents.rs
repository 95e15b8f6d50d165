//! A set of addresses, kept as ranges that merge when they touch.

use crate::object::{Address, Span};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Extents {
    ends: BTreeMap<Address, Address>,
    by_size: BTreeSet<(usize, Address)>,
    bytes: usize,
}

impl Extents {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Span> + '_ {
        self.ends.iter().map(|(&start, &end)| Span::new(start, end))
    }

    fn link(&mut self, span: Span) {
        if !span.is_empty() {
            self.ends.insert(span.start, span.end);
            self.by_size.insert((span.bytes(), span.start));
            self.bytes += span.bytes();
        }
    }

    fn unlink(&mut self, span: Span) {
        self.ends.remove(&span.start);
        self.by_size.remove(&(span.bytes(), span.start));
        self.bytes -= span.bytes();
    }

    pub fn last_starting_before(&self, address: Address) -> Option<Span> {
        self.ends.range(..address).next_back().map(|(&start, &end)| Span::new(start, end))
    }

    /// Adds addresses that are not in the set. Returns the range that they are now part of.
    pub fn insert(&mut self, mut span: Span) -> Span {
        if let Some(before) = self.last_starting_before(span.start).filter(|before| before.end == span.start) {
            self.unlink(before);
            span.start = before.start;
        }
        if let Some(&end) = self.ends.get(&span.end) {
            self.unlink(Span::new(span.end, end));
            span.end = end;
        }
        self.link(span);
        span
    }

    /// Removes whatever part of `span` is in the set, and returns its size.
    pub fn remove(&mut self, span: Span) -> usize {
        let before = self.bytes;
        while let Some(found) =
            self.last_starting_before(span.end).filter(|found| found.end > span.start && !span.is_empty())
        {
            self.unlink(found);
            self.link(Span::new(found.start, span.start));
            self.link(Span::new(span.end, found.end));
        }
        before - self.bytes
    }

    /// The first range within `span` that is not in the set.
    pub fn first_missing(&self, span: Span) -> Option<Span> {
        let start = self.last_starting_before(span.start + 1).map_or(span.start, |found| found.end.max(span.start));
        let end = self.ends.range(start..).next().map_or(span.end, |(&next, _)| next.min(span.end));
        Some(Span::new(start, end)).filter(|missing| !missing.is_empty())
    }

    /// The smallest range of at least `bytes`.
    pub fn best_fit(&self, bytes: usize) -> Option<Span> {
        self.by_size.range((bytes, Address::NULL)..).next().map(|&(bytes, start)| Span::sized(start, bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_merge_and_split() {
        let span = |start, end| Span::new(Address::new(start), Address::new(end));
        let mut set = Extents::default();
        set.insert(span(10, 20));
        set.insert(span(30, 40));
        set.insert(span(50, 90));
        assert_eq!(set.insert(span(20, 30)), span(10, 40));
        assert_eq!(set.remove(span(35, 60)), 15);
        assert_eq!(set.iter().collect::<Vec<_>>(), [span(10, 35), span(60, 90)]);
        assert_eq!((set.best_fit(26), set.best_fit(31), set.bytes()), (Some(span(60, 90)), None, 55));
    }
}
