//! A plan sorted for a reviewer, gravest first. The Markdown and HTML views are made from it.

mod listing;

use terrane_addr::ResourceInstance;
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_plan::explanation::Topic;
use terrane_plan::{Action, Change, Importing, Invocation, Plan, PlanMode, Reason, Timing};
use terrane_value::Step;

pub(crate) use self::listing::Listing;
use crate::diff::{Paths, attribute_name};
use crate::explain::Line;
use crate::human::change::{self, Cause, Sides};
use crate::human::echo::Echoes;
use crate::human::{actions, plan as whole};
use crate::progress::ObjectName;
use crate::text::{Text, counted, one_line, quote};
use crate::{Detail, Style, summary};

const MOST_NAMED_ATTRIBUTES: usize = 4;

/// From the gravest to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) enum Kind {
    Destroy,
    Replace,
    Forget,
    Update,
    Create,
    Import,
    Move,
    Read,
    Invoke,
    Output,
    Drift,
}

impl Kind {
    fn of(change: &Change) -> Self {
        match change.action {
            Action::Delete => Self::Destroy,
            Action::DeleteThenCreate | Action::CreateThenDelete => Self::Replace,
            Action::Forget => Self::Forget,
            Action::Update => Self::Update,
            Action::Create => Self::Create,
            Action::Read => Self::Read,
            Action::NoOp if change.importing.is_some() => Self::Import,
            Action::NoOp => Self::Move,
        }
    }

    pub fn is_destructive(self) -> bool {
        self <= Self::Replace
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Destroy => "Destroy",
            Self::Replace => "Replace",
            Self::Forget => "Forget",
            Self::Update => "Update",
            Self::Create => "Create",
            Self::Import => "Import",
            Self::Move => "Move",
            Self::Read => "Read during apply",
            Self::Invoke => "Invoke",
            Self::Output => "Outputs",
            Self::Drift => "Changed outside",
        }
    }
}

/// What an entry is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Topic(Topic),
    /// A position in [`Plan::invocations`].
    Invocation(usize),
}

pub(crate) struct Entry<'p> {
    pub kind: Kind,
    pub subject: Subject,
    pub addr: Option<&'p ResourceInstance>,
    pub name: String,
    /// One line, which may be empty.
    pub gist: String,
    /// Empty in a summary.
    pub diff: Listing,
}

impl Entry<'_> {
    /// The steps of an explanation: the depth, text and place of each, on one line.
    pub fn why<'s>(&self, tell: impl Fn(&Topic) -> Vec<Line<'s>>) -> Vec<(usize, String, String)> {
        let Subject::Topic(topic) = &self.subject else { return Vec::new() };
        let step = |Line { depth, text, place }| {
            (depth, one_line(text), place.map(one_line).unwrap_or_default())
        };
        tell(topic).into_iter().map(step).collect()
    }
}

pub(crate) struct Review<'p> {
    pub headline: String,
    /// What a reviewer must know of the plan as a whole.
    pub caveats: Vec<&'static str>,
    /// By kind, and then by address.
    pub entries: Vec<Entry<'p>>,
}

impl<'p> Review<'p> {
    /// These views are made to be passed on, so they never show sensitive values.
    pub fn of(plan: &'p Plan, schemas: &Schemas, style: Style) -> Result<Self, Diagnostic> {
        let style = Style { color: true, show_sensitive: false, ..style };
        let reviewer = Reviewer { schemas, echoes: Echoes::of_plan(plan), style };
        let mut entries = Vec::new();
        for (at, change) in plan.changes.iter().enumerate().filter(|(_, it)| it.is_effective()) {
            entries.extend(reviewer.object(Topic::Change(at), change, Cause::Plan)?);
        }
        for (at, invocation) in plan.invocations.iter().enumerate() {
            entries.push(reviewer.invocation(at, invocation)?);
        }
        entries.extend(reviewer.outputs(plan));
        if plan.has_changes() {
            for (at, change, limit) in whole::relevant_drift(plan) {
                entries.extend(reviewer.drift(at, change, limit)?);
            }
        }
        entries.sort_by_key(|entry| entry.kind);
        Ok(Self { headline: headline(plan, style), caveats: caveats(plan), entries })
    }
}

struct Reviewer<'a> {
    schemas: &'a Schemas,
    echoes: Echoes,
    style: Style,
}

impl Reviewer<'_> {
    fn listing(&self, written: Text) -> Listing {
        match self.style.detail {
            Detail::Headings => Listing::default(),
            _ => Listing::of(written),
        }
    }

    fn object<'p>(
        &self,
        topic: Topic,
        change: &'p Change,
        cause: Cause,
    ) -> Result<Option<Entry<'p>>, Diagnostic> {
        let sides = Sides::of(change, self.schemas, &self.echoes, self.style)?;
        let Some(diff) = sides.compare(&cause) else { return Ok(None) };
        let mut out = Text::new(true);
        sides.write(&mut out, &diff, &cause);
        let changed = (change.action == Action::Update).then(|| listed(diff.changed_names()));
        let changed = changed.filter(|it| !it.is_empty()).map(|names| format!("changes {names}"));
        Ok(Some(Entry {
            kind: Kind::of(change),
            subject: Subject::Topic(topic),
            addr: Some(&change.addr),
            name: ObjectName(&change.addr, change.deposed).to_string(),
            gist: joined([changed, Some(gist(change))]),
            diff: self.listing(out),
        }))
    }

    fn drift<'p>(
        &self,
        at: usize,
        change: &'p Change,
        limit: Option<Paths>,
    ) -> Result<Option<Entry<'p>>, Diagnostic> {
        let entry = self.object(Topic::Drift(at), change, Cause::Drift(limit))?;
        Ok(entry.map(|entry| match entry.kind {
            Kind::Destroy => Entry { kind: Kind::Drift, gist: "has been deleted".into(), ..entry },
            _ => Entry { kind: Kind::Drift, ..entry },
        }))
    }

    fn invocation<'p>(&self, at: usize, it: &'p Invocation) -> Result<Entry<'p>, Diagnostic> {
        let mut out = Text::new(true);
        actions::block(&mut out, it, self.schemas, &self.echoes)?;
        let gist = it.trigger.as_ref().map_or("as requested".into(), |trigger| {
            let when = if trigger.timing == Timing::Before { "before" } else { "after" };
            format!("{when} the change to {}", trigger.resource)
        });
        Ok(Entry {
            kind: Kind::Invoke,
            subject: Subject::Invocation(at),
            addr: Some(&it.addr),
            name: it.addr.to_string(),
            gist,
            diff: self.listing(out),
        })
    }

    fn outputs<'p>(&self, plan: &'p Plan) -> impl Iterator<Item = Entry<'p>> {
        let changed = plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        changed.map(|(name, output)| {
            let mut out = Text::new(true);
            whole::output_change(&mut out, (name, output), 0, &self.echoes, self.style);
            let gist = match output.action {
                Action::Create => "is new",
                Action::Delete => "is removed",
                _ if out.is_empty() => whole::subtle_news(output),
                _ => "changes",
            };
            Entry {
                kind: Kind::Output,
                subject: Subject::Topic(Topic::Output(name.clone())),
                addr: None,
                name: format!("output.{}", attribute_name(name)),
                gist: gist.into(),
                diff: self.listing(out),
            }
        })
    }
}

fn headline(plan: &Plan, style: Style) -> String {
    match plan.has_changes() {
        true => format!("Plan: {}", summary::planned(plan.totals(), style.dialect)),
        false if plan.errored => "Planning failed.".into(),
        false => "No changes.".into(),
    }
}

fn caveats(plan: &Plan) -> Vec<&'static str> {
    let is_refresh = plan.mode == PlanMode::RefreshOnly && plan.invocations.is_empty();
    let all = [
        (plan.errored, "Planning failed, so this plan is incomplete and cannot be applied."),
        (!plan.errored && !plan.is_complete(), "This plan covers only part of the configuration."),
        (is_refresh, "This plan only updates the state. It changes no real object."),
    ];
    all.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
}

/// `This plan destroys 2 objects and replaces 1`, unless it does neither.
pub(crate) fn losses(plan: &Plan) -> Option<String> {
    let replaced = plan.changes.iter().filter(|change| change.action.is_replace()).count();
    let news = match (plan.totals().destroyed - replaced, replaced) {
        (0, 0) => return None,
        (destroyed, 0) => format!("destroys {}", counted(destroyed, "object")),
        (0, _) => format!("replaces {}", counted(replaced, "object")),
        (destroyed, _) => {
            format!("destroys {} and replaces {replaced}", counted(destroyed, "object"))
        }
    };
    Some(format!("This plan {news}"))
}

/// In a few words, what a change's address and action do not say.
pub(crate) fn gist(change: &Change) -> String {
    // Only the names of arguments: the keys below them may be sensitive.
    let forcing = change.replace_paths.iter().filter_map(|path| match path.0.first()? {
        Step::Attribute(name) | Step::Key(name) => Some(name.as_str()),
        _ => None,
    });
    let cause = match change.reason {
        _ if change.action == Action::Forget => Some("leaves the state, but still exists".into()),
        _ if change.deposed.is_some() => Some("left over from a failed replacement".into()),
        _ if !change.action.is_replace() => change::reason(change),
        Some(Reason::ReplaceBecauseTainted) => Some("tainted".into()),
        Some(Reason::ReplaceByRequest) => Some("as requested".into()),
        Some(Reason::ReplaceByTriggers) => Some("by replace_triggered_by".into()),
        _ => Some(listed(forcing)).filter(|it| !it.is_empty()).map(|it| format!("forced by {it}")),
    };
    joined([
        cause,
        (change.action == Action::CreateThenDelete).then(|| "the new one is made first".into()),
        change.moved_from.as_ref().map(|from| format!("moved from {from}")),
        change.importing.as_ref().map(|importing| match importing {
            Importing::Id(id) => format!("imported from {}", quote(id)),
            Importing::Identity(_) => "imported by its identity".into(),
        }),
    ])
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.map(attribute_name).collect();
    names.sort_unstable();
    names.dedup();
    match names.split_at_checked(MOST_NAMED_ATTRIBUTES) {
        Some((named, rest @ [_, _, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

fn joined<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}
