//! Checked access to fields: through handles, and of the library's weak references.

use super::Mutator;
use crate::heap::Heap;
use crate::object::{Address, ObjectRef, Slot, SlotKind, WeakKind, moved_word, weak_key, weak_value};
use crate::report::{Error, Result};

fn object_in_value(heap: &Heap, word: usize) -> Option<ObjectRef> {
    Some(heap.encoding.address_in(word, SlotKind::Value))
        .filter(|&address| heap.tables.contains(address))
        .map(ObjectRef::at)
}

fn field(heap: &Heap, handle: Address, offset: usize) -> Result<Slot> {
    let object = object_in_value(heap, handle.load()).ok_or_else(|| Error::refused("the handle holds no object"))?;
    let layout = heap.layouts.of(object.header());
    match layout.kind_at(offset, object.header().length()) {
        Some(kind @ (SlotKind::Plain | SlotKind::Value)) => Ok(Slot::new(object.address() + offset, kind)),
        _ => Err(Error::refused(format!("this {:?} has no reference or value slot at offset {offset}", layout.name))),
    }
}

impl Mutator {
    pub fn load_field(&self, heap: &Heap, object: Address, offset: usize, to: Address) -> Result<()> {
        let slot = field(heap, object, offset)?;
        let word = self.load(heap, slot.address, slot.kind == SlotKind::Value);
        let address = heap.encoding.address_in(word, SlotKind::Plain);
        let needs_tag = slot.kind == SlotKind::Plain && heap.tables.contains(address);
        to.store(if needs_tag { heap.encoding.value_of(ObjectRef::at(address)) } else { word });
        Ok(())
    }

    pub fn store_field(&self, heap: &Heap, object: Address, offset: usize, from: Address) -> Result<()> {
        let (slot, word) = (field(heap, object, offset)?, from.load());
        let word = match (slot.kind, object_in_value(heap, word)) {
            (SlotKind::Value, _) => word,
            (_, Some(target)) => heap.encoding.reference_to(target),
            _ if heap.tables.contains(heap.encoding.address_in(word, SlotKind::Plain)) => {
                return Err(Error::refused("the value is no reference, and a reference slot would take it for one"));
            }
            _ => word,
        };
        self.store(heap, slot.address, word);
        Ok(())
    }

    /// The key and value of a weak reference or ephemeron.
    pub fn read_weak(&self, heap: &Heap, weak: ObjectRef) -> Result<(usize, usize)> {
        let kind = WeakKind::of(weak.header())
            .ok_or_else(|| Error::refused("the object is no weak reference or ephemeron"))?;
        let cleared = heap.encoding.cleared;
        let key = weak_key(weak).load();
        let key = match object_in_value(heap, key).map(|object| (object, self.keep_alive(heap, object))) {
            None => key,
            Some((object, Some(kept))) => moved_word(key, object, kept),
            Some((_, None)) => return Ok((cleared, cleared)),
        };
        if kind == WeakKind::Reference || key == cleared {
            return Ok((key, cleared));
        }
        // The value is alive because the key is, though the marker may not know yet.
        let value = weak_value(weak).load();
        let Some(object) = object_in_value(heap, value) else { return Ok((key, value)) };
        if heap.stage().takes_snapshots() && !heap.is_young(object.address()) && !heap.tables.is_marked(object) {
            self.grey(object);
        }
        Ok((key, moved_word(value, object, self.settled(heap, object))))
    }
}
