//! The sliding compaction, which needs no free space. It follows a sweep, when everything is old and the index holds
//! exactly the live objects.
//!
//! 1. Plan: each worker takes a stretch of regions, and works out where their objects go. A pinned object stays, and the
//!    slide goes on behind it.
//! 2. Update every slot, while all objects are still in place.
//! 3. Move, and index the result.
//!
//! The plan is kept in tables that are rebuilt anyway. A block's card word holds the destination of its first object, and
//! its marks have a bit for each word of its objects, so counting bits gives the rest. A block whose objects do not stay
//! evenly spaced has a list of destinations instead.

use super::{Ledger, Mortality, Pause, Scope, for_each_pinned_by, make_old};
use crate::heap::{Attribute, BLOCK_BYTES, Census, Destination, Heap, REGION_BYTES, Region, YoungMap, bit_in_block};
use crate::object::{Address, Fates, GC_LAYOUT_IMMOVABLE, Header, ObjectRef, Slot, SlotKind, Span, WORD, low_bits};
use crate::os::sync::Held;
use crate::report::GcStat;
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

/// Each stretch can leave one region partly filled.
const MIN_REGIONS_PER_STRETCH: usize = 64;
const CALLBACK_FRAME_BYTES: usize = 16 << 10;
/// A region in which nothing has died, and which is fuller than this, stays as it is.
const DENSE_BYTES: usize = REGION_BYTES / 32 * 31;
const IS_LIST: u64 = 1;

fn must_stay(heap: &Heap, header: Header) -> bool {
    header.has(Header::STAYS)
        || (heap.layouts.shapes().of(header).is_fussy && heap.layouts.of(header).has_flag(GC_LAYOUT_IMMOVABLE))
}

/// Returns the lists that the plan points to.
fn plan_stretch(heap: &Heap, regions: &[Region]) -> Vec<Box<[Address]>> {
    let (mut lists, mut destinations) = (Vec::new(), Vec::new());
    let (mut filling, mut top) = (0, regions[0].start());
    for (position, region) in regions.iter().enumerate() {
        for block in region.span().steps(BLOCK_BYTES) {
            let (mut words, mut is_even, mut expected) = (0, true, None);
            destinations.clear();
            for object in heap.indexed_objects(Span::sized(block, BLOCK_BYTES)) {
                let header = object.header();
                let shape = heap.layouts.shapes().of(header);
                let (size, moved_size) = (shape.size(header), heap.size_after_move(header));
                let alignment = if shape.is_fussy { heap.layouts.of(header).alignment } else { WORD };
                let aligned = |top: Address| (top + heap.encoding.offset).align_up(alignment) - heap.encoding.offset;
                if must_stay(heap, header) {
                    (filling, top) = (position, object.address());
                } else if filling < position && aligned(top) + moved_size > regions[filling].span().end {
                    filling += 1;
                    top = regions[filling].start();
                }
                let to = aligned(top);
                top = to + if to == object.address() { size } else { moved_size };
                is_even &= expected.replace(to + size).is_none_or(|expected| expected == to);
                words |= u64::MAX >> (64 - (size / WORD).min(64)) << bit_in_block(object.address());
                destinations.push(to);
            }
            let entry = if is_even {
                destinations.first().map_or(0, |first| first.raw() as u64)
            } else {
                lists.push(Box::<[Address]>::from(&*destinations));
                lists[lists.len() - 1].as_ptr() as u64 | IS_LIST
            };
            heap.tables.card_word(block).store(entry, Relaxed);
            heap.tables.mark_word(block).store(words, Relaxed);
        }
    }
    lists
}

/// The root slots that have been changed, with what they hold now.
#[derive(Default)]
struct UpdatedRoots {
    words: FxHashMap<Address, usize>,
    any_in_heap: bool,
}

impl UpdatedRoots {
    fn covers(&self, slot: Slot) -> bool {
        self.words.get(&slot.address) == Some(&slot.address.load())
    }
}

struct Forwarding<'a> {
    heap: &'a Heap,
    /// The large objects that move, highest first: each with its old and new extent.
    large: &'a [(ObjectRef, Span, Span)],
}

impl Forwarding<'_> {
    #[inline(always)]
    fn destination(&self, object: Address) -> Address {
        let (tables, before) = (&self.heap.tables, low_bits(bit_in_block(object)));
        let entry = tables.card_word(object).load(Relaxed);
        if entry & IS_LIST == 0 {
            return Address::new(entry as usize)
                + (tables.mark_word(object).load(Relaxed) & before).count_ones() as usize * WORD;
        }
        let index = tables.index(object);
        let position = (index.starts.load(Relaxed) & !index.refs.load(Relaxed) & before).count_ones() as usize;
        Address::new((Address::new((entry - IS_LIST) as usize) + position * WORD).load())
    }

    /// How far the object at or around an address moves, wrapping.
    #[inline(always)]
    fn distance(&self, address: Address, kind: SlotKind) -> usize {
        if self.heap.tables.attribute(address) == Attribute::LARGE {
            let found = self.large.get(self.large.partition_point(|(_, from, _)| from.start > address));
            return found
                .filter(|(_, from, _)| from.contains(address))
                .map_or(0, |(_, from, to)| to.start - from.start);
        }
        if self.heap.tables.attribute(address) != Attribute::CONDEMNED {
            return 0;
        }
        let start = if kind == SlotKind::Interior {
            self.heap.start_at_or_before(address).map(ObjectRef::address)
        } else {
            Some(address)
        };
        start.map_or(0, |start| self.destination(start) - start)
    }

    #[inline(always)]
    fn update(&self, slot: Slot) {
        if let Some(target) = self.heap.address_in(slot).filter(|_| slot.kind != SlotKind::Ambiguous) {
            slot.address.store(slot.address.load().wrapping_add(self.distance(target, slot.kind)));
        }
    }

    fn update_object(&self, object: ObjectRef, roots: &UpdatedRoots) {
        let header = object.header();
        self.heap.for_each_field(object, |slot| {
            if !(roots.any_in_heap && roots.covers(slot)) {
                self.update(slot);
            }
        });
        if self.heap.layouts.shapes().of(header).has_callback {
            let layout = self.heap.layouts.of(header);
            layout.visit_undescribed(object, header, &mut |slot: Slot| match slot.kind {
                SlotKind::Ambiguous => layout.require_pins(),
                _ if roots.covers(slot) => {}
                _ => self.update(slot),
            });
        }
    }

    /// Sliding a slot twice would be wrong, and a host may well reach one through two roots, or a root and an object.
    /// But a callback may also pass many words through one variable. A first round tells those apart.
    fn update_roots(&self, pause: Pause) -> UpdatedRoots {
        let (mut only_word, mut updated) = (FxHashMap::default(), UpdatedRoots::default());
        for is_updating in [false, true] {
            pause.for_each_root_slot(Scope::All, |slot| {
                let word = slot.address.load();
                if self.heap.address_in(slot).is_none() || updated.covers(slot) {
                } else if !is_updating {
                    only_word
                        .entry(slot.address)
                        .and_modify(|only| *only = (*only == Some(word)).then_some(word))
                        .or_insert(Some(word));
                } else {
                    self.update(slot);
                    if only_word.get(&slot.address) == Some(&Some(word)) && slot.address.load() != word {
                        updated.words.insert(slot.address, slot.address.load());
                        updated.any_in_heap |= self.heap.tables.contains(slot.address);
                    }
                }
            });
        }
        // What lay in the callbacks' own frames is gone, and other callbacks' variables will come to lie there.
        let here = Address::of(&raw const only_word);
        updated.words.retain(|&slot, _| here - slot > CALLBACK_FRAME_BYTES);
        updated
    }

    fn moved(&self, object: ObjectRef) -> ObjectRef {
        let distance = if self.heap.tables.contains(object.address()) {
            self.distance(object.address(), SlotKind::Plain)
        } else {
            0
        };
        ObjectRef::at(Address::new(object.address().raw().wrapping_add(distance)))
    }

    /// Returns the runs that the objects then form, and the bytes moved.
    fn move_stretch(&self, regions: &[Region]) -> (Vec<Span>, usize) {
        let (heap, mut runs, mut moved_bytes) = (self.heap, Vec::<Span>::new(), 0);
        for object in regions.iter().flat_map(|region| heap.indexed_objects(region.span())) {
            let (header, to) = (object.header(), self.destination(object.address()));
            if to != object.address() {
                heap.write_copy(object, header, to);
                moved_bytes += heap.size_after_move(header);
            }
            let end = to + heap.layouts.size_of(ObjectRef::at(to));
            match runs.last_mut() {
                Some(run) if run.end == to && Region::of(run.start) == Region::of(to) => run.end = end,
                _ => runs.push(Span::new(to, end)),
            }
        }
        (runs, moved_bytes)
    }
}

impl Fates for Forwarding<'_> {
    fn fate(&self, object: ObjectRef) -> Option<ObjectRef> {
        Some(self.moved(object))
    }

    fn is_young(&self, _: ObjectRef) -> bool {
        false
    }
}

/// Divides the regions, in address order, into stretches with about equal live bytes.
fn stretches<'a>(regions: &'a [Region], census: &[Census], workers: usize) -> Vec<&'a [Region]> {
    let count = workers.min(regions.len() / MIN_REGIONS_PER_STRETCH).max(1);
    let share =
        census.iter().map(|census| census.live).sum::<usize>().max(MIN_REGIONS_PER_STRETCH * REGION_BYTES) / count + 1;
    let (mut stretches, mut first, mut live) = (Vec::new(), 0, 0);
    for (position, census) in census.iter().enumerate() {
        live += census.live;
        if live >= share || position + 1 == regions.len() {
            stretches.push(&regions[first..=position]);
            (first, live) = (position + 1, 0);
        }
    }
    stretches
}

/// `census` covers every old region. Large objects slide only when that is asked for, or wins much.
pub fn compact(
    pause: Pause,
    ledger: &mut Ledger,
    mortality: &mut Mortality,
    mut census: Vec<Census>,
    is_last_resort: bool,
) {
    let (heap, workers) = (pause.heap, pause.workers);
    let map = YoungMap::new(Vec::new());
    let mut pinned = Vec::new();
    pause.for_each_pinned(Scope::All, &map, |object| pinned.push(object));
    for_each_pinned_by(heap, &map, mortality.watched.objects(), |object| pinned.push(object));
    pinned.iter().for_each(|object| object.set_header(object.header().with(Header::STAYS)));
    let all_regions: Vec<_> = census.iter().map(|census| census.region).collect();
    let dense: Vec<_> =
        census.extract_if(.., |census| !is_last_resort && census.garbage == 0 && census.live > DENSE_BYTES).collect();
    census.iter().for_each(|census| heap.tables.set_attribute(census.region, Attribute::CONDEMNED));
    census.sort_unstable_by_key(|census| census.region);
    let regions: Vec<_> = census.iter().map(|census| census.region).collect();
    let stretches = stretches(&regions, &census, if is_last_resort { 1 } else { workers.count });

    let mut space = heap.space();
    let large: Vec<_> = space.large_objects().map(|(object, _)| object).collect();
    let slides_large =
        is_last_resort || space.large_hole_bytes() > (space.region_bytes_in_use() / 16).max(4 * REGION_BYTES);
    let large_moves = if slides_large {
        space.plan_large_slide(heap, |object| !must_stay(heap, object.header()))
    } else {
        Vec::new()
    };
    space.withdraw_gaps(Destination::Old);
    space.old_regions.clear();
    space.usage.old = space.large_objects().map(|(_, extent)| extent.bytes()).sum();
    dense.iter().for_each(|census| space.adopt_old_region(heap, census));
    drop(space);
    let lists = Mutex::new(Vec::new());
    workers.share(heap, "Plan Compaction", stretches.len(), 1, |range| {
        let planned = plan_stretch(heap, stretches[range.start]);
        lists.lock().held().push(planned);
    });

    let forwarding = Forwarding { heap, large: &large_moves };
    let roots = forwarding.update_roots(pause);
    workers.share(heap, "Update Slots", large.len() + all_regions.len(), 4, |range| {
        for index in range {
            match index.checked_sub(large.len()) {
                None => forwarding.update_object(large[index], &roots),
                Some(index) => heap
                    .indexed_objects(all_regions[index].span())
                    .for_each(|object| forwarding.update_object(object, &roots)),
            }
        }
    });
    pause.run_weak_hooks(&forwarding, true, Scope::All);
    mortality.follow_compaction(heap, |object| forwarding.moved(object));

    let (disarmed, emptied) = (Mutex::new(&mut ledger.disarmed), Mutex::new(Vec::new()));
    workers.share(heap, "Slide Objects", stretches.len(), 1, |range| {
        let ((runs, moved_bytes), mut traced) = (forwarding.move_stretch(stretches[range.start]), Vec::new());
        heap.report.stats.add(GcStat::CopiedBytes, moved_bytes);
        let mut by_region = runs.chunk_by(|low, high| Region::of(low.start) == Region::of(high.start)).peekable();
        for &region in stretches[range.start] {
            heap.tables.clear(region.span(), false);
            match by_region.next_if(|runs| Region::of(runs[0].start) == region) {
                None => emptied.lock().held().push(region),
                Some(runs) => {
                    heap.poison_around(region, runs);
                    let census = make_old(heap, region, runs.iter().copied(), &mut traced);
                    heap.space().adopt_old_region(heap, &census);
                }
            }
        }
        disarmed.lock().held().append(&mut traced);
    });
    pinned.iter().for_each(|object| object.set_header(object.header().without(Header::STAYS)));
    for &(object, from, to) in &large_moves {
        heap.tables.clear(from, false);
        let moved = ObjectRef::at(to.start + (object.address() - from.start));
        heap.write_copy(object, object.header(), moved.address());
        heap.poison(Span::new(from.start, from.end.min(to.start)));
        heap.index_large(moved);
        heap.report.stats.add(GcStat::CopiedBytes, from.bytes());
    }
    // Their new places looked young until now.
    mortality.refile_young(heap);
    ledger.arm_objects();
    let mut emptied = emptied.into_inner().held();
    emptied.sort_unstable();
    let mut space = heap.space();
    space.free_regions(heap, &emptied);
    if slides_large {
        space.finish_large_slide(heap);
    }
}
