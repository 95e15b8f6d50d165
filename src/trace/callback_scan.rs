//! Running an object's trace callback in an evacuation. Strong slots are updated at once, and weak ones wait.

use super::Source;
use super::evacuator::{Evacuator, fate};
use crate::heap::Attribute;
use crate::object::*;

impl Evacuator<'_> {
    pub fn run_callback(&mut self, object: ObjectRef) {
        let (header, is_old) = (object.header(), self.is_settled_old(object.address()));
        let layout = self.heap.layouts.of(header);
        let mut visitor = CallbackScan { evacuator: self, object, is_old, saw_weak: false };
        layout.visit_undescribed(object, header, &mut visitor);
        if visitor.saw_weak {
            self.harvest.weak_holders.push(object);
        }
    }
}

struct CallbackScan<'e, 'a> {
    evacuator: &'e mut Evacuator<'a>,
    object: ObjectRef,
    is_old: bool,
    saw_weak: bool,
}

impl CallbackScan<'_, '_> {
    /// The object that a slot refers to, if this pause may have anything to do with it.
    fn referent(&self, slot: Slot) -> Option<ObjectRef> {
        let target = self.evacuator.heap.address_in(slot)?;
        (self.evacuator.heap.tables.attribute(target) != Attribute::OLD)
            .then(|| self.evacuator.referent(target, slot.kind))?
    }
}

impl Visitor for CallbackScan<'_, '_> {
    fn strong(&mut self, slot: Slot) {
        let heap = self.evacuator.heap;
        if slot.kind == SlotKind::Ambiguous {
            heap.layouts.of(self.object.header()).require_pins();
        } else if self.evacuator.update::<true, true>(slot).is_none() {
            return;
        }
        if self.is_old {
            self.evacuator.harvest.findings.note_slot(heap, Source::object(self.object), slot);
        }
    }

    fn weak(&mut self, slot: Slot) {
        self.saw_weak |= self.referent(slot).is_some();
    }

    fn ephemeron(&mut self, key: Slot, value: Slot) {
        match self.referent(key).filter(|&key| fate(self.evacuator.heap, key).is_none()) {
            Some(key) => {
                self.saw_weak = true;
                let waiting = self.referent(value).map(|value| (key, value));
                self.evacuator.harvest.ephemerons.extend(waiting);
            }
            None => [key, value].into_iter().for_each(|slot| self.strong(slot)),
        }
    }
}
