//! The forwarding race: all threads agree on one address for an object, and find it whole there.

use super::{Plain, check, spawn};
use crate::object::{Address, Header, ObjectRef, WORD, settle};
use loom::sync::atomic::AtomicUsize;
use std::sync::Arc;

const ORIGINAL: Header = Header(1 << 16);
const CONTENT: usize = 42;

struct Object {
    header: AtomicUsize,
    /// The original's place, and one for each copier. The addresses count in words from 0.
    places: [Plain<usize>; 3],
}

impl Object {
    /// `to` is `None` for a thread with no room. Returns the place that stands, and whether this thread chose it.
    fn evacuate(&self, to: Option<usize>) -> (usize, bool) {
        let proposal = to.map_or(ORIGINAL.with(Header::STAYS), |to| {
            self.places[to].update(|copy| *copy = self.places[0].get());
            Header::forwarding_to(ObjectRef::at(Address::new(to * WORD)))
        });
        let (settled, won) = settle(&self.header, ORIGINAL, proposal);
        assert_eq!(won, settled == proposal);
        let place = settled.forwardee().map_or(0, |copy| copy.address().raw() / WORD);
        assert_eq!(self.places[place].get(), CONTENT);
        (place, won)
    }
}

#[test]
fn two_copiers_and_a_thread_with_no_room_agree_on_one_address() {
    check(3, || {
        let object = Arc::new(Object { header: AtomicUsize::new(ORIGINAL.0), places: Default::default() });
        object.places[0].update(|original| *original = CONTENT);
        let threads = [Some(1), Some(2), None].map(|to| spawn(&object, move |object| object.evacuate(to)));
        let outcomes = threads.map(|thread| thread.join().unwrap());
        assert!(outcomes.iter().all(|&(place, _)| place == outcomes[0].0));
        assert_eq!(outcomes.iter().filter(|&&(_, won)| won).count(), 1);
    });
}
