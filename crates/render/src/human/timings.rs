//! Where the time of a run went: the critical path of each phase, and the slowest providers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use terrane_addr::{ConfigResource, ProviderAddr, ResourceInstance};
use terrane_plan::{Activity, Event, Leg, Milestone, Plan, Stage, Work};

use crate::Style;
use crate::progress::{Elapsed, work_words};
use crate::text::{Ink, Text, counted};

const MOST_LEGS: usize = 15;
/// A leg or a wait is worth a mention if it is more than one part in this many of its phase.
const NOTABLE: u32 = 100;

#[derive(Debug, Default)]
pub struct Timings {
    began: Option<Instant>,
    is_applying: bool,
    phases: Vec<Phase>,
    calls: Vec<Call>,
    /// The time that provisioners have taken within the task that each object is in.
    provisioning: HashMap<ResourceInstance, Duration>,
    /// How long each task of the phase under way took, once it had its turn.
    tasks: HashMap<(Work, String), Duration>,
    providers: HashMap<ConfigResource, ProviderAddr>,
}

#[derive(Debug)]
struct Phase {
    name: &'static str,
    took: Duration,
    /// Each with the part of its time that passed before it started.
    path: Vec<(Leg, Duration)>,
}

#[derive(Debug)]
struct Call {
    addr: ResourceInstance,
    work: Work,
    provisioner: Option<String>,
    took: Duration,
}

impl Timings {
    pub fn begin_phase(&mut self, now: Instant) {
        (self.began, self.is_applying) = (Some(now), false);
        self.tasks.clear();
    }

    pub fn observe(&mut self, event: &Event) {
        let (Stage::Finished(mut took) | Stage::Failed(mut took)) = event.stage else { return };
        let (addr, work) = (event.addr.clone(), Work::from(event.activity));
        let provisioner = match event.activity {
            // Planning has done the work.
            Activity::Import { .. } => return,
            Activity::Provision { provisioner } => {
                *self.provisioning.entry(addr.clone()).or_default() += took;
                Some(format!("{provisioner} provisioner"))
            }
            _ => {
                self.tasks.insert((work, addr.to_string()), took);
                took = took.saturating_sub(self.provisioning.remove(&addr).unwrap_or_default());
                None
            }
        };
        self.calls.push(Call { addr, work, provisioner, took });
    }

    pub fn pass(&mut self, milestone: Milestone, now: Instant) {
        match milestone {
            Milestone::Planned(plan) => self.learn_providers(plan),
            Milestone::Applying(plan) => {
                self.is_applying = true;
                self.learn_providers(plan);
            }
            Milestone::CriticalPath(path) => self.end_phase(path, now),
            Milestone::Refreshing { .. } | Milestone::Stepped { .. } => {}
        }
    }

    fn learn_providers(&mut self, plan: &Plan) {
        let stored = plan.prior_state.resources.iter().map(|(at, it)| (at.config(), &it.provider));
        let changes = plan.drift.iter().chain(&plan.changes);
        let changed = changes.map(|it| (it.addr.config(), &it.provider));
        let invoked = plan.invocations.iter().map(|it| (it.addr.config(), &it.provider));
        let all = stored.chain(changed).chain(invoked);
        self.providers.extend(all.map(|(addr, config)| (addr, config.provider.clone())));
    }

    fn end_phase(&mut self, path: &[Leg], now: Instant) {
        let Some(began) = self.began.take() else { return };
        let took = now.saturating_duration_since(began);
        let opening = (!self.is_applying).then(|| Leg {
            work: Work::Validate,
            subject: "the configuration, and start its providers".into(),
            took: took.saturating_sub(path.iter().map(|leg| leg.took).sum()),
        });
        let with_wait = |leg: Leg| {
            let task = self.tasks.get(&(leg.work, leg.subject.clone()));
            let waited = task.map(|&busy| leg.took.saturating_sub(busy));
            (leg, waited.unwrap_or_default())
        };
        let path = opening.into_iter().chain(path.iter().cloned()).map(with_wait).collect();
        let name = if self.is_applying { "Applying" } else { "Planning" };
        self.phases.push(Phase { name, took, path });
    }

    /// Nothing, if no phase has ended.
    pub fn text(&self, style: Style) -> String {
        let mut out = Text::new(style.color);
        self.phases.iter().for_each(|phase| phase.write(&mut out));
        self.write_providers(&mut out);
        out.finish()
    }

    fn write_providers(&self, out: &mut Text) {
        let mut by_name: BTreeMap<String, (usize, Duration, &Call)> = BTreeMap::new();
        for call in &self.calls {
            let name = match (&call.provisioner, self.providers.get(&call.addr.config())) {
                (Some(provisioner), _) => provisioner.clone(),
                (None, Some(provider)) if provider.is_builtin() => "built in".into(),
                (None, Some(provider)) => provider.short(),
                (None, None) => call.addr.resource.implied_provider().into(),
            };
            let (count, total, slowest) = by_name.entry(name).or_insert((0, Duration::ZERO, call));
            (*count, *total) = (*count + 1, *total + call.took);
            *slowest = std::cmp::max_by_key(*slowest, call, |call| call.took);
        }
        let Some(width) = by_name.keys().map(String::len).max() else { return };
        let width = width.max("Provider".len());
        out.push("\n").inked(&[Ink::Bold], "Slowest providers:").push("\n");
        let heading = format_args!("   Total  Calls  {:width$}  Slowest call", "Provider");
        out.inked(&[Ink::Gray], heading).push("\n");
        let mut rows = Vec::from_iter(by_name);
        rows.sort_by_key(|(_, (_, total, _))| Reverse(*total));
        for (name, (count, total, Call { addr, work, took, .. })) in rows {
            let (total, took, verb) = (span(total), span(*took), work_words(*work)[0]);
            out.foreign(format_args!("{total:>8} {count:>6}  {name:width$}  {took} to {verb} "));
            out.foreign(addr).push("\n");
        }
    }
}

impl Phase {
    fn write(&self, out: &mut Text) {
        let title = format_args!("{} took {}.", self.name, span(self.took));
        out.push("\n").inked(&[Ink::Bold], title).push(" Its critical path:\n");
        let notable = self.took / NOTABLE;
        let mut longest: Vec<_> = self.path.iter().enumerate().collect();
        longest.retain(|(_, (leg, _))| leg.took > notable);
        longest.sort_by_key(|(_, (leg, _))| Reverse(leg.took));
        longest.truncate(MOST_LEGS);
        longest.sort_by_key(|(position, _)| *position);
        let mut rest = self.took;
        for (_, (leg, waited)) in &longest {
            rest = rest.saturating_sub(leg.took);
            let (took, verb) = (span(leg.took), work_words(leg.work)[0]);
            out.foreign(format_args!("{took:>8}  {verb:<9}  {}", leg.subject));
            if *waited > notable.max(leg.took / 4) {
                out.inked(&[Ink::Yellow], format_args!(" ({} before it started)", span(*waited)));
            }
            out.push("\n");
        }
        let others = self.path.len() - longest.len();
        if others > 0 {
            let line = format_args!("{:>8}  {}", span(rest), counted(others, "shorter step"));
            out.inked(&[Ink::Gray], line).push("\n");
        }
    }
}

fn span(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", time.as_secs_f64()),
        _ => Elapsed(time).to_string(),
    }
}
