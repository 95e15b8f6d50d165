//! A plain, single-threaded trace that shares no state with the collector's own. Inspection and the verifier use it.

use super::{Ledger, Mortality, Pause, Scope};
use crate::heap::{BLOCK_BYTES, Heap, REGION_BYTES, Region, YoungMap, bit_in_block};
use crate::object::{Address, ObjectRef, Slot, SlotKind, Visitor};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct ObjectSet(FxHashMap<Region, Box<[u64; REGION_BYTES / BLOCK_BYTES]>>);

impl ObjectSet {
    /// Returns whether the object is new to the set.
    pub fn insert(&mut self, object: ObjectRef) -> bool {
        let (address, region) = (object.address(), Region::of(object.address()));
        let word =
            &mut self.0.entry(region).or_insert_with(|| Box::new([0; _]))[(address - region.start()) / BLOCK_BYTES];
        let before = *word;
        *word |= 1 << bit_in_block(address);
        *word != before
    }

    pub fn contains(&self, address: Address) -> bool {
        let region = Region::of(address);
        address.raw().is_multiple_of(8)
            && self
                .0
                .get(&region)
                .is_some_and(|words| words[(address - region.start()) / BLOCK_BYTES] >> bit_in_block(address) & 1 != 0)
    }
}

/// A reference from one object to another.
#[derive(Clone, Copy)]
pub struct Link {
    pub slot: Address,
    pub target: ObjectRef,
    pub hold: Hold,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    Strong,
    /// Through a word that only may be a reference.
    Guessed,
    Weak,
    /// An ephemeron's value, with its key.
    WhileAlive(ObjectRef),
}

pub struct Graph<'a> {
    heap: &'a Heap,
    map: YoungMap,
}

struct Links<'g, F>(&'g Graph<'g>, F);

impl<F: FnMut(Link)> Links<'_, F> {
    fn report(&mut self, slot: Slot, hold: Hold) {
        if let Some(target) = self.0.referent(slot) {
            self.1(Link { slot: slot.address, target, hold });
        }
    }

    fn guess(&mut self, slot: Address, guess: Address) {
        if let Some(target) = self.0.map.object_around(self.0.heap, guess) {
            self.1(Link { slot, target: target.resolved(), hold: Hold::Guessed });
        }
    }
}

impl<F: FnMut(Link)> Visitor for Links<'_, F> {
    fn strong(&mut self, slot: Slot) {
        match slot.kind {
            SlotKind::Ambiguous => {
                self.0.heap.guesses(slot.address.load()).for_each(|guess| self.guess(slot.address, guess))
            }
            _ => self.report(slot, Hold::Strong),
        }
    }

    fn conservative(&mut self, word: Address) {
        if let Some(guess) = self.0.heap.guess(word.load()) {
            self.guess(word, guess);
        }
    }

    fn weak(&mut self, slot: Slot) {
        self.report(slot, Hold::Weak);
    }

    fn ephemeron(&mut self, key: Slot, value: Slot) {
        self.report(key, Hold::Weak);
        self.report(value, self.0.referent(key).map_or(Hold::Strong, Hold::WhileAlive));
    }
}

impl<'a> Graph<'a> {
    pub fn new(heap: &'a Heap, ledger: &Ledger) -> Self {
        Self { heap, map: ledger.young_map() }
    }

    fn referent(&self, slot: Slot) -> Option<ObjectRef> {
        let target = self.heap.address_in(slot)?;
        let object = if slot.kind == SlotKind::Interior {
            self.map.object_around(self.heap, target)?
        } else {
            ObjectRef::at(target)
        };
        Some(object.resolved())
    }

    pub fn for_each_link(&self, object: ObjectRef, each: impl FnMut(Link)) {
        self.heap.layouts.of(object.header()).visit_all(object, object.header(), &mut Links(self, each));
    }

    pub fn roots(&self, pause: Pause, mortality: &Mortality) -> Vec<Link> {
        let mut roots = Vec::new();
        let link = |target: ObjectRef, hold| Link { slot: Address::NULL, target: target.resolved(), hold };
        pause.for_each_root_slot(Scope::All, |slot| Links(self, |link| roots.push(link)).strong(slot));
        pause.for_each_pinned(Scope::All, &self.map, |object| roots.push(link(object, Hold::Guessed)));
        roots.extend(mortality.queued.objects().map(|object| link(object, Hold::Strong)));
        roots
    }

    /// Calls `enter` for each link to an object not yet entered, with the object that holds the link. It returns whether
    /// to go on through the target.
    pub fn traverse(&self, roots: &[Link], mut enter: impl FnMut(Option<ObjectRef>, Link) -> bool) {
        let (mut entered, mut waiting) = (ObjectSet::default(), super::ephemerons::Waiting::default());
        let mut stack: Vec<_> = roots.iter().map(|&link| (None, link)).collect();
        while let Some((holder, link)) = stack.pop() {
            match link.hold {
                Hold::Weak => {}
                Hold::WhileAlive(key) if !entered.contains(key.address()) => waiting.file(key, (holder, link)),
                _ if entered.contains(link.target.address()) || !enter(holder, link) => {}
                _ => {
                    entered.insert(link.target);
                    stack.extend(waiting.release(link.target));
                    self.for_each_link(link.target, |next| stack.push((Some(link.target), next)));
                }
            }
        }
    }
}
