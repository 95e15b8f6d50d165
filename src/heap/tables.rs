//! The side tables, each indexed by address. Those of a free region are all zero.
//!
//! | Table      | Grain               | Written by                                                        |
//! |------------|---------------------|-------------------------------------------------------------------|
//! | attributes | a byte per region   | whoever takes the region; otherwise pauses                        |
//! | facts      | a record per region | see `RegionFacts`                                                 |
//! | chunks     | a byte per 64 cards | pauses; zero between them                                         |
//! | cards      | a byte per 64 bytes | barriers, the owner of a buffer, the sweep, pauses                |
//! | index      | two bits per word   | the owner of a buffer, the sweep, pauses                          |
//! | values     | a bit per word      | as the index, in heaps that have value slots                      |
//! | marks      | a bit per word      | markers and owners of buffers, by the byte; the sweep, by the word |

use crate::object::{Address, ObjectRef, SetBits, Span, WORD};
use crate::os;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

const REGION_SHIFT: usize = 18;
pub const REGION_BYTES: usize = 1 << REGION_SHIFT;
pub const CARD_SHIFT: usize = 6;
pub const CARD_BYTES: usize = 1 << CARD_SHIFT;
/// What one word of a bitmap covers. Buffers own whole blocks, so they update bitmaps without atomics.
pub const BLOCK_BYTES: usize = 64 * WORD;
/// What one cache line of cards covers.
pub const CHUNK_BYTES: usize = 64 * CARD_BYTES;

/// A card that is young or holds no object. In old regions these are the gaps.
pub const UNARMED: u8 = 0;
/// A card of old objects, on which a store takes the barrier's slow path.
pub const ARMED: u8 = 1;
/// A card that has been stored to since the last pause. In a young region: one that holds an object which stayed.
pub const DIRTY: u8 = 2;

/// A region's role. Positive is in the collection set, and zero needs no attention, so that tracing tests only the sign.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Attribute(i8);

impl Attribute {
    /// Also free.
    pub const OLD: Self = Self(0);
    pub const YOUNG: Self = Self(1);
    /// Old, and evacuated in this pause.
    pub const CONDEMNED: Self = Self(2);
    pub const LARGE: Self = Self(-1);
    /// Young, and filled by this pause.
    pub const SURVIVOR: Self = Self(-2);
    /// Old, with a remembered set.
    pub const CANDIDATE: Self = Self(-3);
    /// A candidate that is being evacuated concurrently.
    pub const EVACUATING: Self = Self(-4);

    #[inline(always)]
    pub fn is_in_collection_set(self) -> bool {
        self.0 > 0
    }

    #[inline(always)]
    pub fn has_remembered_set(self) -> bool {
        self.0 <= Self::CANDIDATE.0
    }
}

/// The first address of a region.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Region(Address);

impl Region {
    #[inline(always)]
    pub fn of(address: Address) -> Self {
        Self(address.align_down(REGION_BYTES))
    }

    pub fn span(self) -> Span {
        Span::sized(self.0, REGION_BYTES)
    }

    pub fn start(self) -> Address {
        self.0
    }
}

/// Relaxed throughout: written in pauses, or by the one thread that takes or sweeps the region.
#[repr(C, align(16))]
pub struct RegionFacts {
    /// Bytes that died here and have not been reused. Buffer tails never count.
    pub garbage: AtomicU32,
    /// Changes when the region is reused, so that objects at one address get different hashes.
    pub salt: AtomicU32,
    /// Whether the region was opened for immovable objects.
    pub is_fixed: AtomicBool,
}

/// A block's part of the index. A start bit alone is a header, a ref bit alone is a slot, and both together are the
/// first word of dead space on a card that is still in use.
#[repr(C)]
pub struct BlockIndex {
    pub starts: AtomicU64,
    pub refs: AtomicU64,
}

/// Each table's address is biased, so that a shifted heap address indexes it directly.
#[derive(Clone, Copy)]
pub struct Tables {
    pub base: Address,
    pub span: usize,
    attributes: usize,
    facts: usize,
    chunks: usize,
    cards: usize,
    index: usize,
    values: usize,
    marks: usize,
}

// How many bytes of heap one byte of each table covers, as a shift.
const FACTS_SHIFT: usize = REGION_SHIFT - size_of::<RegionFacts>().ilog2() as usize;
const CHUNK_SHIFT: usize = CHUNK_BYTES.ilog2() as usize;
const BITMAP_SHIFT: usize = 6;
const INDEX_SHIFT: usize = BITMAP_SHIFT - 1;
const _: () = assert!(CARD_SHIFT == BITMAP_SHIFT, "a card lines up with a byte of a bitmap");
/// In the order of the fields above.
const SHIFTS: [usize; 7] =
    [REGION_SHIFT, FACTS_SHIFT, CHUNK_SHIFT, CARD_SHIFT, INDEX_SHIFT, BITMAP_SHIFT, BITMAP_SHIFT];

fn table_bytes(span: usize, shift: usize) -> usize {
    // The spare entry is the attribute of everything outside the heap.
    ((span >> shift) + 1).next_multiple_of(os::LARGEST_PAGE)
}

impl Tables {
    pub fn bytes_for(span: usize) -> usize {
        SHIFTS.iter().map(|&shift| table_bytes(span, shift)).sum()
    }

    pub fn new(regions: Span, mut memory: Address) -> Self {
        let [attributes, facts, chunks, cards, index, values, marks] = SHIFTS.map(|shift| {
            let biased = memory.raw().wrapping_sub(regions.start.raw() >> shift);
            memory += table_bytes(regions.bytes(), shift);
            biased
        });
        Self { base: regions.start, span: regions.bytes(), attributes, facts, chunks, cards, index, values, marks }
    }

    #[inline(always)]
    fn entry(table: usize, address: Address, shift: usize) -> Address {
        Address::new(table.wrapping_add(address.raw() >> shift))
    }

    #[inline(always)]
    fn bitmap_word(table: usize, address: Address) -> &'static AtomicU64 {
        // SAFETY: the tables are mapped for the heap's life, and the entry is aligned.
        unsafe { AtomicU64::from_ptr(Self::entry(table, address.align_down(BLOCK_BYTES), BITMAP_SHIFT).as_ptr()) }
    }

    #[inline(always)]
    pub fn contains(&self, address: Address) -> bool {
        address - self.base < self.span
    }

    /// The bits that an address in or just past the heap can have.
    #[inline(always)]
    pub fn address_mask(&self) -> usize {
        usize::MAX >> (self.base + self.span).raw().leading_zeros()
    }

    #[inline(always)]
    pub fn attribute(&self, address: Address) -> Attribute {
        Attribute(Self::entry(self.attributes, address, REGION_SHIFT).byte().load(Relaxed) as i8)
    }

    /// As `attribute`, for any word, without a branch. Outside the heap it is `OLD`.
    #[inline(always)]
    pub fn attribute_anywhere(&self, address: Address) -> Attribute {
        self.attribute(self.base + (address - self.base).min(self.span))
    }

    pub fn set_attribute(&self, region: Region, attribute: Attribute) {
        Self::entry(self.attributes, region.0, REGION_SHIFT).byte().store(attribute.0 as u8, Relaxed);
    }

    pub fn facts(&self, region: Region) -> &RegionFacts {
        // SAFETY: as `bitmap_word`.
        unsafe { &*Self::entry(self.facts, region.0, FACTS_SHIFT).as_ptr() }
    }

    #[inline(always)]
    pub fn chunk(&self, address: Address) -> &'static AtomicU8 {
        Self::entry(self.chunks, address, CHUNK_SHIFT).byte()
    }

    #[inline(always)]
    pub fn card(&self, address: Address) -> &'static AtomicU8 {
        Self::entry(self.cards, address, CARD_SHIFT).byte()
    }

    /// A block's eight cards. Each byte lines up with a byte of the block's bitmap words.
    #[inline(always)]
    pub fn card_word(&self, address: Address) -> &'static AtomicU64 {
        Self::bitmap_word(self.cards, address)
    }

    /// Fills the entries of a table with a byte per card, for each card that `span` touches.
    #[inline(always)]
    fn fill(table: usize, span: Span, value: u8) {
        let first = Self::entry(table, span.start, CARD_SHIFT);
        first.fill(value, Self::entry(table, span.end.align_up(CARD_BYTES), CARD_SHIFT) - first);
    }

    #[inline(always)]
    pub fn set_cards(&self, span: Span, value: u8) {
        Self::fill(self.cards, span, value);
    }

    /// A bit for each card of the chunk that holds `value`.
    #[inline(always)]
    pub fn matching_cards(&self, chunk: Address, value: u8) -> u64 {
        // SAFETY: a chunk's cards are one mapped cache line.
        unsafe { os::matching_bytes(self.card(chunk.align_down(CHUNK_BYTES)).as_ptr() as usize, value) }
    }

    /// Starts loading a chunk's free cards and its index. Scattered gaps defeat the CPU's own prefetching.
    pub fn prefetch_gaps(&self, chunk: Address) {
        let chunk = chunk.align_down(CHUNK_BYTES);
        SetBits(self.matching_cards(chunk, UNARMED)).take(32).for_each(|card| (chunk + card * CARD_BYTES).prefetch());
        [chunk, chunk + CHUNK_BYTES / 2].into_iter().for_each(|half| Address::of(self.index(half)).prefetch());
        Address::of(self.card(chunk + CHUNK_BYTES)).prefetch();
    }

    /// The first run of unarmed cards within `span` that is at least `bytes` long.
    #[inline]
    pub fn find_gap(&self, span: Span, bytes: usize) -> Option<Span> {
        let mut gap_start = None;
        let mut at = span.start;
        while at < span.end {
            let chunk = at.align_down(CHUNK_BYTES);
            let free = self.matching_cards(chunk, UNARMED);
            while at - chunk < CHUNK_BYTES {
                let ahead = if gap_start.is_some() { !free } else { free } >> ((at - chunk) / CARD_BYTES);
                if ahead == 0 {
                    break;
                }
                at += ahead.trailing_zeros() as usize * CARD_BYTES;
                match gap_start.take() {
                    None if at >= span.end => return None,
                    None => gap_start = Some(at),
                    Some(start) if at.min(span.end) - start >= bytes => {
                        return Some(Span::new(start, at.min(span.end)));
                    }
                    Some(_) => {}
                }
            }
            at = chunk + CHUNK_BYTES;
        }
        gap_start.map(|start| Span::new(start, span.end)).filter(|gap| gap.bytes() >= bytes)
    }

    #[inline(always)]
    pub fn index(&self, address: Address) -> &'static BlockIndex {
        // SAFETY: as `bitmap_word`.
        unsafe { &*Self::entry(self.index, address.align_down(BLOCK_BYTES), INDEX_SHIFT).as_ptr() }
    }

    /// Which of a block's slots hold values. Only the bits of slots mean anything.
    #[inline(always)]
    pub fn values(&self, address: Address) -> &'static AtomicU64 {
        Self::bitmap_word(self.values, address)
    }

    #[inline(always)]
    pub fn mark_word(&self, address: Address) -> &'static AtomicU64 {
        Self::bitmap_word(self.marks, address)
    }

    /// The byte and the bit that mark an object starting at `address`.
    #[inline(always)]
    pub fn mark_bit(&self, address: Address) -> (&'static AtomicU8, u8) {
        (Self::entry(self.marks, address, CARD_SHIFT).byte(), 1 << (address.raw() / WORD % 8))
    }

    #[inline(always)]
    pub fn is_marked(&self, object: ObjectRef) -> bool {
        let (byte, bit) = self.mark_bit(object.address());
        byte.load(Relaxed) & bit != 0
    }

    pub fn has_no_marks(&self, region: Region) -> bool {
        region.span().steps(BLOCK_BYTES).all(|block| self.mark_word(block).load(Relaxed) == 0)
    }

    /// Marks whatever is or will be on the cards of `span`, which no marker can reach yet.
    pub fn blacken(&self, span: Span) {
        Self::fill(self.marks, span, 0xff);
    }

    pub fn clear_marks(&self, span: Span) {
        Self::fill(self.marks, span, 0);
    }

    /// The parts of the large tables that cover whole blocks, as (cards, index, marks, values).
    pub fn parts(&self, span: Span) -> [Span; 4] {
        [(self.cards, CARD_SHIFT), (self.index, INDEX_SHIFT), (self.marks, BITMAP_SHIFT), (self.values, BITMAP_SHIFT)]
            .map(|(table, shift)| Span::sized(Self::entry(table, span.start, shift), span.bytes() >> shift))
    }

    /// Zeroes the tables of whole blocks. The values are left alone in heaps without them, to keep them out of memory.
    pub fn clear(&self, span: Span, has_values: bool) {
        self.parts(span)[..3 + usize::from(has_values)].iter().for_each(|part| part.start.fill(0, part.bytes()));
    }
}

/// The position of an address's word within its block.
#[inline(always)]
pub fn bit_in_block(address: Address) -> usize {
    address.raw() / WORD % 64
}

/// The first address of each card that `span` touches.
pub fn cards_of(span: Span) -> impl Iterator<Item = Address> {
    Span::new(span.start.align_down(CARD_BYTES), span.end).steps(CARD_BYTES)
}
