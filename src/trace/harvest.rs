//! What the workers of an evacuation leave behind.

use super::Findings;
use crate::object::*;
use crate::policy::AgeTable;

#[derive(Default)]
pub struct Harvest {
    pub findings: Findings,
    pub stayers: Vec<ObjectRef>,
    /// Objects with weak slots, at their new addresses.
    pub weak_holders: Vec<ObjectRef>,
    /// Keys not reached yet, with the values that wait for them.
    pub ephemerons: Vec<(ObjectRef, ObjectRef)>,
    pub survivor_runs: Vec<Span>,
    pub disarmed: Vec<ObjectRef>,
    pub ages: AgeTable,
    /// Bytes copied into old space, and the part of them that was old before.
    pub old_bytes: usize,
    pub from_old_bytes: usize,
    pub failed_copies: usize,
    pub cards: usize,
    pub weak_visits: usize,
}

impl Harvest {
    pub fn append(&mut self, mut other: Self) {
        self.findings.append(other.findings);
        self.stayers.append(&mut other.stayers);
        self.weak_holders.append(&mut other.weak_holders);
        self.ephemerons.append(&mut other.ephemerons);
        self.survivor_runs.append(&mut other.survivor_runs);
        self.disarmed.append(&mut other.disarmed);
        self.ages.merge(&other.ages);
        self.old_bytes += other.old_bytes;
        self.from_old_bytes += other.from_old_bytes;
        self.failed_copies += other.failed_copies;
        self.cards += other.cards;
        self.weak_visits += other.weak_visits;
    }
}
