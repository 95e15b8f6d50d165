//! Objects that become old, or stay young, without moving: the ending of an evacuation, and promotion in place.

use super::{Candidates, Findings, Ledger, Mortality, Pause, rebuild_remembered_sets};
use crate::heap::{ARMED, Attribute, DIRTY, Destination, Heap, REGION_BYTES, Region, UNARMED};
use crate::object::{Header, ObjectRef, Span};
use crate::os::sync::Held;
use crate::report::GcStat;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

/// A young region is promoted when this much of it stays, or this many objects keep staying. Fewer cost little to
/// look at in each pause, and promoting them would trade a region of eden for a few bytes.
const DENSE_BYTES: usize = REGION_BYTES / 4;
const DENSE_OBJECTS: usize = 32;

fn after_staying(header: Header) -> Header {
    let header = header.without(Header::STAYS);
    if header.age() < Header::MAX_AGE { header.older() } else { header }
}

/// Makes a region with clear tables old, with these runs of objects in it.
pub fn make_old(
    heap: &Heap,
    region: Region,
    runs: impl Iterator<Item = Span>,
    disarmed: &mut Vec<ObjectRef>,
) -> crate::heap::Census {
    heap.tables.set_attribute(region, Attribute::OLD);
    heap.tables.facts(region).garbage.store(0, Relaxed);
    if heap.stage().allocates_black() {
        heap.tables.blacken(region.span());
    }
    let mut bytes = 0;
    for run in runs {
        heap.index_run(run, false, disarmed);
        heap.tables.set_cards(run, ARMED);
        bytes += run.bytes();
    }
    heap.census(region, bytes)
}

/// Frees the collection set, except for the regions in which objects stayed. The room around those is used again.
pub fn settle_regions(
    heap: &Heap,
    ledger: &mut Ledger,
    mut regions: Vec<Region>,
    old: &[Region],
    mut stayers: Vec<ObjectRef>,
    findings: &mut Findings,
) {
    let mut space = heap.space();
    space.withdraw_gaps(Destination::Survivor);
    space.young_regions.iter().for_each(|&region| heap.tables.set_attribute(region, Attribute::YOUNG));
    for region in old {
        space.old_regions.remove(region);
        heap.tables.clear(region.span(), false);
    }
    regions.extend(old);
    regions.sort_unstable();
    stayers.sort_unstable();

    let mut now_old = Vec::new();
    for objects in stayers.chunk_by(|low, high| Region::of(low.address()) == Region::of(high.address())) {
        let region = Region::of(objects[0].address());
        let persistent = objects.iter().map(|object| object.header()).filter(|header| header.age() == Header::MAX_AGE);
        // Marking takes a young object's weak slots for strong, so one that may have any must not stay young for ever.
        let weight = |header| if heap.layouts.shapes().of(header).has_callback { DENSE_OBJECTS } else { 1 };
        let persistent: usize = persistent.map(weight).sum();
        objects.iter().for_each(|object| object.set_header(after_staying(object.header())));
        let spans: Vec<_> =
            objects.iter().map(|&object| Span::sized(object.address(), heap.layouts.size_of(object))).collect();
        let bytes: usize = spans.iter().map(|span| span.bytes()).sum();
        heap.poison_around(region, &spans);
        let was_young = heap.tables.attribute(region.start()) == Attribute::YOUNG;
        if was_young && bytes < DENSE_BYTES && persistent < DENSE_OBJECTS {
            spans.iter().for_each(|&span| heap.tables.set_cards(span, DIRTY));
            space.offer_gaps(heap, Destination::Eden, &heap.census(region, bytes));
            space.young_regions.push(region);
            space.usage.young += bytes;
            ledger.young_runs.extend(&spans);
            ledger.kept.extend(spans);
        } else {
            space.adopt_old_region(heap, &make_old(heap, region, spans.into_iter(), &mut ledger.disarmed));
            heap.report.stats.add(GcStat::PromotedInPlaceBytes, if was_young { bytes } else { 0 });
            now_old.extend(objects);
        }
    }
    let has_stayers = |region: &Region| {
        stayers
            .get(stayers.partition_point(|object| object.address() < region.start()))
            .is_some_and(|object| region.span().contains(object.address()))
    };
    regions.retain(|region| !has_stayers(region));
    space.free_regions(heap, &regions);
    space.sort_young_large(heap, |object| {
        let survives = object.header().has(Header::STAYS);
        object.set_header(after_staying(object.header()));
        survives
    });
    drop(space);
    now_old.into_iter().for_each(|object| findings.note_object(heap, object));
}

/// Makes everything young old where it is, dead or alive, in one linear walk.
///
/// Nothing is traced. That is safe because all of it is promoted together, so even a dead object refers only to objects
/// that still exist. The next marking sorts them out.
pub fn promote_in_place(
    pause: Pause,
    ledger: &mut Ledger,
    mortality: &mut Mortality,
    candidates: &Mutex<Candidates>,
) -> usize {
    let heap = pause.heap;
    ledger.kept.drain(..).for_each(|span| heap.tables.set_cards(span, UNARMED));
    let mut runs = std::mem::take(&mut ledger.young_runs);
    runs.sort();
    let regions = std::mem::take(&mut heap.space().young_regions);
    let (disarmed, promoted) = (Mutex::new(&mut ledger.disarmed), Mutex::new(0));
    pause.workers.share(heap, "Promote In Place", regions.len(), 8, |range| {
        let mut traced = Vec::new();
        for &region in &regions[range] {
            let first = runs.partition_point(|run| run.start < region.start());
            let inside = runs[first..].iter().copied().take_while(|run| region.span().contains(run.start));
            let census = make_old(heap, region, inside, &mut traced);
            heap.space().adopt_old_region(heap, &census);
            *promoted.lock().held() += census.live;
        }
        disarmed.lock().held().append(&mut traced);
    });
    let mut space = heap.space();
    space.withdraw_gaps(Destination::Eden);
    space.usage.young = 0;
    let large = space.young_large().to_vec();
    space.sort_young_large(heap, |object| {
        ledger.disarmed.extend(heap.index_large(object).then_some(object));
        true
    });
    drop(space);
    if heap.stage().has_candidates() {
        pause.workers.share(heap, "Rebuild", regions.len(), 8, |range| {
            regions[range].iter().for_each(|&region| rebuild_remembered_sets(heap, region, candidates, true));
        });
        let mut findings = Findings::default();
        large.into_iter().for_each(|object| findings.note_object(heap, object));
        ledger.sources.iter().for_each(|&source| findings.note_source(heap, source));
        candidates.lock().held().record(heap, &mut findings.to_candidates);
    }
    ledger.forget_sources(heap);
    mortality.refile_young(heap);
    pause.roots.fibers.keep_recent(|_| false);
    promoted.into_inner().held()
}
