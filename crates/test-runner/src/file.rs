//! One test file: its runs in order, or side by side where they may be.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use terrane_config::ModuleId;
use terrane_config::suite::{Step, TestFile, TestRun};
use terrane_plan::report::{FileReport, RunReport, RunStage, Status};
use terrane_syntax::Dialect;
use terrane_value::Str;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::Bench;
use crate::plugins::Plugins;
use crate::storage::Slot;
use crate::variables::FileValues;

const REMINDER_INTERVAL: Duration = Duration::from_secs(2);

pub struct Session<'a> {
    pub bench: &'a Bench<'a>,
    pub plugins: &'a Plugins<'a>,
    pub file: &'a TestFile,
    pub values: FileValues<'a>,
    /// The first run that ended in an error. What follows it would build on sand.
    broken_by: Cell<Option<usize>>,
}

/// Where a run stands among the others.
struct Place {
    slot: usize,
    /// The last run before it that has the same state.
    follows: Option<usize>,
    /// The earlier runs whose outputs it may use.
    uses: BTreeSet<usize>,
    ended: CancellationToken,
}

impl<'a> Session<'a> {
    pub fn new(bench: &'a Bench<'a>, plugins: &'a Plugins<'a>, file: &'a TestFile) -> Self {
        let values = FileValues::new(
            file,
            bench.globals,
            bench.project.config.dialect(),
            bench.project.sources,
        );
        Self { bench, plugins, file, values, broken_by: Cell::new(None) }
    }

    pub async fn run_file(&self) -> FileReport {
        let (file, reporter) = (self.file, self.bench.reporter);
        reporter.file_started(file);
        let places = places(file);
        let count = places.iter().map(|place| place.slot + 1).max().unwrap_or(0);
        let slots: Vec<Slot> = (0..count).map(|_| Slot::default()).collect();
        let runs = RefCell::new(vec![RunReport::default(); file.runs.len()]);
        let turns = Semaphore::new(self.bench.width.get().min(Semaphore::MAX_PERMITS));
        let positions: Vec<_> = (0..file.runs.len()).collect();
        for group in positions.chunk_by(|&a, &b| file.runs[a].parallel && file.runs[b].parallel) {
            let run = async |&position: &usize| {
                let place = &places[position];
                for &earlier in place.uses.iter().chain(&place.follows) {
                    places[earlier].ended.cancelled().await;
                }
                let _turn = turns.acquire().await;
                let report = self.run_or_skip(position, &places, &slots).await;
                runs.borrow_mut()[position] = report;
                place.ended.cancel();
            };
            join_all(group.iter().map(run)).await;
        }
        let runs = runs.take();
        let mut report = FileReport {
            name: file.name.clone(),
            status: runs.iter().map(|run| run.status).max().unwrap_or(Status::Pass),
            diagnostics: file.idle_overrides(self.bench.project.config).into_iter().collect(),
            leftovers: Vec::new(),
            runs,
        };
        reporter.cleanup_started(&report);
        report.leftovers = self.clean_up(&slots).await;
        if !report.leftovers.is_empty() {
            report.status = Status::Error;
        }
        reporter.file_ended(&report);
        report
    }

    async fn run_or_skip(
        &'a self,
        position: usize,
        places: &[Place],
        slots: &[Slot<'a>],
    ) -> RunReport {
        let (run, reporter) = (&self.file.runs[position], self.bench.reporter);
        let excuse = match self.broken_by.get() {
            _ if self.bench.host.stop.is_cancelled() => {
                Some("The tests were interrupted.".to_owned())
            }
            broken => {
                broken.map(|it| format!("The run {:?} ended in an error.", self.file.runs[it].name))
            }
        };
        if excuse.is_some() {
            let mut report = RunReport { name: run.name.clone(), excuse, ..RunReport::default() };
            reporter.run_ended(self.file, &mut report, None);
            return report;
        }
        let (place, dialect) = (&places[position], self.bench.project.config.dialect());
        let slot = &slots[place.slot];
        if run.command == Step::Apply {
            slot.needs.borrow_mut().extend(place.uses.iter().map(|&earlier| places[earlier].slot));
        }
        if run.command == Step::Apply || dialect == Dialect::Terraform {
            slot.rank.set(position);
        }
        if !run.faults.has_errors() {
            reporter.run_progressed(self.file, run, RunStage::Starting);
        }
        let started = Instant::now();
        let mut work = std::pin::pin!(self.perform(position, slot));
        let report = loop {
            match tokio::time::timeout(REMINDER_INTERVAL, &mut work).await {
                Ok(report) => break report,
                Err(_) => {
                    reporter.run_progressed(self.file, run, RunStage::Running(started.elapsed()))
                }
            }
        };
        if report.status == Status::Error {
            self.broken_by.set(self.broken_by.get().or(Some(position)));
        }
        report
    }
}

fn places(file: &TestFile) -> Vec<Place> {
    let mut states = BTreeMap::<Str, (usize, usize)>::new();
    let mut by_name = BTreeMap::<&Str, usize>::new();
    let mut place = |(position, run): (usize, &'_ TestRun)| {
        let (key, count) = (state_key(run), states.len());
        let known = states.get(&key).copied();
        let slot = known.map_or(count, |(slot, _)| slot);
        states.insert(key, (slot, position));
        let named = run.named_runs.iter().chain(&file.named_runs);
        let uses = named.filter_map(|name| by_name.get(name).copied()).collect();
        by_name.insert(&file.runs[position].name, position);
        Place { slot, follows: known.map(|(_, last)| last), uses, ended: CancellationToken::new() }
    };
    file.runs.iter().enumerate().map(&mut place).collect()
}

/// The root module's state has an empty key.
fn state_key(run: &TestRun) -> Str {
    let of_module = run.module.as_ref().map(|module| match &module.config {
        Some(config) if module.call.is_local() => {
            format!("./{}", config[ModuleId::ROOT].dir).into()
        }
        _ => module.call.source.clone(),
    });
    run.state_key.clone().or(of_module).unwrap_or_default()
}
