//! What happens when objects die: weak slots are cleared, finalizers are queued, and release callbacks run.

use crate::heap::{Heap, Region};
use crate::mutator::Finalizer;
use crate::object::{ObjectRef, Slot, Visitor};
use std::collections::BTreeMap;

/// Entries about objects, arranged so that a pause visits only those of the regions that it collects.
pub struct Watchlist<T> {
    young: Vec<(ObjectRef, T)>,
    old: BTreeMap<Region, Vec<(ObjectRef, T)>>,
    count: usize,
}

impl<T> Default for Watchlist<T> {
    fn default() -> Self {
        Self { young: Vec::new(), old: BTreeMap::new(), count: 0 }
    }
}

impl<T> Watchlist<T> {
    pub fn len(&self) -> usize {
        self.count
    }

    pub fn extend(&mut self, heap: &Heap, entries: impl IntoIterator<Item = (ObjectRef, T)>) {
        for (object, entry) in entries {
            self.count += 1;
            let list = if heap.is_young(object.address()) {
                &mut self.young
            } else {
                self.old.entry(Region::of(object.address())).or_default()
            };
            list.push((object, entry));
        }
    }

    /// Takes over a list of old objects, a region at a time.
    pub fn absorb(&mut self, other: Self) {
        self.count += other.count;
        for (region, mut entries) in other.old {
            let own = self.old.entry(region).or_default();
            std::mem::swap(own, &mut entries);
            own.append(&mut entries);
        }
    }

    pub fn objects_in(&self, region: Region) -> impl Iterator<Item = ObjectRef> {
        self.old.get(&region).into_iter().flatten().map(|&(object, _)| object)
    }

    /// Removes the entries of young objects and of these old regions.
    pub fn take(&mut self, regions: &[Region]) -> Vec<(ObjectRef, T)> {
        let mut taken = std::mem::take(&mut self.young);
        regions.iter().filter_map(|region| self.old.remove(region)).for_each(|mut entries| taken.append(&mut entries));
        self.count -= taken.len();
        taken
    }

    pub fn take_all(&mut self) -> Vec<(ObjectRef, T)> {
        self.take(&self.old_regions())
    }

    pub fn old_regions(&self) -> Vec<Region> {
        self.old.keys().copied().collect()
    }

    /// Removes the entries of one old region's unmarked objects.
    pub fn take_unmarked(&mut self, heap: &Heap, region: Region) -> Vec<(ObjectRef, T)> {
        let Some(entries) = self.old.get_mut(&region) else { return Vec::new() };
        let dead: Vec<_> = entries.extract_if(.., |(object, _)| !heap.tables.is_marked(*object)).collect();
        if entries.is_empty() {
            self.old.remove(&region);
        }
        self.count -= dead.len();
        dead
    }

    pub fn pop(&mut self) -> Option<(ObjectRef, T)> {
        let entry = self.young.pop().or_else(|| {
            let mut first = self.old.first_entry()?;
            let entry = first.get_mut().pop();
            if first.get().is_empty() {
                first.remove();
            }
            entry
        })?;
        self.count -= 1;
        Some(entry)
    }

    pub fn young_objects(&self) -> impl Iterator<Item = ObjectRef> {
        self.young.iter().map(|&(object, _)| object)
    }

    pub fn objects(&self) -> impl Iterator<Item = ObjectRef> {
        self.young_objects().chain(self.old.values().flatten().map(|&(object, _)| object))
    }

    /// Files the entries again after objects have moved or changed generation.
    fn refile(&mut self, heap: &Heap, entries: Vec<(ObjectRef, T)>, moved: impl Fn(ObjectRef) -> ObjectRef) {
        self.extend(heap, entries.into_iter().map(|(object, entry)| (moved(object), entry)));
    }

    fn refile_young(&mut self, heap: &Heap) {
        let entries = self.take(&[]);
        self.refile(heap, entries, |object| object);
    }

    fn refile_all(&mut self, heap: &Heap, moved: impl Fn(ObjectRef) -> ObjectRef) {
        let entries = self.take_all();
        self.refile(heap, entries, moved);
    }
}

#[derive(Default)]
pub struct Mortality {
    /// Objects with a release callback or pinning visits.
    pub watched: Watchlist<()>,
    pub finalizable: Watchlist<Finalizer>,
    /// Dead objects that wait for the host to run their finalizers. They are roots.
    pub queued: Watchlist<Finalizer>,
}

impl Mortality {
    /// For when all young objects have become old where they are.
    pub fn refile_young(&mut self, heap: &Heap) {
        self.watched.refile_young(heap);
        self.finalizable.refile_young(heap);
        self.queued.refile_young(heap);
    }

    pub fn follow_compaction(&mut self, heap: &Heap, moved: impl Fn(ObjectRef) -> ObjectRef) {
        self.watched.refile_all(heap, &moved);
        self.finalizable.refile_all(heap, &moved);
        self.queued.refile_all(heap, &moved);
    }
}

/// Runs a dead object's release callback.
pub fn release(heap: &Heap, object: ObjectRef) {
    if let Some(release) = heap.layouts.of(object.header()).release {
        // SAFETY: the host's callback for this layout, on an object that is still intact.
        unsafe { release(object.as_ptr()) }
    }
}

/// Clears or updates the weak slots of objects, by what `fate` says of each slot's target.
pub struct Clearer<'a, F> {
    pub heap: &'a Heap,
    /// Gives the target and its new address, or the target alone if it is dead, or nothing for a slot to leave alone.
    pub fate: F,
    /// Ephemerons wait until finalizers have had their say.
    pub includes_ephemerons: bool,
    pub visits: usize,
}

impl<F: Fn(Slot) -> Option<(ObjectRef, Option<ObjectRef>)>> Clearer<'_, F> {
    pub fn clear(&mut self, holder: ObjectRef) {
        let header = holder.header();
        self.heap.layouts.of(header).visit_undescribed(holder, header, self);
    }

    fn wipe(&self, slot: Slot) {
        slot.address.store(self.heap.encoding.cleared_word(slot.kind));
    }

    /// Returns whether the target lives.
    fn follow(&mut self, slot: Slot) -> bool {
        self.visits += 1;
        match (self.fate)(slot) {
            Some((_, None)) => return false,
            Some((from, Some(to))) if from != to => slot.retarget(slot.address.load(), from, to),
            _ => {}
        }
        true
    }
}

impl<F: Fn(Slot) -> Option<(ObjectRef, Option<ObjectRef>)>> Visitor for Clearer<'_, F> {
    fn strong(&mut self, _: Slot) {}

    fn weak(&mut self, slot: Slot) {
        if !self.follow(slot) {
            self.wipe(slot);
        }
    }

    fn ephemeron(&mut self, key: Slot, value: Slot) {
        if !self.includes_ephemerons {
        } else if self.follow(key) {
            self.weak(value);
        } else {
            self.wipe(key);
            self.wipe(value);
        }
    }
}
