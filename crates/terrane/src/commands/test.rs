//! `test`.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use terrane_config::suite::{Suite, TestFile, TestRun};
use terrane_config::{Config, LoadOptions, Module, Purpose, Schemas};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::Observer;
use terrane_plan::Event;
use terrane_plan::report::{
    Evidence, FileReport, Finding, Leftovers, RunReport, RunStage, Status, Tally,
};
use terrane_render::human::{self, test as lines};
use terrane_render::json::TestEvents;
use terrane_syntax::Dialect;
use terrane_test_runner::{Bench, Globals, Reporter, Storage};

use crate::args::Flag;
use crate::backend::{self, Settings};
use crate::context::{Context, OrReport, ROOT};
use crate::providers::{Need, Providers};
use crate::setup::Setup;
use crate::ui::terminal;
use crate::{encryption, environment, io_error};

const DEFAULT_WIDTH: NonZeroUsize = NonZeroUsize::new(10).unwrap();

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (args, dialect) = (context.args, context.dialect());
    let folder = Suite::folder(args.text(Flag::TestDirectory)).or_report(diags)?;
    context.begin_operation(diags)?;
    let providers = Providers::start(context, Need::PlanThenApply, diags)?;
    let given = (&context.variable_arguments()[..], Path::new(&folder));
    let globals = Globals::gather(given, &environment::text, dialect, context.sources, diags);
    let values = |module: &Module, diags: &mut Diagnostics| globals.for_module(module, diags);
    let modules = environment::modules();
    let options = LoadOptions {
        purpose: Purpose::Test,
        queries: false,
        workspace: &context.workspace,
        values: &values,
    };
    let config = context.loader(&modules).load_with(Path::new(ROOT), options, diags);
    diags.check()?;
    let suite = context.loader(&modules).load_suite(&config, &folder, options, diags);
    diags.check()?;
    let suite = ManuallyDrop::new(filtered(context, suite, diags));
    let required = suite.requirements(&config);
    encryption::seals(context, config.root(), diags)?;
    let setup = Setup::requiring(context, providers, config, required, diags).await?;
    let store = |file, diags: &mut Diagnostics| {
        let local =
            backend::Storage::open(context, setup.config.root(), &Settings::default(), diags)?;
        Ok(local.store_on(context, Arc::new(file)))
    };
    let storage = Storage { store: &store, dialect };
    storage.survey(diags);
    context.view.report(diags);

    let reporter = Report { context, schemas: &setup.schemas, held: RefCell::default() };
    if let Some(events) = reporter.events(None, None) {
        terminal::print(events.suite(&suite));
    }
    let bench = Bench {
        project: setup.project(),
        host: setup.host(&Quiet),
        abort: context.interrupts.abort.clone(),
        width: args
            .count(Flag::RunParallelism)
            .and_then(NonZeroUsize::new)
            .unwrap_or(DEFAULT_WIDTH),
        globals: &globals,
        storage,
        reporter: &reporter,
    };
    let files = bench.run(&suite, diags).await?;
    let mut tally = Tally::of(&files);
    if context.interrupts.stop.is_cancelled() {
        tally.status = Status::Error;
    }
    terminal::print(match reporter.events(None, None) {
        Some(events) => events.tally(tally),
        None => lines::tally(tally, context.view.style),
    });
    if let Some(path) = args.path(Flag::JunitXml) {
        let written = std::fs::write(&path, terrane_render::junit(&files, context.sources));
        written.map_err(|error| io_error("write", &path, error)).or_report(diags)?;
    }
    if tally.status > Status::Pass { Err(Reported) } else { Ok(()) }
}

fn filtered(context: &Context, mut suite: Suite, diags: &mut Diagnostics) -> Suite {
    let paths: Vec<_> = context.args.texts(Flag::Filter).collect();
    if !paths.is_empty() {
        diags.extend(suite.keep_only(&paths).into_iter().map(|path| {
            let detail =
                format!("No test file is at {path:?}. Give its path from the module's folder.");
            Diagnostic::warning("Nothing matches -filter", detail)
        }));
    }
    suite
}

/// Tests report on runs, not on the objects in them.
struct Quiet;

impl Observer for Quiet {
    fn observe(&self, _: Event<'_>) {}
}

enum Output {
    Text(String),
    Diagnostics(Diagnostics),
}

struct Report<'a> {
    context: &'a Context<'a>,
    schemas: &'a Schemas,
    /// OpenTofu gives a file's result before those of its runs.
    held: RefCell<Vec<Output>>,
}

impl Report<'_> {
    fn is_live(&self) -> bool {
        self.context.dialect() == Dialect::Terraform
    }

    fn events<'e>(&self, file: Option<&'e str>, run: Option<&'e str>) -> Option<TestEvents<'e>> {
        self.context.view.is_json().then(|| TestEvents {
            dialect: self.context.dialect(),
            file,
            run,
        })
    }

    fn show(&self, output: Output) {
        match output {
            Output::Text(text) => terminal::print(text),
            Output::Diagnostics(mut diags) => self.context.view.report(&mut diags),
        }
    }

    fn findings(&self, file: &str, run: Option<&str>, findings: &[Finding]) -> Output {
        let style = self.context.view.style;
        match self.events(Some(file), run) {
            Some(events) => Output::Text(events.findings(findings, self.context.sources)),
            None => {
                Output::Diagnostics(findings.iter().map(|it| lines::explained(it, style)).collect())
            }
        }
    }

    fn show_diagnostics(&self, file: &str, run: Option<&str>, diags: &[Diagnostic]) {
        self.show(self.findings(
            file,
            run,
            &Vec::from_iter(diags.iter().cloned().map(Finding::from)),
        ));
    }

    fn file_stage(&self, file: &str, stage: RunStage, words: &str) {
        terminal::print(match self.events(Some(file), None) {
            Some(events) => events.stage(stage),
            None => lines::file_stage(file, words, self.context.view.style),
        });
    }

    fn file_status(&self, file: &FileReport) {
        terminal::print(match self.events(Some(&file.name), None) {
            Some(events) => events.status(file.status),
            None => lines::file_status(&file.name, file.status, self.context.view.style),
        });
        self.show_diagnostics(&file.name, None, &file.diagnostics);
    }
}

impl Reporter for Report<'_> {
    fn file_started(&self, file: &TestFile) {
        if self.is_live() {
            self.file_stage(&file.name, RunStage::Starting, "in progress");
        }
    }

    fn run_progressed(&self, file: &TestFile, run: &TestRun, stage: RunStage) {
        if let Some(events) =
            self.events(Some(&file.name), Some(&run.name)).filter(|_| self.is_live())
        {
            terminal::print(events.stage(stage));
        }
    }

    fn run_ended(
        &self,
        file: &TestFile,
        run: &mut RunReport,
        evidence: Option<(Evidence, &Config)>,
    ) {
        lines::conceal(&mut run.findings, evidence.map(|(evidence, _)| evidence));
        let (style, events) =
            (self.context.view.style, self.events(Some(&file.name), Some(&run.name)));
        let status = events.map_or_else(
            || lines::run_status(&run.name, run.status, style),
            |it| it.status(run.status),
        );
        let evidence = evidence.filter(|_| self.context.args.is_on(Flag::Verbose));
        let evidence = evidence.map(|(evidence, config)| match (events, evidence) {
            (Some(events), _) => events.evidence(evidence, config, self.schemas),
            (None, Evidence::Plan(plan)) => {
                human::plan(plan, self.schemas, style).map(|it| it + "\n")
            }
            (None, Evidence::State(state)) => {
                human::state(state, self.schemas, style).map(|it| format!("\n{it}\n"))
            }
        });
        let evidence = evidence
            .map(|it| it.map_or_else(|fault| Output::Diagnostics(fault.into()), Output::Text));
        let findings = self.findings(&file.name, Some(&run.name), &run.findings);
        let outputs = [Output::Text(status)].into_iter().chain(evidence).chain([findings]);
        match self.is_live() {
            true => outputs.for_each(|output| self.show(output)),
            false => self.held.borrow_mut().extend(outputs),
        }
    }

    fn cleanup_started(&self, file: &FileReport) {
        if !self.is_live() {
            self.file_status(file);
            self.held.take().into_iter().for_each(|output| self.show(output));
        } else if !file.runs.is_empty() {
            self.file_stage(&file.name, RunStage::CleaningUp, "tearing down");
        }
    }

    fn cleaned_up(&self, file: &TestFile, left: &Leftovers) {
        let events = self.events(Some(&file.name), Some(&left.run));
        events.iter().for_each(|events| terminal::print(events.leftovers(left)));
        self.show_diagnostics(&file.name, Some(&left.run), &left.diagnostics);
        if events.is_none() {
            terminal::print_error(&lines::leftovers(&file.name, left, self.context.view.style));
        }
    }

    fn file_ended(&self, file: &FileReport) {
        if self.is_live() {
            self.file_status(file);
        }
    }
}
