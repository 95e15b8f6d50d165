//! The checks that `verify=on` makes before it trusts a header.

use super::{Attribute, Heap};
use crate::object::{Address, Header, ObjectRef, Span, WORD};
use crate::report::fatal;

impl Heap {
    pub fn describe(&self, object: ObjectRef) -> String {
        let generation = if self.is_young(object.address()) { "young" } else { "old" };
        format!("the {generation} {:?} at {:?}", self.layouts.of(object.resolved().header()).name, object.address())
    }

    /// Checks an object that must end by `end`, and appends it to those checked before.
    pub fn check_header(&self, object: ObjectRef, end: Address, checked: &mut Vec<ObjectRef>) {
        let header = object.header();
        let is_evacuating = self.tables.attribute(object.address()) == Attribute::EVACUATING;
        let is_sound = match header.forwardee() {
            Some(copy) => is_evacuating && self.tables.contains(copy.address()),
            None => self.layouts.get(header.layout_index()).is_some_and(|layout| {
                (layout.element_size != 0 || header.length() == 0)
                    && (is_evacuating || !header.has(Header::STAYS))
                    && !header.has(Header::BUSY)
                    && (layout.trace.is_some() || !header.has(Header::ARMED))
                    && self.layouts.size_of(object) <= end - object.address()
            }),
        };
        if !is_sound {
            let before =
                checked.last().filter(|before| before.address() + self.size_before_move(**before) == object.address());
            let suspect = before.map_or("the object before it".to_owned(), |&before| {
                format!("{}, at its offset {}", self.describe(before), object.address() - before.address())
            });
            fatal(format_args!(
                "the object at {:?} has an overwritten header (offset 0 holds {:#x}); look for a write past the end of \
                 {suspect}, a struct copy or memset that includes the gc_header, or a layout from another heap",
                object.address(),
                header.0
            ));
        }
        checked.push(object);
    }

    pub fn check_run(&self, run: Span, checked: &mut Vec<ObjectRef>) {
        // A zeroed header passes for padding. If nonsense follows it, the zero is to blame, unless alignment explains it.
        let is_padded = || self.layouts.all().any(|layout| layout.alignment > WORD);
        let mut expected = run.start;
        for object in self.objects_in(run) {
            if object.address() != expected
                && self.layouts.get(object.header().layout_index()).is_none()
                && !is_padded()
            {
                self.check_header(ObjectRef::at(expected), run.end, checked);
            }
            self.check_header(object, run.end, checked);
            expected = object.address() + self.size_before_move(object);
        }
    }
}
