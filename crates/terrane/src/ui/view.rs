//! Sends what `terrane-render` writes to the right stream, for people or as JSON events.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::Instant;

use terrane_config::Schemas;
use terrane_diag::{Diagnostic, Diagnostics, Sources, Topic};
use terrane_engine::Observer;
use terrane_plan::{Activity, Event, Milestone, Plan, PutOff, QueryEvent, Stage, Totals};
use terrane_render::human::{self, Progress, Warnings};
use terrane_render::json::{InitStep, Stream};
use terrane_render::{Completed, Detail, Style};
use terrane_state::State;
use terrane_syntax::Dialect;
use terrane_value::inert;

use crate::args::{Args, Command, Flag};
use crate::ui::terminal;
use crate::ui::watch::Watch;

/// The prompt, or the advice on what to type next.
const ROWS_AFTER_A_PLAN: usize = 6;

/// Refuses flags that ask for different views.
pub fn check_flags(args: &Args) -> Result<(), Diagnostic> {
    use Flag::*;
    args.exclusive(&[Json], &[Markdown, Html, Summary, ShowUnchanged, Timings])?;
    args.exclusive(&[Markdown], &[Html])?;
    args.exclusive(&[Markdown, Html], &[ShowSensitive])?;
    args.exclusive(&[Summary], &[ShowUnchanged])
}

pub struct View {
    pub style: Style,
    pub watch: Watch,
    /// Held back until the warnings are out, so that it is the last thing on the screen.
    recap: RefCell<String>,
    sources: Sources,
    form: RefCell<Form>,
    error_color: bool,
    warnings: Warnings,
    concise: bool,
    is_applying: Cell<bool>,
    unwanted: &'static [Topic],
}

enum Form {
    /// Standard output tells people what happens, warnings included.
    Story(Progress),
    /// Standard output is a stream of JSON events, diagnostics included.
    Events(Stream),
    /// Standard output is the command's result, so warnings go to standard error.
    Data,
}

impl View {
    /// For errors that come before the flags are known.
    pub fn plain(color: bool, sources: &Sources) -> Self {
        let style = Style {
            color: color && terminal::takes_color(io::stdout()),
            width: terminal::width(),
            ..Style::default()
        };
        Self {
            style,
            watch: Watch::default(),
            recap: RefCell::default(),
            sources: sources.clone(),
            form: RefCell::new(Form::Data),
            error_color: color && terminal::takes_color(io::stderr()),
            warnings: Warnings::Full,
            concise: false,
            is_applying: Cell::new(false),
            unwanted: &[],
        }
    }

    /// A stream of events begins at once, with its version line.
    pub fn new(args: &Args, dialect: Dialect, sources: &Sources) -> Self {
        use Command::*;
        let plain = Self::plain(!args.is_on(Flag::NoColor), sources);
        let style = Style {
            dialect,
            show_sensitive: args.is_on(Flag::ShowSensitive),
            detail: match (args.is_on(Flag::Summary), args.is_on(Flag::ShowUnchanged)) {
                (true, _) => Detail::Headings,
                (_, true) => Detail::Everything,
                _ => Detail::Differences,
            },
            merge_warnings: args.is_on(Flag::ConsolidateWarnings),
            merge_errors: args.is_on(Flag::ConsolidateErrors),
            ..plain.style
        };
        let form = match (args.command, args.is_on(Flag::Json)) {
            (Init | Get | Plan | Apply | Destroy | Refresh | Query | Test, true) => {
                let stream = Stream::new(dialect);
                terminal::print(stream.version());
                Form::Events(stream)
            }
            (
                Init | Get | Plan | Apply | Destroy | Refresh | Validate | Import | Query | Test,
                false,
            ) => Form::Story(Progress::new(style)),
            _ => Form::Data,
        };
        let compact = args.is_on(Flag::CompactWarnings);
        let warnings = if compact { Warnings::Compact } else { Warnings::Full };
        let unwanted: &[_] = match args.text(Flag::Deprecation) {
            Some("module:none") => &[Topic::LocalDeprecation, Topic::RemoteDeprecation],
            Some("module:local") => &[Topic::RemoteDeprecation],
            _ => &[],
        };
        Self {
            style,
            watch: Watch::new(args),
            form: form.into(),
            warnings,
            unwanted,
            concise: args.is_on(Flag::Concise),
            ..plain
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(*self.form.borrow(), Form::Events(_))
    }

    /// Shows the diagnostics and empties the list.
    pub fn report(&self, diags: &mut Diagnostics) {
        let all = std::mem::take(diags).into_iter();
        let diags = Diagnostics::from_iter(all.filter(|it| !self.unwanted.contains(&it.topic)));
        let render = |color| {
            human::diagnostics(&diags, &self.sources, self.warnings, Style { color, ..self.style })
        };
        match &*self.form.borrow() {
            _ if diags.is_empty() => {}
            Form::Events(stream) => terminal::print(stream.diagnostics(&diags, &self.sources)),
            Form::Story(_) => {
                terminal::print(render(self.style.color).warnings);
                if diags.has_errors() {
                    terminal::print_error(&render(self.error_color).errors);
                }
            }
            Form::Data => {
                let report = render(self.error_color);
                terminal::print_error(&(report.warnings + &report.errors));
            }
        }
    }

    /// One line for people, or a `log` event.
    pub fn say(&self, line: &str) {
        self.announcer()(line);
    }

    /// A heading in what `init` does, which is an event of its own kind.
    pub fn step(&self, step: InitStep, line: &str) {
        match self.is_json() {
            true => terminal::print(step.event(line.trim(), self.style.dialect)),
            false => self.say(line),
        }
    }

    /// [`Self::say`], for another thread.
    pub fn announcer(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let (is_json, dialect) = (self.is_json(), self.style.dialect);
        move |line| match is_json {
            true => terminal::print(Stream::new(dialect).log(line.trim())),
            false => terminal::print_line(inert(line).as_bytes()),
        }
    }

    /// Wrapped prose after an empty line. Programs get nothing.
    pub fn advise(&self, prose: &str) {
        if !self.is_json() {
            terminal::print(format!("\n{}", human::paragraph(prose, self.style)));
        }
    }

    pub fn plan(&self, plan: &Plan, schemas: &Schemas) -> Result<(), Diagnostic> {
        if let Form::Events(stream) = &*self.form.borrow() {
            terminal::print(stream.plan(plan));
            return Ok(());
        }
        let text = human::plan(plan, schemas, self.style)?;
        // A summary is a recap already.
        let height = terminal::watched_height().filter(|_| self.style.detail != Detail::Headings);
        if let Some(height) = height
            && text.lines().nth(height.saturating_sub(ROWS_AFTER_A_PLAN)).is_some()
        {
            self.recap.replace(human::recap(plan, height, self.style));
        }
        match *self.form.borrow() {
            Form::Data => terminal::print_document(text),
            _ => terminal::print(text),
        }
        Ok(())
    }

    /// Says again what the last plan destroys, once, if it was too long for the terminal.
    pub fn recap(&self) {
        terminal::print(self.recap.take());
    }

    pub fn timings(&self) {
        terminal::print(self.watch.timings(self.style));
    }

    pub fn round(&self, number: usize) {
        self.tell(|style| human::round(number, style));
    }

    pub fn put_off(&self, put_off: &PutOff) {
        self.tell(|style| human::put_off(put_off, style));
    }

    /// Text for people, which programs get as a `log` event.
    fn tell(&self, render: impl Fn(Style) -> String) {
        let text = render(Style { color: self.style.color && !self.is_json(), ..self.style });
        match self.is_json() {
            true if text.is_empty() => {}
            true => self.say(&text),
            false => terminal::print(text),
        }
    }

    /// People have seen a saved plan already, but programs are told again what it holds.
    pub fn saved_plan(&self, plan: &Plan) {
        if let Form::Events(stream) = &*self.form.borrow() {
            terminal::print(stream.planned_changes(plan));
        }
    }

    pub fn completed(&self, command: Completed, totals: Totals) {
        terminal::print(match &*self.form.borrow() {
            Form::Events(stream) => stream.completed(command, totals),
            _ => human::completed(command, totals, self.style),
        });
    }

    pub fn outputs(&self, state: &State) {
        terminal::print(match &*self.form.borrow() {
            Form::Events(stream) => stream.outputs(&state.outputs),
            _ => human::applied_outputs(state, self.style),
        });
    }

    /// People get the results at the end, in a steady order.
    pub fn query(&self, event: QueryEvent) {
        if let Form::Events(stream) = &*self.form.borrow() {
            terminal::print(stream.query(event));
        }
    }

    /// Reminds of the tasks that are taking long.
    pub fn tick(&self) {
        match &mut *self.form.borrow_mut() {
            Form::Story(_) if self.watch.is_live() => {}
            Form::Story(progress) => terminal::print(progress.tick(Instant::now())),
            Form::Events(stream) => terminal::print(stream.tick(Instant::now())),
            Form::Data => {}
        }
    }
}

impl Observer for View {
    fn observe(&self, event: Event<'_>) {
        log_event(&event);
        self.watch.observe(&event);
        // A line for each refresh would bury a summary.
        let is_summing_up = self.style.detail == Detail::Headings && !self.is_applying.get();
        // A failing provisioner's output is the only account of what went wrong.
        if (self.concise || is_summing_up) && !matches!(event.stage, Stage::Output(_)) {
            return;
        }
        match &mut *self.form.borrow_mut() {
            Form::Story(progress) => terminal::print(progress.event(&event)),
            Form::Events(stream) => terminal::print(stream.event(&event)),
            Form::Data => {}
        }
    }

    fn pass(&self, milestone: Milestone<'_>) {
        match milestone {
            Milestone::Refreshing { .. } => self.is_applying.set(false),
            Milestone::Applying(_) => self.is_applying.set(true),
            _ => {}
        }
        self.watch.pass(milestone);
    }

    fn keeps_time(&self) -> bool {
        self.watch.keeps_time()
    }
}

/// Leaves out what may be secret: IDs, objects and what provisioners print.
fn log_event(event: &Event) {
    let activity = match event.activity {
        Activity::Refresh => "refresh",
        Activity::Read => "read",
        Activity::Create => "create",
        Activity::Update => "update",
        Activity::Delete => "delete",
        Activity::PrepareImport { .. } | Activity::Import { .. } | Activity::Adopt { .. } => {
            "import"
        }
        Activity::Invoke { .. } => "invoke",
        Activity::Open => "open",
        Activity::Renew => "renew",
        Activity::Close => "close",
        Activity::Provision { provisioner } => provisioner,
    };
    match event.stage {
        Stage::Started => log::debug!("{}: {activity} started", event.addr),
        Stage::Finished(time) => log::debug!("{}: {activity} took {time:.1?}", event.addr),
        Stage::Failed(time) => log::error!("{}: {activity} failed after {time:.1?}", event.addr),
        Stage::Output(_) => {}
    }
}
