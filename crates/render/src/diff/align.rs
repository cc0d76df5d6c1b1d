//! Decides which items of two sequences correspond.

use std::collections::HashMap;
use std::hash::Hash;

/// Above this product of lengths, after common ends are set aside, the search for the longest common
/// subsequence gives way to one that is quick and may miss some of what repeats.
const MAX_TABLE_CELLS: usize = 1 << 24;

/// An index in the old sequence, one in the new, or both.
pub(super) type Slot = (Option<usize>, Option<usize>);

pub(super) fn by_position(before: usize, after: usize) -> Vec<Slot> {
    (0..before.max(after)).map(|i| ((i < before).then_some(i), (i < after).then_some(i))).collect()
}

/// Pairs equal items wherever they stand: all the old ones in their order, then the added ones.
pub(super) fn as_sets<K: Hash + Eq>(
    before: impl Iterator<Item = K>,
    after: impl Iterator<Item = K>,
) -> Vec<Slot> {
    let (before, after) = intern(before, after);
    let mut slots: Vec<Slot> = (0..).map(Some).zip(partners(&before, &after)).collect();
    let mut paired = vec![false; after.len()];
    slots.iter().filter_map(|slot| slot.1).for_each(|index| paired[index] = true);
    slots.extend((0..after.len()).filter(|&index| !paired[index]).map(|index| (None, Some(index))));
    slots
}

/// Pairs a longest run of equal items, in order. Between those, an old item pairs with the next new
/// one if they are `related`; otherwise removals come before additions.
pub(super) fn in_order<K: Hash + Eq>(
    before: impl Iterator<Item = K>,
    after: impl Iterator<Item = K>,
    related: impl Fn(usize, usize) -> bool,
) -> Vec<Slot> {
    let (before, after) = intern(before, after);
    let mut slots = Vec::with_capacity(before.len().max(after.len()));
    let (mut old, mut new) = (0, 0);
    for anchor in common_subsequence(&before, &after).into_iter().map(Some).chain([None]) {
        let in_gap =
            |items: &[usize], at: usize| items.get(at).is_some_and(|&id| Some(id) != anchor);
        while in_gap(&before, old) {
            let paired = in_gap(&after, new) && related(old, new);
            slots.push((Some(old), paired.then_some(new)));
            old += 1;
            new += usize::from(paired);
        }
        while in_gap(&after, new) {
            slots.push((None, Some(new)));
            new += 1;
        }
        slots.extend(anchor.map(|_| (Some(old), Some(new))));
        (old, new) = (old + 1, new + 1);
    }
    slots
}

/// Numbers the items so that equal ones have the same number, below the total of the two lengths.
fn intern<K: Hash + Eq>(
    before: impl Iterator<Item = K>,
    after: impl Iterator<Item = K>,
) -> (Vec<usize>, Vec<usize>) {
    let mut ids = HashMap::new();
    let mut id = |item| {
        let next = ids.len();
        *ids.entry(item).or_insert(next)
    };
    (before.map(&mut id).collect(), after.map(&mut id).collect())
}

/// For the nth occurrence of each old item, the index of its nth occurrence among the new.
fn partners(before: &[usize], after: &[usize]) -> Vec<Option<usize>> {
    let mut places: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, &id) in after.iter().enumerate().rev() {
        places.entry(id).or_default().push(index);
    }
    before.iter().map(|id| places.get_mut(id)?.pop()).collect()
}

fn common_subsequence(before: &[usize], after: &[usize]) -> Vec<usize> {
    let tail = before.iter().rev().zip(after.iter().rev()).take_while(|(a, b)| a == b).count();
    let (before, suffix) = before.split_at(before.len() - tail);
    let after = &after[..after.len() - tail];
    let head = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let (prefix, before) = before.split_at(head);
    let after = &after[head..];
    let middle = if before.len().saturating_mul(after.len()) <= MAX_TABLE_CELLS {
        longest_by_table(before, after)
    } else {
        longest_by_occurrence(before, after)
    };
    [prefix, &middle, suffix].concat()
}

/// Of several longest subsequences, finds the one that Terraform shows.
fn longest_by_table(before: &[usize], after: &[usize]) -> Vec<usize> {
    let width = before.len();
    let mut drop_old = vec![false; width * after.len()];
    let mut lengths = vec![0u32; width];
    for (y, new) in after.iter().enumerate() {
        let (mut left, mut diagonal) = (0, 0);
        for (x, old) in before.iter().enumerate() {
            let above = lengths[x];
            drop_old[y * width + x] = left > above;
            left = if old == new { diagonal + 1 } else { left.max(above) };
            (lengths[x], diagonal) = (left, above);
        }
    }
    let mut common = Vec::new();
    let (mut x, mut y) = (width, after.len());
    while x > 0 && y > 0 {
        if before[x - 1] == after[y - 1] {
            common.push(before[x - 1]);
            (x, y) = (x - 1, y - 1);
        } else if drop_old[(y - 1) * width + x - 1] {
            x -= 1;
        } else {
            y -= 1;
        }
    }
    common.reverse();
    common
}

/// The longest increasing run of [`partners`].
fn longest_by_occurrence(before: &[usize], after: &[usize]) -> Vec<usize> {
    let mut run_ends: Vec<usize> = Vec::new();
    let mut previous = vec![None; after.len()];
    for place in partners(before, after).into_iter().flatten() {
        let length = run_ends.partition_point(|&end| end < place);
        previous[place] = length.checked_sub(1).map(|shorter| run_ends[shorter]);
        match run_ends.get_mut(length) {
            Some(end) => *end = place,
            None => run_ends.push(place),
        }
    }
    let places = std::iter::successors(run_ends.last().copied(), |&place| previous[place]);
    let mut common: Vec<usize> = places.map(|place| after[place]).collect();
    common.reverse();
    common
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn assert_sound(before: &[usize], after: &[usize], slots: &[Slot]) {
        assert!(slots.iter().filter_map(|slot| slot.0).eq(0..before.len()));
        assert!(slots.iter().filter_map(|slot| slot.1).eq(0..after.len()));
        assert!(
            slots.iter().filter_map(|slot| slot.0.zip(slot.1)).all(|(x, y)| before[x] == after[y])
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn setting_common_ends_aside_changes_nothing(
            before in prop::collection::vec(0..3usize, 0..12),
            after in prop::collection::vec(0..3usize, 0..12),
        ) {
            prop_assert_eq!(common_subsequence(&before, &after), longest_by_table(&before, &after));
            assert_sound(&before, &after, &in_order(before.iter(), after.iter(), |_, _| false));
        }
    }

    #[test]
    fn long_sequences_keep_what_they_share() {
        let before: Vec<usize> = (0..20_000).collect();
        let after: Vec<usize> =
            before.iter().map(|&n| if n % 100 == 1 { n + 50_000 } else { n }).collect();
        let slots = in_order(before.iter(), after.iter(), |_, _| false);
        assert_sound(&before, &after, &slots);
        assert_eq!(slots.len(), 20_200);
    }
}
