//! Merging every source of cards onto the card table, and scanning them from there.
//!
//! The table removes duplicates. Its second level, a flag for each chunk, gives a list of just the chunks with dirty
//! cards, so nothing here grows with the heap.

use super::{Pause, Source};
use crate::heap::{ARMED, CARD_BYTES, CHUNK_BYTES, DIRTY, Heap, UNARMED};
use crate::object::{Address, SetBits};
use crate::os::sync::Held;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

const PREFETCH_DISTANCE: usize = 12;

/// Whether a card that was remembered is still part of an old object that stays where it is. Stale entries are expected.
#[inline(always)]
pub fn is_heap_root(heap: &Heap, card: Address) -> bool {
    !heap.tables.attribute(card).is_in_collection_set() && heap.tables.card(card).load(Relaxed) != UNARMED
}

/// Returns the chunks that have dirty cards.
pub fn merge_heap_roots(pause: Pause, cards: &[Source]) -> Vec<Address> {
    let (heap, chunks) = (pause.heap, Mutex::new(Vec::new()));
    pause.workers.share(heap, "Merge Heap Roots", cards.len(), 16 << 10, |range| {
        let (cards, mut found) = (&cards[range], Vec::new());
        for (index, card) in cards.iter().map(|source| source.address()).enumerate() {
            if let Some(ahead) = cards.get(index + PREFETCH_DISTANCE) {
                Address::of(heap.tables.card(ahead.address())).prefetch();
            }
            if is_heap_root(heap, card) {
                heap.tables.card(card).store(DIRTY, Relaxed);
                let flag = heap.tables.chunk(card);
                if flag.load(Relaxed) == 0 && flag.swap(1, Relaxed) == 0 {
                    found.push(card.align_down(CHUNK_BYTES));
                }
            }
        }
        chunks.lock().held().append(&mut found);
    });
    chunks.into_inner().held()
}

/// Takes the dirty cards of some chunks, rearms them, and starts loading what a scan of each will read.
#[inline(always)]
pub fn claim_cards(heap: &Heap, chunks: &[Address], cards: &mut Vec<Address>) {
    let tables = &heap.tables;
    chunks.iter().for_each(|&chunk| Address::of(tables.card(chunk)).prefetch());
    for &chunk in chunks {
        tables.chunk(chunk).store(0, Relaxed);
        for card in SetBits(tables.matching_cards(chunk, DIRTY)).map(|bit| chunk + bit * CARD_BYTES) {
            tables.card(card).store(ARMED, Relaxed);
            card.prefetch();
            Address::of(tables.index(card)).prefetch();
            cards.push(card);
        }
    }
}
