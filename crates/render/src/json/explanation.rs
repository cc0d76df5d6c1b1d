//! `explain -json`. Causes are listed once and named by their positions, since chains share them.

use serde::Serialize;
use terrane_plan::explanation::{CauseId, Fact, Setting, Topic};
use terrane_value::{Path, Step, Value};

use super::value::{Known, path};
use super::{compact, is_default};
use crate::explain::{Story, kind};

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    explanations: Vec<Explained>,
    causes: Vec<WireCause<'a>>,
}

#[derive(Serialize)]
struct Explained {
    address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<String>,
    actions: &'static [&'static str],
    cause: usize,
    also: Vec<usize>,
    roots: Vec<usize>,
    possible_roots: Vec<usize>,
    #[serde(skip_serializing_if = "is_default")]
    has_more_roots: bool,
}

#[derive(Serialize)]
struct WireCause<'a> {
    id: usize,
    kind: &'static str,
    subject: &'a str,
    path: Vec<Known<Value>>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    because: Vec<usize>,
    #[serde(skip_serializing_if = "is_default")]
    one_of: bool,
    #[serde(skip_serializing_if = "is_default")]
    has_more: bool,
}

pub fn explanations(story: &Story) -> String {
    let Story { plan, explanations, .. } = story;
    let explained = explanations.topics.iter().map(|(topic, explanation)| {
        let of = |change: &terrane_plan::Change| {
            (change.addr.to_string(), change.deposed.map(|key| key.to_string()), change.action)
        };
        let (address, deposed, action) = match topic {
            Topic::Change(position) => of(&plan.changes[*position]),
            Topic::Drift(position) => of(&plan.drift[*position]),
            Topic::Output(name) => (format!("output.{name}"), None, plan.outputs[name].action),
        };
        let roots = story.roots_of(topic);
        Explained {
            address,
            deposed,
            actions: super::action_names(action),
            cause: explanation.cause.0,
            also: numbers(explanation.also.iter().copied()),
            roots: numbers(roots.certain()),
            possible_roots: numbers(roots.possible()),
            has_more_roots: roots.has_more,
        }
    });
    let causes = explanations.causes.iter().enumerate().map(|(id, cause)| {
        // An element of a set is named by its value, which may be a secret.
        let steps = cause.path.0.iter().take_while(|step| !matches!(step, Step::Element(_)));
        WireCause {
            id,
            kind: kind(&cause.fact),
            subject: &cause.subject,
            path: path(&Path(steps.cloned().collect())),
            text: story.sentence(cause, None),
            source: source(&cause.fact),
            file: cause.place.as_ref().map(|place| place.file.as_str()),
            line: cause.place.as_ref().map(|place| place.line),
            because: numbers(cause.because.iter().copied()),
            one_of: cause.one_of,
            has_more: cause.has_more,
        }
    });
    compact(&Document {
        format_version: "1.0",
        explanations: explained.collect(),
        causes: causes.collect(),
    })
}

fn numbers(ids: impl Iterator<Item = CauseId>) -> Vec<usize> {
    ids.map(|id| id.0).collect()
}

fn source(fact: &Fact) -> Option<&'static str> {
    let Fact::Variable(_, setting, _) = fact else { return None };
    Some(match setting {
        Setting::Default => "default",
        Setting::Environment => "environment",
        Setting::File(_) => "file",
        Setting::Flag => "flag",
        Setting::Prompt => "prompt",
    })
}
