//! Ephemerons whose keys have not been reached, filed by key. Each is filed once and released at most once, so resolving
//! takes linear time in whatever order they are chained.

use crate::object::ObjectRef;
use rustc_hash::FxHashMap;

pub struct Waiting<V> {
    /// The last value filed under each key. Each value links to the one before.
    latest: FxHashMap<ObjectRef, usize>,
    values: Vec<(V, Option<usize>)>,
}

impl<V> Default for Waiting<V> {
    fn default() -> Self {
        Self { latest: FxHashMap::default(), values: Vec::new() }
    }
}

impl<V: Copy> Waiting<V> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    pub fn file(&mut self, key: ObjectRef, value: V) {
        let earlier = self.latest.insert(key, self.values.len());
        self.values.push((value, earlier));
    }

    /// The values that waited for `key`, which has now been reached.
    pub fn release(&mut self, key: ObjectRef) -> impl Iterator<Item = V> + '_ {
        std::iter::successors(self.latest.remove(&key), |&index| self.values[index].1).map(|index| self.values[index].0)
    }
}
