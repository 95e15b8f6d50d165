//! Which old regions to evacuate after a sweep. Gaps are reused as they are, so under the default heuristic regions are
//! evacuated only when whole ones are short, or too much free space is in pieces too small to use.

use super::Heuristics;

/// One swept region that is not empty, in bytes.
#[derive(Clone, Copy)]
pub struct Occupancy {
    pub live: usize,
    /// What died. Buffer tails are no part of it, so a region that was evacuated is not chosen again for them.
    pub garbage: usize,
    pub gaps: usize,
}

pub struct Need {
    pub region_bytes: usize,
    /// Bytes of whole regions that are missing, for eden, big objects, or a smaller heap.
    pub regions_short: usize,
    /// All that is not live.
    pub free: usize,
}

/// How many of `regions`, which are sorted sparsest first, to consider, and which of those qualify.
pub fn choose_candidates(heuristics: Heuristics, regions: &[Occupancy], need: &Need) -> Vec<usize> {
    let size = need.region_bytes;
    let with_garbage = |least: usize| (0..regions.len()).filter(|&index| regions[index].garbage > least).collect();
    match heuristics {
        Heuristics::Aggressive => return with_garbage(0),
        Heuristics::Static => return with_garbage(size / 4),
        Heuristics::Compact => return with_garbage(size / 10),
        Heuristics::Adaptive => {}
    }
    let unusable = |region: &Occupancy| size.saturating_sub(region.live + region.gaps);
    let lost: usize = regions.iter().map(unusable).sum();
    // Each evacuation costs a scan of the whole old generation, so one that is needed goes well past the need.
    let (mut regions_wanted, mut lost_wanted) =
        (need.regions_short * 2, if lost > need.free / 2 { lost * 3 / 4 } else { 0 });
    let chosen: Vec<_> = (0..regions.len())
        .filter(|&index| {
            let region = &regions[index];
            let frees_a_region = regions_wanted > 0 && region.live < size * 2 / 3;
            let mends_a_loss = lost_wanted > 0 && unusable(region) > size / 10 && unusable(region) > region.gaps / 2;
            if frees_a_region || mends_a_loss {
                regions_wanted = regions_wanted.saturating_sub(size - region.live);
                lost_wanted = lost_wanted.saturating_sub(unusable(region));
            }
            frees_a_region || mends_a_loss
        })
        .collect();
    let gain: usize = chosen.iter().map(|&index| size - regions[index].live).sum();
    if gain >= (need.free / 16).max(2 * size) { chosen } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_are_evacuated_only_for_a_reason() {
        let need = |regions_short| Need { region_bytes: 100, regions_short, free: 1000 };
        let roomy = [Occupancy { live: 20, garbage: 80, gaps: 78 }; 10];
        let riddled = [Occupancy { live: 20, garbage: 80, gaps: 5 }; 10];
        let full_but_for_tails = [Occupancy { live: 98, garbage: 0, gaps: 0 }; 10];
        assert!(choose_candidates(Heuristics::Adaptive, &roomy, &need(0)).is_empty());
        assert_eq!(choose_candidates(Heuristics::Adaptive, &roomy, &need(200)).len(), 5);
        assert_eq!(choose_candidates(Heuristics::Adaptive, &riddled, &need(0)).len(), 8);
        assert_eq!(choose_candidates(Heuristics::Static, &roomy, &need(0)).len(), 10);
        assert!(choose_candidates(Heuristics::Aggressive, &full_but_for_tails, &need(500)).is_empty());
    }
}
