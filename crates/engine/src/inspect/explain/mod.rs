//! Finds why a plan does what it does.
//!
//! No state holds the old configuration, so the present one is evaluated twice: with objects as
//! they were stored, and as the plan leaves them. What differs between the two is the doing of
//! other objects. What differs between the first and an object's own stored value has been edited,
//! in the configuration or its variables, and that stored value narrows down where.

mod aim;
mod attributes;
mod blocks;
mod calls;
mod evidence;
mod expressions;
mod layout;
mod objects;
mod outputs;
mod record;
mod references;
mod site;
mod text;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use terrane_addr::{InstanceKey, Mode, ModuleInstance, ResourceInstance};
use terrane_config::inputs::{Input, Origin};
use terrane_diag::Span;
use terrane_plan::explanation::{Cause, CauseId, Explanations, Fact, Place, Setting, Topic};
use terrane_plan::{Plan, Vertex};
use terrane_state::State;
use terrane_value::{Path, Str};

use self::aim::{Aim, Exposure};
use self::evidence::Evidence;
use self::record::Record;
use self::site::Memos;
use crate::plan::Watched;
use crate::{Engine, Inputs, Project};

/// The most causes of one cause. Without a bound, N objects that each read N others would cost N².
const MAX_LINKS: usize = 12;

impl Engine<'_> {
    /// The plan must come from this configuration. No provider is asked about any object.
    pub fn explain(&self, plan: &Plan, topics: impl IntoIterator<Item = Topic>) -> Explanations {
        let evidence = Evidence::new(self, plan);
        let mut explainer = Explainer {
            evidence: &evidence,
            causes: Vec::new(),
            asked: FxHashMap::default(),
            open: Vec::new(),
            records: FxHashMap::default(),
            memos: Memos::default(),
        };
        let topics = topics.into_iter().map(|topic| (topic.clone(), explainer.topic(&topic)));
        let topics: BTreeMap<_, _> = topics.collect();
        // A list of open questions, and not recursion: a chain can be as long as the plan.
        while let Some((id, question)) = explainer.open.pop() {
            explainer.causes[id.0] = Some(explainer.answer(question));
        }
        Explanations { topics, causes: explainer.causes.into_iter().flatten().collect() }
    }
}

/// A state's data sources, which a plan keeps so that it can tell which give other answers.
pub fn reads_of(state: &State) -> State {
    let reads = state.resources.iter().filter(|(addr, _)| addr.resource.mode == Mode::Data);
    let resources = reads.map(|(addr, read)| (addr.clone(), read.clone())).collect();
    State { resources, ..State::default() }
}

impl Project<'_> {
    pub(crate) fn settings(&self, inputs: &Inputs) -> BTreeMap<Str, Setting> {
        let setting = |input: &Input| match (input.span, input.origin) {
            (Some(span), _) => Setting::File(self.place(span)),
            (None, Origin::Environment) => Setting::Environment,
            (None, Origin::Prompt) => Setting::Prompt,
            (None, _) => Setting::Flag,
        };
        inputs.iter().map(|(name, input)| (name.clone(), setting(input))).collect()
    }

    fn place(&self, span: Span) -> Place {
        let file = self.sources.get(span.file);
        Place { file: file.name.as_str().into(), line: file.line_of(span.start) }
    }
}

struct Explainer<'e> {
    evidence: &'e Evidence<'e>,
    causes: Vec<Option<Cause>>,
    asked: FxHashMap<Question, CauseId>,
    open: Vec<(CauseId, Question)>,
    records: FxHashMap<ResourceInstance, Option<Rc<Record<'e>>>>,
    memos: Memos,
}

/// Each is answered once, by one cause.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    /// A position among the plan's changes.
    Object(usize),
    Attribute(ResourceInstance, Path, Exposure),
    /// A variable, local or output.
    Item(ModuleInstance, Vertex, Aim),
    /// Whether a resource or a module call has an instance.
    Repetition(ModuleInstance, Vertex, InstanceKey),
    Trigger(Watched, Span),
    /// What a data source waits for.
    Wait(ModuleInstance, Vertex),
    /// Answered by itself.
    Root(String, Path, Fact, Option<Place>),
}

#[derive(Clone, Default)]
struct Links {
    ids: Vec<CauseId>,
    has_more: bool,
}

impl Links {
    fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    fn add(&mut self, id: CauseId) {
        match self.ids.contains(&id) {
            true => {}
            false if self.ids.len() == MAX_LINKS => self.has_more = true,
            false => self.ids.push(id),
        }
    }

    fn extend(&mut self, other: &Links) {
        other.ids.iter().for_each(|&id| self.add(id));
        self.has_more |= other.has_more;
    }
}

/// A cause with nothing behind it yet.
fn cause(subject: impl ToString, fact: Fact, place: Option<Place>) -> Cause {
    let (subject, path, because) = (subject.to_string(), Path::default(), Vec::new());
    Cause { subject, path, fact, place, because, one_of: false, has_more: false }
}

trait Linked {
    /// Each link is a cause.
    fn all_of(self, links: Links) -> Cause;
    /// Each link may be the cause.
    fn one_of(self, links: Links) -> Cause;
}

impl Linked for Cause {
    fn all_of(self, links: Links) -> Cause {
        Cause { because: links.ids, has_more: links.has_more, ..self }
    }

    fn one_of(self, links: Links) -> Cause {
        Cause { one_of: links.ids.len() > 1, ..self.all_of(links) }
    }
}

impl Explainer<'_> {
    fn ask(&mut self, question: Question) -> CauseId {
        *self.asked.entry(question).or_insert_with_key(|question| {
            let id = CauseId(self.causes.len());
            self.causes.push(None);
            self.open.push((id, question.clone()));
            id
        })
    }

    fn link(&mut self, question: Question, links: &mut Links) {
        match links.ids.len() == MAX_LINKS && !self.asked.contains_key(&question) {
            true => links.has_more = true,
            false => links.add(self.ask(question)),
        }
    }

    fn root(&mut self, subject: impl ToString, fact: Fact, span: Option<Span>, links: &mut Links) {
        let place = span.and_then(|span| self.place(span));
        self.link(Question::Root(subject.to_string(), Path::default(), fact, place), links);
    }

    /// Keeps a cause that only one other leads to.
    fn keep(&mut self, cause: Cause) -> CauseId {
        self.causes.push(Some(cause));
        CauseId(self.causes.len() - 1)
    }

    fn place(&self, span: Span) -> Option<Place> {
        Some(self.evidence.blueprint.project.place(span))
    }

    fn answer(&mut self, question: Question) -> Cause {
        match question {
            Question::Object(position) => self.object(position),
            Question::Attribute(addr, path, exposure) => self.attribute(&addr, path, exposure),
            Question::Item(module, vertex, aim) => self.item(&module, vertex, &aim),
            Question::Repetition(module, vertex, key) => self.repetition(&module, vertex, key),
            Question::Trigger(watched, span) => self.trigger(&watched, span),
            Question::Wait(module, vertex) => self.wait(&module, vertex),
            Question::Root(subject, path, fact, place) => {
                Cause { path, ..cause(subject, fact, place) }
            }
        }
    }
}
