//! A slice of the fuzzer's scenarios, and small ones that each guard one rule.

use terrane_plan::{Action, Change, Reason};
use terrane_simulation::scenario::words::*;
use terrane_simulation::scenario::{Flavor, Step, rounds};
use terrane_simulation::{Bench, Session, Tally, check, fuzz};

/// Plays a scenario under several timings, on a cloud that never gives way.
fn play(steps: &[Step]) {
    let mut tally = Tally::default();
    for shift in 0..12 {
        let retime = |&step| match step {
            Run(mode, timing) => Run(mode, timing.wrapping_add(shift)),
            step => step,
        };
        let steps: Vec<_> = steps.iter().map(retime).collect();
        check(&steps, &mut tally).unwrap_or_else(|fault| panic!("{fault}"));
    }
    assert_eq!(tally.waived, 0);
}

#[test]
fn generated_scenarios_pass() {
    let mut tally = Tally::default();
    (0..100).for_each(|seed| fuzz(seed, &mut tally).unwrap_or_else(|test| panic!("{test}")));
    assert!(tally.enforced > 4 * tally.waived && tally.deposed > 0 && tally.moves > 0, "{tally:?}");
    assert!(tally.further_rounds > 0 && tally.referenced > 2 * tally.further_rounds, "{tally:?}");
}

/// Block 2 is a child of block 1, and both exist.
const FAMILY: [Step; 4] =
    [Add(1, Plain, 0), Add(2, Plain, 0), Refer(2, 1, Parent, Direct), Run(Normal, 0)];

fn play_after(start: &[Step], steps: &[Step]) {
    play(&[start, steps].concat());
}

#[test]
fn a_module_waits_for_every_instance_of_its_sibling() {
    play_after(
        &[Add(1, Module, 0), Scale(1, Count(2)), Add(2, Module, 0), Scale(2, Each(3))],
        &[Add(3, Plain, 1), Add(4, Plain, 2), Refer(4, 3, Parent, Direct), Run(Normal, 0)],
    );
}

#[test]
fn a_removed_child_goes_before_its_moved_parent() {
    play_after(&FAMILY, &[Remove(2), Move(1, 0), Renew(1), Run(Normal, 0)]);
}

#[test]
fn a_child_that_outlives_its_parent_s_move_keeps_its_order() {
    let failed = [Remove(2), Move(1, 0), Fail(2, Delete, Partial), Run(Normal, 0)];
    play_after(&[&FAMILY[..], &failed].concat(), &[Tidy, Run(Destroy, 0)]);
}

#[test]
fn a_reversed_dependency_is_no_cycle() {
    play_after(&FAMILY, &[Unrefer(2, 1), Refer(1, 2, Parent, Direct), Run(Normal, 0)]);
}

#[test]
fn a_removed_object_goes_before_what_its_provider_has_come_to_need() {
    play_after(
        &[Add(1, Plain, 0), Add(2, Hosted, 0), Run(Normal, 0)],
        &[Remove(2), Refer(0, 1, Link, Direct), Run(Destroy, 0)],
    );
}

#[test]
fn a_removed_object_waits_for_its_child_even_if_its_provider_has_come_to_need_that() {
    play_after(
        &[Add(1, Hosted, 0), Add(2, Plain, 0), CreateFirst(2, true), Refer(2, 1, Parent, Direct)],
        &[Run(Normal, 0), Remove(1), Refer(0, 2, Link, Direct), Run(Normal, 0)],
    );
}

/// The changes of a scenario's last plan, which is not applied. The answers are Terraform's.
fn last_plan(start: &[Step], steps: &[Step]) -> Vec<Change> {
    let bench = Bench::default();
    let mut rounds = rounds(&[start, steps].concat(), Flavor::Fake);
    let last = rounds.pop().unwrap();
    for round in rounds {
        let run = |session: &Session| session.apply(&session.plan(&round.options()).unwrap());
        assert!(!bench.open(&round.model.files(&[]), run).has_errors());
    }
    bench.open(&last.model.files(&[]), |session| session.plan(&last.options())).unwrap().changes
}

#[test]
fn create_before_destroy_spreads_only_from_what_is_targeted() {
    for (target, action) in [(1, Action::DeleteThenCreate), (2, Action::CreateThenDelete)] {
        let steps = [CreateFirst(2, true), Renew(1), Target(target), Run(Normal, 0)];
        assert_eq!(last_plan(&FAMILY, &steps)[0].action, action);
    }
}

#[test]
fn a_targeted_destroy_takes_down_only_what_was_made_to_depend_on_the_target() {
    assert_eq!(last_plan(&FAMILY, &[Target(1), Run(Destroy, 0)]).len(), 2);
    let reversed = [Unrefer(2, 1), Refer(1, 2, Parent, Direct), Target(2), Run(Destroy, 0)];
    assert_eq!(last_plan(&FAMILY, &reversed).len(), 1);
}

#[test]
fn a_trigger_is_the_reason_even_for_a_create() {
    let changes = last_plan(
        &FAMILY,
        &[Add(3, Plain, 0), Refer(3, 1, Trigger, Direct), Revise(1), Run(Normal, 0)],
    );
    assert_eq!(
        (changes[2].action, changes[2].reason),
        (Action::Create, Some(Reason::ReplaceByTriggers))
    );
}

#[test]
fn a_destroy_shows_moves_only_if_it_does_not_refresh() {
    assert!(last_plan(&FAMILY, &[Move(1, 0), Run(Destroy, 0)])[0].moved_from.is_none());
    assert!(
        last_plan(&FAMILY, &[Move(1, 0), SkipRefresh, Run(Destroy, 0)])[0].moved_from.is_some()
    );
}

#[test]
fn an_orphan_whose_provider_needs_something_excluded_is_excluded_too() {
    let hosted = [Add(1, Plain, 0), Add(2, Hosted, 0), Refer(0, 1, Link, Direct), Run(Normal, 0)];
    assert_eq!(last_plan(&hosted, &[Remove(2), Revise(1), Exclude(1), Run(Normal, 0)]), []);
}
