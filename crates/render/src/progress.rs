//! What both views say about work in progress.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use terrane_addr::{DeposedKey, ResourceInstance};
use terrane_plan::{Activity, Event, Stage, Work};
use terrane_syntax::Dialect;
use terrane_value::{Str, Value};

const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

/// The activities that are timed, and so can be reported as still going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Task {
    Read,
    Create,
    Update,
    Delete,
    Open,
    Renew,
    Close,
}

impl Task {
    pub fn of(activity: Activity) -> Option<Self> {
        Some(match activity {
            Activity::Read => Self::Read,
            Activity::Create => Self::Create,
            Activity::Update => Self::Update,
            Activity::Delete => Self::Delete,
            Activity::Open => Self::Open,
            Activity::Renew => Self::Renew,
            Activity::Close => Self::Close,
            _ => return None,
        })
    }

    pub fn is_ephemeral(self) -> bool {
        matches!(self, Self::Open | Self::Renew | Self::Close)
    }

    pub fn doing(self) -> &'static str {
        match self {
            Self::Read => "Reading",
            Self::Create => "Creating",
            Self::Update => "Modifying",
            Self::Delete => "Destroying",
            Self::Open => "Opening",
            Self::Renew => "Renewing",
            Self::Close => "Closing",
        }
    }

    pub fn noun(self, dialect: Dialect) -> &'static str {
        match (self, dialect) {
            (Self::Read, _) => "Read",
            (Self::Create, _) => "Creation",
            (Self::Update, _) => "Modifications",
            (Self::Delete, _) => "Destruction",
            (Self::Renew, Dialect::Terraform) => "Renewal",
            (_, Dialect::Terraform) => self.doing(),
            (Self::Open, _) => "Open",
            (Self::Renew, _) => "Renew",
            (Self::Close, _) => "Close",
        }
    }
}

/// A verb, and its form for work under way.
pub(crate) fn work_words(work: Work) -> [&'static str; 2] {
    match work {
        Work::Validate => ["validate", "validating"],
        Work::Configure => ["configure", "configuring"],
        Work::Evaluate => ["evaluate", "evaluating"],
        Work::Plan => ["plan", "planning"],
        Work::Refresh => ["refresh", "refreshing"],
        Work::Read => ["read", "reading"],
        Work::Import => ["import", "importing"],
        Work::Create => ["create", "creating"],
        Work::Update => ["update", "updating"],
        Work::Delete => ["destroy", "destroying"],
        Work::Forget => ["forget", "forgetting"],
        Work::Invoke => ["invoke", "invoking"],
        Work::Open => ["open", "opening"],
        Work::Renew => ["renew", "renewing"],
        Work::Close => ["close", "closing"],
        Work::Provision => ["provision", "provisioning"],
    }
}

/// The attribute by which people know an object. It is never a marked one.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub key: &'static str,
    pub value: Str,
}

impl Label {
    pub fn of(event: &Event) -> Option<Self> {
        let unmarked = |value: &&Value| value.marks().is_empty();
        let object = event.object.filter(unmarked)?;
        if Task::of(event.activity).is_some_and(Task::is_ephemeral) {
            return None;
        }
        let tag = |name| object.get("tags").filter(unmarked)?.get(name);
        let candidates = [
            ("id", object.get("id")),
            ("name", object.get("name")),
            ("tags.name", tag("name")),
            ("tags.Name", tag("Name")),
        ];
        candidates
            .into_iter()
            .find_map(|(key, value)| {
                let value = value.filter(unmarked)?.as_str()?.clone();
                Some(Self { key, value })
            })
            .filter(|label| !label.value.is_empty())
    }

    /// ` [id=VALUE]`, or nothing.
    pub fn suffix(label: Option<&Self>) -> String {
        label.map(|label| format!(" [{}={}]", label.key, label.value)).unwrap_or_default()
    }
}

/// An address, and which of its deposed objects is meant, if any.
#[derive(Clone, Copy)]
pub(crate) struct ObjectName<'a>(pub &'a ResourceInstance, pub Option<DeposedKey>);

impl fmt::Display for ObjectName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)?;
        self.1.map_or(Ok(()), |key| write!(f, " (deposed object {key})"))
    }
}

/// Whole seconds, as Go prints them: `5s`, `1m0s`, `1h2m3s`.
pub(crate) struct Elapsed(pub Duration);

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let total = self.0.as_secs();
        match (total / 3600, total / 60 % 60, total % 60) {
            (0, 0, seconds) => write!(f, "{seconds}s"),
            (0, minutes, seconds) => write!(f, "{minutes}m{seconds}s"),
            (hours, minutes, seconds) => write!(f, "{hours}h{minutes}m{seconds}s"),
        }
    }
}

#[derive(Debug)]
struct Running {
    label: Option<Label>,
    since: Instant,
    next_reminder: Duration,
}

pub(crate) struct Reminder<'a> {
    pub name: ObjectName<'a>,
    pub task: Task,
    pub label: Option<&'a Label>,
    pub elapsed: Duration,
}

/// The tasks that have started and not ended.
#[derive(Debug, Default)]
pub(crate) struct InFlight(BTreeMap<(ResourceInstance, Option<DeposedKey>, Task), Running>);

impl InFlight {
    pub fn observe(&mut self, event: &Event) {
        let Some(task) = Task::of(event.activity) else { return };
        let key = (event.addr.clone(), event.deposed, task);
        match event.stage {
            Stage::Started => {
                let (label, since) = (Label::of(event), Instant::now());
                self.0.insert(key, Running { label, since, next_reminder: REMINDER_INTERVAL });
            }
            Stage::Finished(_) | Stage::Failed(_) => drop(self.0.remove(&key)),
            Stage::Output(_) => {}
        }
    }

    pub fn due(&mut self, now: Instant) -> impl Iterator<Item = Reminder<'_>> {
        self.0.iter_mut().filter_map(move |((addr, deposed, task), running)| {
            let elapsed = now.saturating_duration_since(running.since);
            if elapsed < running.next_reminder {
                return None;
            }
            let intervals = (elapsed.as_secs() / REMINDER_INTERVAL.as_secs()) as u32;
            running.next_reminder = REMINDER_INTERVAL * (intervals + 1);
            let (name, label) = (ObjectName(addr, *deposed), running.label.as_ref());
            Some(Reminder { name, task: *task, label, elapsed: REMINDER_INTERVAL * intervals })
        })
    }
}
