//! Objects are validated while they wait for a slot, and nothing else shows it.

use std::num::NonZeroUsize;

use terrane_engine::{Parallelism, PlanOptions};
use terrane_state::State;

use crate::fake::{CALLS, Call, LIMIT, PARALLELISM, run};

const TEN: Parallelism = Parallelism::AtMost(NonZeroUsize::new(10).unwrap());

#[derive(Debug, PartialEq)]
struct Seen {
    validations: usize,
    most_planning: usize,
    /// The most objects that were validated, and whose plans had not come back.
    most_begun: usize,
    errors: Vec<String>,
}

fn plan(parallelism: Parallelism, arguments: &str) -> Seen {
    PARALLELISM.set(parallelism);
    CALLS.take();
    let text = format!("resource \"fake_bell\" \"b\" {{\ncount = 50\n{arguments}\n}}");
    let (_, errors) = run(&[("main.tf", &text)], async |engine, _, diags| {
        engine.plan(State::default(), &PlanOptions::default(), diags).await
    });
    // The first is of the block as a whole.
    let calls = CALLS.take().split_off(1);
    let most = |start| {
        let open = calls.iter().scan(0, |open, &call| {
            *open = *open + usize::from(call == start) - usize::from(call == Call::Planned);
            Some(*open)
        });
        open.max().unwrap_or_default()
    };
    let validations = calls.iter().filter(|&&call| call == Call::Validate).count();
    Seen { validations, most_planning: most(Call::Plan), most_begun: most(Call::Validate), errors }
}

#[test]
fn only_validation_goes_ahead_and_only_without_a_cap() {
    let seen = |most_planning, most_begun| Seen {
        validations: 50,
        most_planning,
        most_begun,
        errors: vec![],
    };
    assert_eq!(plan(Parallelism::Usual, "weight = count.index + 1"), seen(10, 20));
    assert_eq!(plan(TEN, "weight = count.index + 1"), seen(10, 10));
    LIMIT.set(NonZeroUsize::new(3));
    assert_eq!(plan(Parallelism::Usual, "weight = count.index + 1"), seen(3, 3));
}

#[test]
fn faults_are_the_same_either_way() {
    let guard =
        "lifecycle {\nprecondition {\ncondition = count.index != 30\nerror_message = \"No.\"\n}\n}";
    for (rest, error) in [("", "3: A bell has weight"), (guard, "6: Resource precondition failed")]
    {
        for parallelism in [Parallelism::Usual, TEN] {
            let seen = plan(parallelism, &format!("weight = count.index - 30\n{rest}"));
            assert_eq!(seen.errors, [error]);
        }
    }
}
