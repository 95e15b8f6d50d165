//! The card barrier: a card is logged once, and what it held when marking began reaches the marker.

use super::{Plain, check, spawn};
use crate::heap::ARMED;
use crate::mutator::{CardCell, dirty_card};
use loom::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::Arc;

#[test]
fn racing_stores_log_a_card_once_with_its_first_values() {
    const FIRST: [usize; 2] = [1, 2];
    check(2, || {
        let shared = Arc::new((AtomicU8::new(ARMED), FIRST.map(AtomicUsize::new)));
        let writers = [0, 1, 0].map(|index| {
            spawn(&shared, move |(card, slots)| {
                let mut snapshot = [0; 2];
                // The inline check is relaxed.
                let must_log = card.load(Relaxed) == ARMED
                    && dirty_card(card, || snapshot = slots.each_ref().map(|slot| slot.load(Relaxed)));
                slots[index].store(0, Relaxed);
                must_log.then_some(snapshot)
            })
        });
        let logged: Vec<_> = writers.into_iter().filter_map(|writer| writer.join().unwrap()).collect();
        assert_eq!(logged, [FIRST]);
    });
}

/// Loom never lets a load see a later store, so the model above would pass with relaxed orderings too.
#[test]
fn the_snapshot_is_ordered_before_a_store_that_finds_the_card_dirty() {
    check(3, || {
        let shared = Arc::new((AtomicU8::new(ARMED), Plain::<usize>::default()));
        let winner = spawn(&shared, |(card, slot)| dirty_card(card, || assert_eq!(slot.get(), 0)));
        let (card, slot) = &*shared;
        while card.is_armed() {
            loom::thread::yield_now();
        }
        slot.update(|slot| *slot = 1);
        assert!(winner.join().unwrap());
    });
}
