//! A line for each step of a run.

use std::time::Instant;

use terrane_plan::{Activity, Event, Stage};
use terrane_syntax::Dialect;

use crate::Style;
use crate::progress::{Elapsed, InFlight, Label, ObjectName, Task};
use crate::text::{Ink, Text, one_line, quote};

const STRONG: &[Ink] = &[Ink::Reset, Ink::Bold];

#[derive(Debug)]
pub struct Progress {
    style: Style,
    in_flight: InFlight,
}

impl Progress {
    pub fn new(style: Style) -> Self {
        Self { style, in_flight: InFlight::default() }
    }

    /// The line for an event. Some have none: a failure, for one, is told by its diagnostic.
    pub fn event(&mut self, event: &Event) -> String {
        self.in_flight.observe(event);
        let mut out = Text::new(self.style.color);
        if let (Activity::Provision { provisioner }, Stage::Output(line)) =
            (event.activity, event.stage)
        {
            if !line.trim_end().is_empty() {
                out.inked(STRONG, format_args!("{} ({provisioner}):", event.addr));
                out.push(" ").reset().foreign(line.trim_end());
            }
            out.push("\n");
        } else if let Activity::Invoke { trigger, failure } = event.activity {
            super::actions::progress(&mut out, event, trigger, failure);
        } else if let Some(news) = self.news(event) {
            // Scripts that wait for a completion expect it under the plain address.
            let name =
                ObjectName(event.addr, event.deposed.filter(|_| event.stage == Stage::Started));
            out.inked(STRONG, format_args!("{name}: {news}")).push("\n");
        }
        out.finish()
    }

    fn news(&self, event: &Event) -> Option<String> {
        // An ID with a line end could otherwise pass for news of its own.
        let label = one_line(Label::suffix(Label::of(event).as_ref()));
        let by_id =
            |id: Option<&str>| id.map(|id| format!(" [id={}]", one_line(id))).unwrap_or_default();
        Some(match (event.activity, event.stage) {
            (Activity::Refresh, Stage::Started) => format!("Refreshing state...{label}"),
            (Activity::PrepareImport { id: None }, Stage::Started) if event.object.is_some() => {
                format!("Preparing import... [identity={}]", super::query::identity(event.object?))
            }
            (Activity::PrepareImport { id }, Stage::Started) => {
                format!("Preparing import...{}", by_id(id))
            }
            (Activity::Adopt { id }, Stage::Started) => {
                format!("Importing from ID {}...", quote(id))
            }
            (Activity::Adopt { .. }, Stage::Finished(_)) => {
                format!("Import prepared!\n  Prepared {} for import", event.addr.resource.type_name)
            }
            (Activity::Import { id }, Stage::Started) => format!("Importing...{}", by_id(id)),
            (Activity::Import { id }, Stage::Finished(_)) => {
                format!("Import complete{}", by_id(id))
            }
            (Activity::Provision { provisioner }, Stage::Started) => {
                format!("Provisioning with '{provisioner}'...")
            }
            (activity, Stage::Started) => format!("{}...{label}", Task::of(activity)?.doing()),
            (activity, Stage::Finished(took)) => {
                let noun = Task::of(activity)?.noun(self.style.dialect);
                format!("{noun} complete after {}{label}", Elapsed(took))
            }
            (_, Stage::Output(_) | Stage::Failed(_)) => return None,
        })
    }

    /// A `Still creating...` line for each task that has run another ten seconds. Call it about once a second.
    pub fn tick(&mut self, now: Instant) -> String {
        let mut out = Text::new(self.style.color);
        for due in self.in_flight.due(now) {
            let label = due
                .label
                .map(|label| format!("{}={}, ", label.key, one_line(&label.value)))
                .unwrap_or_default();
            let seconds = due.elapsed.as_secs();
            let elapsed = match self.style.dialect {
                Dialect::Terraform => format!("{:02}m{:02}s", seconds / 60, seconds % 60),
                Dialect::OpenTofu => Elapsed(due.elapsed).to_string(),
            };
            let doing = due.task.doing().to_lowercase();
            out.inked(
                STRONG,
                format_args!("{}: Still {doing}... [{label}{elapsed} elapsed]", due.name),
            )
            .push("\n");
        }
        out.finish()
    }
}
