//! One sentence for each fact.

use terrane_addr::InstanceKey;
use terrane_plan::Action;
use terrane_plan::explanation::{Cause, Directory, Fact, Setting};
use terrane_syntax::is_identifier;
use terrane_value::{Data, Step, Value};

use super::Story;
use crate::text::quote;

/// The most characters of a value. The plan itself has all of it.
const WIDTH: usize = 60;
/// How much of what two long strings start with is shown before their first difference.
const LEAD: usize = 12;

impl Story<'_> {
    /// Under a parent with the same subject, that is not named again.
    pub(crate) fn sentence(&self, cause: &Cause, parent: Option<&Cause>) -> String {
        let has_parent = parent.is_some();
        let parent = parent.filter(|parent| parent.subject == cause.subject);
        let path: String = cause.path.0.iter().map(spelt).collect();
        let name = match parent {
            None => format!("{}{path}", cause.subject),
            Some(parent) if parent.path == cause.path || path.is_empty() => "it".to_owned(),
            Some(_) => path.trim_start_matches('.').to_owned(),
        };
        let value = |value: &Value| self.brief(value, 0);
        match &cause.fact {
            Fact::Planned(action) => format!("{name} {}", deed(*action)),
            Fact::Changes { before, after, forces_replacement } => {
                let force = if *forces_replacement { ", which forces replacement" } else { "" };
                format!("{name} changes{}{force}", self.transition(before, after))
            }
            Fact::Sensitivity => format!("{name} changes only in whether it is sensitive"),
            Fact::Holds(Some(held)) if !held.is_known() => format!("{name} is known after apply"),
            Fact::Holds(Some(held)) => format!("{name} is {}", value(held)),
            Fact::Holds(None) => format!("through {name}"),
            Fact::Lacks => format!("{name} does not exist"),
            Fact::Variable(held, setting, exists) => {
                let source = match setting {
                    Setting::Default => "by its default".to_owned(),
                    Setting::Environment => "in the environment".to_owned(),
                    Setting::File(_) => "in a variables file".to_owned(),
                    Setting::Flag => "by -var".to_owned(),
                    Setting::Prompt => "at a prompt".to_owned(),
                };
                let held = held.as_ref().map(|held| format!("to {} ", value(held)));
                let verb = if *exists { "is set" } else { "is left out" };
                format!("{name} {verb} {}{source}", held.unwrap_or_default())
            }
            Fact::Repeats { argument, key, included } => {
                let owner = &cause.subject;
                match (key, included) {
                    (InstanceKey::None, _) => format!("{argument} of {owner} is {included}"),
                    (_, true) => format!("{argument} of {owner} includes {key}"),
                    (_, false) => format!("{argument} of {owner} does not include {key}"),
                }
            }
            Fact::Rekeyed => format!("{name} has a kind of key that its block no longer gives"),
            Fact::Written if has_parent => "what is written here".to_owned(),
            Fact::Written => format!("what is written for {name}"),
            Fact::Unset => format!("{name} is not set in the configuration"),
            Fact::Provider => format!("{name} is chosen by the provider"),
            Fact::Function(function, Some(file)) => {
                format!("the file {}, which {function}() reads", value(file))
            }
            Fact::Function(function, None) => format!("the result of {function}()"),
            Fact::Workspace => "the name of the workspace".to_owned(),
            Fact::Directory(Directory::Working) => "the path of the working directory".to_owned(),
            Fact::Directory(Directory::Home) => "the path of the home directory".to_owned(),
            Fact::Directory(Directory::Module) => format!("the path of {}", cause.subject),
            Fact::Besides => "that does not account for the old value, so perhaps also".to_owned(),
            Fact::Drifted { before, after } => {
                format!("{name} has drifted{}", self.transition(before, after))
            }
            Fact::Refreshed => format!("{name} will be brought up to date in the state"),
            Fact::Vanished => format!("{name} was found to be gone, though the state has it"),
            Fact::Answer { is_first: true } => format!("{name} is read for the first time"),
            Fact::Answer { .. } => format!("{name} gives another answer than the stored one"),
            Fact::Waits => format!("{name} waits for changes to what it depends on"),
            Fact::Checked => format!("{name} is in a check block, which reads it again"),
            Fact::Tainted => format!("{name} is marked as tainted in the state"),
            Fact::Requested => format!("{name} is named by -replace"),
            Fact::Triggered => "replace_triggered_by names something that changes".to_owned(),
            Fact::Destroying => "this is a plan to destroy".to_owned(),
            Fact::Deposed => format!("{name} is left over from a replacement that failed"),
            Fact::Imported => format!("{name} is imported by an import block"),
            Fact::Moved(from) => format!("{name} moves here from {from}"),
            Fact::Twin(other) => {
                format!("{name} has a twin, {other}; a moved block would keep the object")
            }
            Fact::New => format!("{name} is declared, and the state has nothing of it"),
            Fact::EmptyState => "the state is empty".to_owned(),
            Fact::Undeclared => format!("{name} is not in the configuration"),
            Fact::RemovedBlock => format!("{name} is covered by a removed block"),
        }
    }

    fn transition(&self, before: &Value, after: &Value) -> String {
        let shared = match (before.as_str(), after.as_str()) {
            (Some(old), Some(new)) if old.len().max(new.len()) > WIDTH => {
                old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count()
            }
            _ => 0,
        };
        // Where a string differs from a secret says something of the secret.
        let is_open = !self.is_secret(before) && !self.is_secret(after);
        let skipped = if is_open { shared.saturating_sub(LEAD) } else { 0 };
        match [before, after].map(|value| self.brief(value, skipped)) {
            [old, new] if old == new => String::new(),
            [old, new] => format!(" from {old} to {new}"),
        }
    }

    fn is_secret(&self, value: &Value) -> bool {
        self.echoes.as_ref().is_some_and(|echoes| {
            !value.marks().is_empty()
                || value.as_str().is_some() && !echoes.hide(value).marks().is_empty()
        })
    }

    /// A value in a few words. Of a string, the first characters can be skipped.
    fn brief(&self, value: &Value, skipped: usize) -> String {
        let size = |one, many| match value.children().len() {
            1 => format!("1 {one}"),
            count => format!("{count} {many}"),
        };
        match value.data() {
            Data::Unknown(_) => "(known after apply)".to_owned(),
            Data::Null(_) => "null".to_owned(),
            _ if self.is_secret(value) => "(sensitive value)".to_owned(),
            Data::Bool(flag) => flag.to_string(),
            Data::Number(number) => number.to_string(),
            Data::String(text) => {
                let mut rest = text.chars().skip(skipped);
                let shown = quote(&rest.by_ref().take(WIDTH).collect::<String>());
                let dots = |is_cut| if is_cut { "..." } else { "" };
                format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
            }
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                let is_flat =
                    items.len() < WIDTH && items.iter().all(|it| it.children().is_empty());
                let inline = is_flat.then(|| {
                    items.iter().map(|item| self.brief(item, 0)).collect::<Vec<_>>().join(", ")
                });
                let inline = inline.filter(|text| text.len() <= WIDTH);
                format!("[{}]", inline.unwrap_or_else(|| size("element", "elements")))
            }
            Data::Map(_) | Data::Object(_) => format!("{{{}}}", size("entry", "entries")),
        }
    }
}

/// An attribute's name can be any text, which must not read as more steps or as prose.
fn spelt(step: &Step) -> String {
    match step {
        Step::Attribute(name) if is_identifier(name) => format!(".{name}"),
        Step::Attribute(key) | Step::Key(key) => format!("[{}]", quote(key)),
        Step::Index(_) | Step::Element(_) => step.to_string(),
    }
}

fn deed(action: Action) -> &'static str {
    match action {
        Action::NoOp => "stays as it is",
        Action::Create => "will be created",
        Action::Read => "will be read during apply",
        Action::Update => "will be updated in-place",
        Action::DeleteThenCreate | Action::CreateThenDelete => "will be replaced",
        Action::Delete => "will be destroyed",
        Action::Forget => "will be forgotten",
    }
}

/// The name that programs know a fact by.
pub(crate) fn kind(fact: &Fact) -> &'static str {
    match fact {
        Fact::Planned(_) => "planned",
        Fact::Changes { .. } => "changes",
        Fact::Sensitivity => "sensitivity",
        Fact::Holds(_) => "value",
        Fact::Lacks => "absent",
        Fact::Variable(..) => "variable",
        Fact::Repeats { .. } => "repetition",
        Fact::Rekeyed => "rekeyed",
        Fact::Written => "written",
        Fact::Unset => "unset",
        Fact::Provider => "provider",
        Fact::Function(..) => "function",
        Fact::Workspace => "workspace",
        Fact::Directory(_) => "directory",
        Fact::Besides => "besides",
        Fact::Drifted { .. } => "drift",
        Fact::Vanished => "vanished",
        Fact::Refreshed => "refreshed",
        Fact::Answer { .. } => "data",
        Fact::Waits => "waits",
        Fact::Checked => "check",
        Fact::Tainted => "tainted",
        Fact::Requested => "requested",
        Fact::Triggered => "triggered",
        Fact::Destroying => "destroy",
        Fact::Deposed => "deposed",
        Fact::Imported => "imported",
        Fact::Moved(_) => "moved",
        Fact::Twin(_) => "twin",
        Fact::New => "new",
        Fact::EmptyState => "empty_state",
        Fact::Undeclared => "undeclared",
        Fact::RemovedBlock => "removed",
    }
}
