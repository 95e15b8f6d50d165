//! Evacuates the young generation, and with it some old regions, in a pause.

use super::card_scan::merge_heap_roots;
use super::evacuator::{Evacuator, Plan, fate};
use super::harvest::Harvest;
use super::worklist::Worklist;
use super::{
    Candidate, Clearer, Findings, Ledger, Mortality, Pause, Scope, Source, is_old_callback_object, release,
    settle_regions,
};
use crate::heap::{Attribute, Destination, Heap, Region, UNARMED, YoungMap};
use crate::object::{Fates, GC_LAYOUT_PINS, Header, ObjectRef, Slot, SlotKind};
use crate::os::sync::Held;
use crate::policy::AgeTable;
use crate::report::GcStat;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How survivors are divided between the generations.
#[derive(Clone, Copy)]
pub struct Tenuring {
    pub threshold: usize,
    pub survivor_bytes: usize,
}

pub const PHASES: [&str; 4] =
    ["Pre Evacuate Collection Set", "Merge Heap Roots", "Evacuate Collection Set", "Post Evacuate Collection Set"];

#[derive(Default)]
pub struct Evacuated {
    pub ages: AgeTable,
    pub promoted_bytes: usize,
    pub from_old_bytes: usize,
    pub cards: usize,
    pub chunks: usize,
    pub failed_copies: usize,
    /// By `PHASES`.
    pub times: [Duration; 4],
    /// References to the remaining candidates.
    pub findings: Findings,
}

impl Evacuated {
    pub fn copied_bytes(&self) -> usize {
        self.ages.total() + self.promoted_bytes + self.from_old_bytes
    }
}

struct EvacuationFates<'a>(&'a Heap);

impl Fates for EvacuationFates<'_> {
    fn fate(&self, object: ObjectRef) -> Option<ObjectRef> {
        fate(self.0, object)
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        self.0.is_young_anywhere(object.address())
    }
}

/// Calls `each` with what the pinning visits of these objects point at.
pub fn for_each_pinned_by(
    heap: &Heap,
    map: &YoungMap,
    holders: impl Iterator<Item = ObjectRef>,
    mut each: impl FnMut(ObjectRef),
) {
    if !heap.layouts.has_pinning() {
        return;
    }
    for holder in holders.map(ObjectRef::resolved) {
        let layout = heap.layouts.of(holder.header());
        if layout.has_flag(GC_LAYOUT_PINS) {
            layout.visit_undescribed(holder, holder.header(), &mut |slot: Slot| {
                if slot.kind == SlotKind::Ambiguous {
                    heap.guesses(slot.address.load())
                        .filter_map(|guess| map.object_around(heap, guess))
                        .for_each(&mut each);
                }
            });
        }
    }
}

fn drain(pause: Pause, plan: &Plan, lead: &mut Evacuator) {
    if !lead.waits_for_keys() {
        let (list, helped) = (Worklist::new(pause.workers.count), Mutex::new(Harvest::default()));
        let help = |worker| {
            let mut helper = Evacuator::new(plan);
            helper.help(&list, worker);
            let harvest = helper.finish();
            helped.lock().held().append(harvest);
        };
        pause.workers.with_help(plan.heap, "Object Copy", help, |wake| lead.drain(&list, 0, wake));
        lead.harvest.append(helped.into_inner().held());
    }
    lead.resolve_ephemerons();
}

fn clear_weak_slots(plan: &Plan, harvest: &mut Harvest, includes_ephemerons: bool) {
    let heap = plan.heap;
    let fate = |slot: Slot| {
        let target = heap.address_in(slot).filter(|&target| heap.tables.attribute(target) != Attribute::OLD)?;
        let object =
            if slot.kind == SlotKind::Interior { plan.map.object_around(heap, target)? } else { ObjectRef::at(target) };
        Some((object, fate(heap, object)))
    };
    let mut clearer = Clearer { heap, fate, includes_ephemerons, visits: 0 };
    for &holder in &harvest.weak_holders {
        clearer.clear(holder);
        let is_old =
            !heap.tables.attribute(holder.address()).is_in_collection_set() && !heap.is_young(holder.address());
        if includes_ephemerons && is_old {
            harvest.findings.note_callback_slots(heap, holder, holder.header());
        }
    }
    harvest.weak_visits += clearer.visits;
}

/// Closes eden, and puts the candidates in the collection set with it. Their remembered sets join the ledger.
fn close_collection_set(heap: &Heap, ledger: &mut Ledger, candidates: Vec<Candidate>) -> Vec<Region> {
    let mut space = heap.space();
    space.withdraw_gaps(Destination::Eden);
    space.usage.young = 0;
    ledger.kept.drain(..).for_each(|span| heap.tables.set_cards(span, UNARMED));
    let condemn = |Candidate { census, mut sources }| {
        heap.tables.set_attribute(census.region, Attribute::CONDEMNED);
        space.usage.old = space.usage.old.saturating_sub(census.live);
        ledger.sources.append(&mut sources);
        census.region
    };
    candidates.into_iter().map(condemn).collect()
}

/// Takes from the ledger the objects whose trace callbacks must run as roots, each once.
fn take_callback_roots(heap: &Heap, ledger: &mut Ledger) -> Vec<ObjectRef> {
    ledger.disarmed.retain(|object| !object.header().has(Header::FORWARDED));
    ledger.arm_objects();
    let mut objects: Vec<_> =
        ledger.sources.extract_if(.., |source| source.as_object().is_some()).flat_map(Source::as_object).collect();
    objects.sort_unstable();
    objects.dedup();
    objects.retain(|&object| {
        !heap.tables.attribute(object.address()).is_in_collection_set() && is_old_callback_object(heap, object)
    });
    objects
}

fn find_pinned(
    pause: Pause,
    scope: Scope,
    map: &YoungMap,
    mortality: &Mortality,
    callback_roots: &[ObjectRef],
) -> Vec<ObjectRef> {
    let mut pinned = Vec::new();
    let mut pin = |object| pinned.push(object);
    pause.for_each_pinned(scope, map, &mut pin);
    match scope {
        Scope::Young => for_each_pinned_by(
            pause.heap,
            map,
            mortality.watched.young_objects().chain(callback_roots.iter().copied()),
            pin,
        ),
        _ => for_each_pinned_by(pause.heap, map, mortality.watched.objects(), pin),
    }
    pinned
}

/// Gives the entries of reached objects their new addresses, and removes and returns the others.
fn take_unreached<T>(heap: &Heap, entries: &mut Vec<(ObjectRef, T)>) -> Vec<(ObjectRef, T)> {
    entries.extract_if(.., |(object, _)| fate(heap, *object).inspect(|&moved| *object = moved).is_none()).collect()
}

/// Every buffer must be retired, and its logs in the ledger.
pub fn evacuate(
    pause: Pause,
    ledger: &mut Ledger,
    mortality: &mut Mortality,
    old: Vec<Candidate>,
    tenuring: Tenuring,
) -> Evacuated {
    let (heap, mut times, mut phase_start) = (pause.heap, [Duration::ZERO; 4], Instant::now());
    let mut end_phase = |phase: usize| {
        heap.report.span(PHASES[phase], phase_start);
        times[phase] = std::mem::replace(&mut phase_start, Instant::now()).elapsed();
    };

    let old = close_collection_set(heap, ledger, old);
    let scope = if old.is_empty() { Scope::Young } else { Scope::All };
    let map = YoungMap::new(std::mem::take(&mut ledger.young_runs));
    let callback_roots = take_callback_roots(heap, ledger);
    let pinned = find_pinned(pause, scope, &map, mortality, &callback_roots);
    let young_regions = std::mem::take(&mut heap.space().young_regions);
    end_phase(0);

    let chunks = merge_heap_roots(pause, &ledger.sources);
    ledger.sources.clear();
    end_phase(1);

    let survivor_limit = tenuring.survivor_bytes / pause.workers.count.min(4);
    let plan = Plan { heap, map: &map, chunks: &chunks, tenuring_threshold: tenuring.threshold, survivor_limit };
    let mut lead = Evacuator::new(&plan);
    lead.push_heap_roots(&callback_roots);
    if scope == Scope::All {
        heap.take_concurrent_stayers().into_iter().for_each(|object| lead.adopt_stayer(object));
    }
    pinned.into_iter().for_each(|object| lead.pin(object));
    heap.report.stats.add(GcStat::PinnedObjects, lead.harvest.stayers.len());
    pause.for_each_root_slot(scope, |slot| lead.update_root(slot));
    let mut queued = mortality.queued.take(&old);
    queued.iter_mut().for_each(|(object, _)| *object = lead.reach(*object));
    drain(pause, &plan, &mut lead);

    let mut finalizable = mortality.finalizable.take(&old);
    let mut dying = take_unreached(heap, &mut finalizable);
    pause.run_weak_hooks(&EvacuationFates(heap), false, scope);
    if !dying.is_empty() {
        clear_weak_slots(&plan, &mut lead.harvest, false);
        dying.iter_mut().for_each(|(object, _)| *object = lead.reach(*object));
        drain(pause, &plan, &mut lead);
    }
    let mut harvest = lead.finish();
    clear_weak_slots(&plan, &mut harvest, true);
    pause.run_weak_hooks(&EvacuationFates(heap), true, scope);
    let mut watched = mortality.watched.take(&old);
    take_unreached(heap, &mut watched).into_iter().for_each(|(object, ())| release(heap, object));
    end_phase(2);

    heap.retire_shared_cursors();
    (ledger.young_runs, ledger.disarmed) = (harvest.survivor_runs, harvest.disarmed);
    settle_regions(heap, ledger, young_regions, &old, harvest.stayers, &mut harvest.findings);
    ledger.arm_objects();
    ledger.sources.append(&mut harvest.findings.to_young);
    mortality.watched.extend(heap, watched);
    mortality.finalizable.extend(heap, finalizable);
    mortality.queued.extend(heap, queued.into_iter().chain(dying));
    pause.forget_settled_fibers(ledger);
    end_phase(3);

    let evacuated = Evacuated {
        ages: harvest.ages,
        promoted_bytes: harvest.old_bytes - harvest.from_old_bytes,
        from_old_bytes: harvest.from_old_bytes,
        cards: harvest.cards,
        chunks: chunks.len(),
        failed_copies: harvest.failed_copies,
        times,
        findings: harvest.findings,
    };
    for (stat, amount) in [
        (GcStat::CopiedBytes, evacuated.copied_bytes()),
        (GcStat::PromotedByCopyBytes, evacuated.promoted_bytes),
        (GcStat::FailedCopies, evacuated.failed_copies),
        (GcStat::CardsScanned, evacuated.cards),
        (GcStat::ChunksClaimed, evacuated.chunks),
        (GcStat::WeakVisits, harvest.weak_visits),
    ] {
        heap.report.stats.add(stat, amount);
    }
    evacuated
}
