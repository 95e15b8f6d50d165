//! Sweeping one old region, 64 words at a time, without reading the heap.
//!
//! Marking sets only an object's first bit. The object reaches up to the next boundary: a start bit or a free card. An
//! addition carries each marked bit along to that boundary. Padding and the tail of a buffer's last card have no
//! boundary of their own, so they count as part of an object, and never as garbage.

use super::parcels::MIN_GAP;
use super::{ARMED, BLOCK_BYTES, Heap, REGION_BYTES, Region};
use crate::object::{SetBits, Span, WORD};
use crate::os;
use std::sync::atomic::Ordering::Relaxed;

/// The lowest bit of each byte: the first word of each card.
const CARD_FIRSTS: u64 = 0x0101_0101_0101_0101;

/// What is in a region, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Census {
    pub region: Region,
    pub live: usize,
    pub garbage: usize,
    /// Only gaps that are long enough to use.
    pub gap_bytes: usize,
    pub largest_gap: usize,
}

/// Extends each of `seeds`, and with `carried` the object from the block before, up to the next of `bounds`.
#[inline(always)]
pub fn extend(seeds: u64, bounds: u64, carried: u64) -> u64 {
    let inside = !bounds;
    (inside.wrapping_add(seeds << 1 | carried) ^ inside) & inside | seeds
}

/// The lowest bit of each byte that is not zero.
#[inline(always)]
pub fn nonzero_bytes(word: u64) -> u64 {
    const LOW: u64 = CARD_FIRSTS * 0x7f;
    (((word & LOW) + LOW) | word) >> 7 & CARD_FIRSTS
}

impl Heap {
    /// Drops the unmarked objects from the index, unarms the cards that they leave empty, and clears the marks.
    /// `rearm` also arms the other cards, for when no barrier is running and dirty cards are in no log.
    pub fn sweep(&self, region: Region, rearm: bool) -> Census {
        if self.tables.has_no_marks(region) {
            self.tables.clear(region.span(), false);
            return Census {
                region,
                live: 0,
                garbage: REGION_BYTES,
                gap_bytes: REGION_BYTES,
                largest_gap: REGION_BYTES,
            };
        }
        let (live, died) = os::with_fast_instructions(
            #[inline(always)]
            || self.sweep_blocks(region, rearm),
        );
        let garbage = &self.tables.facts(region).garbage;
        garbage.store((garbage.load(Relaxed) as usize + died).min(REGION_BYTES - live) as u32, Relaxed);
        self.census(region, live)
    }

    #[inline(always)]
    fn sweep_blocks(&self, region: Region, rearm: bool) -> (usize, usize) {
        let tables = self.tables;
        let (mut live_words, mut used_words, mut live_carry, mut used_carry) = (0, 0, 0, 0);
        for block in region.span().steps(BLOCK_BYTES) {
            let (index, cards) = (tables.index(block), tables.card_word(block));
            let (starts, refs) = (index.starts.load(Relaxed), index.refs.load(Relaxed));
            let cards_in_use = nonzero_bytes(cards.load(Relaxed));
            let (objects, bounds) = (starts & !refs, starts | (cards_in_use ^ CARD_FIRSTS));
            let marked = objects & tables.mark_word(block).load(Relaxed);
            let (live, used) = (extend(marked, bounds, live_carry), extend(objects, bounds, used_carry));
            let live_cards = nonzero_bytes(live);
            if live != used || live_cards != cards_in_use {
                let holes = !live & (live << 1 | live_carry | CARD_FIRSTS) & (live_cards * 0xff);
                if self.options.verify {
                    SetBits(used & !live).for_each(|bit| self.poison(Span::sized(block + bit * WORD, WORD)));
                }
                index.starts.store(marked | holes, Relaxed);
                index.refs.store(refs & live | holes, Relaxed);
                if !rearm && live_cards != cards_in_use {
                    // A barrier may be dirtying one of the live cards.
                    cards.fetch_and(live_cards * 0xff, Relaxed);
                }
            }
            if rearm {
                cards.store(live_cards * u64::from(ARMED), Relaxed);
            }
            tables.mark_word(block).store(0, Relaxed);
            (live_words, used_words) = (live_words + live.count_ones(), used_words + used.count_ones());
            (live_carry, used_carry) = (live >> 63, used >> 63);
        }
        (live_words as usize * WORD, (used_words - live_words) as usize * WORD)
    }

    pub(super) fn gaps(&self, mut span: Span, least: usize) -> impl Iterator<Item = Span> + '_ {
        std::iter::from_fn(move || self.tables.find_gap(span, least).inspect(|gap| span.start = gap.end))
    }

    /// Measures the gaps of a region with `live` bytes of objects.
    pub fn census(&self, region: Region, live: usize) -> Census {
        let garbage = self.tables.facts(region).garbage.load(Relaxed) as usize;
        let mut census = Census { region, live, garbage, gap_bytes: 0, largest_gap: 0 };
        for gap in self.gaps(region.span(), MIN_GAP) {
            census.gap_bytes += gap.bytes();
            census.largest_gap = census.largest_gap.max(gap.bytes());
        }
        census
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn extend_agrees_with_a_walk(sparse: u64, bounds: u64, seeds: u64, carried in 0..2u64) {
            let bounds = bounds & sparse;
            let (mut is_live, mut expected) = (carried, 0);
            for bit in 0..64 {
                if bounds >> bit & 1 != 0 {
                    is_live = seeds >> bit & 1;
                }
                expected |= is_live << bit;
            }
            prop_assert_eq!(extend(seeds & bounds, bounds, carried), expected);
        }
    }
}
