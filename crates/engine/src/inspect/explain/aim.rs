//! Which part of a value is being traced, and what is sought in it.

use rustc_hash::FxHashSet;
use terrane_addr::InstanceKey;
use terrane_syntax::{Expr, Free};
use terrane_value::{Data, Marks, Path, Step, Type, Value};

use crate::inspect::likeness::{alike, text_of};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Aim {
    pub path: Vec<Step>,
    pub quest: Quest,
    pub aspect: Aspect,
    pub exposure: Exposure,
    /// The path has an index that stays put when elements come or go before it.
    pub is_pinned: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Quest {
    /// What other objects change.
    Upstream,
    /// What is not known until apply.
    Unknown,
    /// What may have been edited, with the value that the part must have had, if that follows.
    Edit(Option<Value>),
}

/// What matters of the part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Aspect {
    Value,
    /// Whether the path leads anywhere.
    Presence,
    /// How many elements it has.
    Size,
    /// Its type alone, in which operands have a say that give none of the value.
    Type,
}

/// How much the plan shows of the values on the way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Exposure {
    /// They appear in the plan as they are.
    Open,
    /// Only something made from them does, as a name is made from a prefix.
    Veiled,
    /// Only a hash of them does, so even a number is likely to be a secret.
    Hashed,
    /// They end in a sensitive attribute, whether or not they are marked.
    Hidden,
}

/// A value with objects as they were stored, and as planned. `None` if it cannot be evaluated.
#[derive(Clone, Default)]
pub struct Sides {
    pub then: Option<Value>,
    pub now: Option<Value>,
}

impl Sides {
    pub fn at(&self, path: &[Step]) -> Sides {
        let follow = |side: &Option<Value>| side.as_ref().and_then(|value| locate(value, path));
        Sides { then: follow(&self.then), now: follow(&self.now) }
    }

    pub fn differ(&self) -> bool {
        match (&self.then, &self.now) {
            (Some(then), Some(now)) => !then.same(now),
            (then, now) => then.is_some() || now.is_some(),
        }
    }
}

impl Aim {
    pub fn new(path: &Path, quest: Quest, exposure: Exposure) -> Aim {
        Aim { path: path.0.clone(), quest, aspect: Aspect::Value, exposure, is_pinned: false }
    }

    pub fn is_edit(&self) -> bool {
        matches!(self.quest, Quest::Edit(_))
    }

    pub fn was(&self) -> Option<&Value> {
        match &self.quest {
            Quest::Edit(was) => was.as_ref(),
            _ => None,
        }
    }

    pub fn along(&self, path: impl Into<Vec<Step>>) -> Aim {
        Aim { path: path.into(), quest: self.quest.clone(), ..*self }
    }

    /// The same part, seen from further out.
    pub fn behind(&self, steps: &[Step]) -> Aim {
        self.along([steps, &self.path].concat())
    }

    /// Like [`Self::behind`], for steps that the configuration spells out.
    pub fn selected_by(&self, steps: &[Step]) -> Aim {
        let is_pinned = self.is_pinned || steps.iter().any(|step| matches!(step, Step::Index(_)));
        Aim { is_pinned, ..self.behind(steps) }
    }

    /// Whether the part may be new, so that whatever lets it in matters as much as its value.
    pub fn may_be_new(&self) -> bool {
        self.seeks_presence() || self.was().is_none_or(Value::is_null)
    }

    pub fn formerly(&self, was: Option<Value>) -> Aim {
        let quest = if self.is_edit() { Quest::Edit(was) } else { self.quest.clone() };
        Aim { path: self.path.clone(), quest, ..*self }
    }

    /// All of an operand, from which the part is made in some way that cannot be followed.
    pub fn whole(&self) -> Aim {
        let exposure = self.exposure.max(Exposure::Veiled);
        let aspect = if self.aspect == Aspect::Type { Aspect::Type } else { Aspect::Value };
        Aim { path: Vec::new(), aspect, exposure, is_pinned: false, ..self.formerly(None) }
    }

    pub fn presence_of(&self, step: Step) -> Aim {
        Aim { path: vec![step], aspect: Aspect::Presence, ..self.whole() }
    }

    pub fn size(&self) -> Aim {
        Aim { aspect: Aspect::Size, ..self.whole() }
    }

    pub fn seeks_presence(&self) -> bool {
        self.aspect == Aspect::Presence
    }

    /// Whether an expression may have taken over the part from another, which was used before it.
    /// A text that is mostly as it was has kept its source.
    pub fn may_be_handed_over(&self, sides: &Sides) -> bool {
        let value = self.view(sides).and_then(|value| locate(value, &self.path));
        match (value.as_ref().and_then(Value::as_str), self.was().and_then(Value::as_str)) {
            (Some(new), Some(old)) => {
                let is_same = |(new, old): &(u8, u8)| new == old;
                let start = new.bytes().zip(old.bytes()).take_while(is_same).count();
                let end = new.bytes().rev().zip(old.bytes().rev()).take_while(is_same).count();
                2 * (start + end) < new.len().max(old.len())
            }
            _ => true,
        }
    }

    /// The side that decides which way a value went. An edit is sought apart from other objects.
    pub fn view<'s>(&self, sides: &'s Sides) -> Option<&'s Value> {
        let then = sides.then.as_ref().filter(|then| self.is_edit() && then.is_known());
        then.or(sides.now.as_ref())
    }

    /// Whether a value can hold what is sought.
    pub fn concerns(&self, sides: &Sides) -> bool {
        let part = sides.at(&self.path);
        match &self.quest {
            Quest::Upstream if self.seeks_presence() => part.then.is_some() != part.now.is_some(),
            Quest::Upstream => part.differ(),
            Quest::Unknown => part.now.is_some_and(|now| !now.is_wholly_known()),
            Quest::Edit(None) => true,
            Quest::Edit(Some(was)) => !self.gives(sides, was),
        }
    }

    pub fn gives(&self, sides: &Sides, was: &Value) -> bool {
        match self.view(sides).and_then(|value| locate(value, &self.path)) {
            Some(value) => value.is_null() == was.is_null() && alike(&value, was),
            None => was.is_null(),
        }
    }

    /// Narrows an aim at a whole collection to the elements that may matter.
    pub fn parts(&self, sides: &Sides) -> Vec<Aim> {
        let Some(value) = self.view(sides).filter(|value| value.marks().is_empty()) else {
            return Vec::new();
        };
        if self.exposure == Exposure::Hidden || matches!(value.data(), Data::Set(_)) {
            return Vec::new();
        }
        let steps = value.steps().map(|(step, _)| step);
        let Quest::Edit(was) = &self.quest else {
            let then = sides.then.iter().filter(|then| then.marks().is_empty());
            let lost = then.flat_map(Value::steps).map(|(step, _)| step);
            let lost = lost.filter(|step| value.child(step).is_none());
            return steps.chain(lost).map(|step| self.along([step])).collect();
        };
        let Some(was) = was.as_ref().filter(|was| was.marks().is_empty()) else {
            return Vec::new();
        };
        let by_position = !matches!(was.data(), Data::Set(_))
            && (value.as_fields().is_some() || was.children().len() == value.children().len());
        if by_position {
            let lost = was.steps().map(|(step, _)| step).filter(|step| value.child(step).is_none());
            let part = |step| {
                let old = was.child(&step).cloned().unwrap_or_else(nothing);
                self.along([step]).formerly(Some(old))
            };
            return steps.chain(lost).map(part).collect();
        }
        // What has left a sequence leaves no trace of where it was, so only arrivals are followed.
        let (arrived, lost) = (strangers(value, was), strangers(was, value));
        let replaced = match (&arrived[..], &lost[..]) {
            ([_], [(_, only)]) => Some(Value::clone(only)),
            _ => None,
        };
        let lacks_some = lost.len() > arrived.len();
        let arrived = arrived.into_iter().filter(|_| !lacks_some);
        arrived.map(|(step, _)| self.along([step]).formerly(replaced.clone())).collect()
    }

    /// Whether the text that an operand gives may be part of a secret, and not just a name.
    /// What is written out is a name, and so is what is made from `names` alone.
    pub fn conceals(&self, operand: &Expr, names: &[&str]) -> bool {
        let mut reads_more = false;
        operand.visit_free(&mut |free| {
            if let Free::Traversal(traversal) = free {
                reads_more |= !names.contains(&traversal.root.as_str());
            }
        });
        reads_more && self.exposure == Exposure::Hidden
    }

    /// What may be told of a value on the way.
    pub fn shown(&self, value: Value) -> Option<Value> {
        let is_plain = |value: &Value| value.children().is_empty();
        match value.data() {
            _ if self.exposure == Exposure::Hidden => Some(value.with_marks(Marks::SENSITIVE)),
            _ if !value.marks().is_empty() => Some(value),
            Data::Number(_) if self.exposure == Exposure::Hashed => None,
            Data::Unknown(_) | Data::Null(_) | Data::Bool(_) | Data::Number(_) => Some(value),
            Data::Map(_) | Data::Object(_) => None,
            _ if self.exposure == Exposure::Open && value.children().iter().all(is_plain) => {
                Some(value)
            }
            _ => None,
        }
    }
}

/// The elements of one sequence that another lacks.
fn strangers<'v>(one: &'v Value, other: &Value) -> Vec<(Step, &'v Value)> {
    let plain = |element: &Value| match text_of(element) {
        Some(text) => Value::string(text.as_ref()),
        None => element.unmarked_deep(),
    };
    let known: FxHashSet<_> = other.children().iter().map(plain).collect();
    one.steps().filter(|(_, element)| !known.contains(&plain(element))).collect()
}

pub fn nothing() -> Value {
    Value::null(Type::Dynamic)
}

pub fn step_of(key: &InstanceKey) -> Option<Step> {
    match key {
        InstanceKey::None => None,
        InstanceKey::Int(index) => Some(Step::Index(*index)),
        InstanceKey::String(name) => Some(Step::Key(name.clone())),
    }
}

/// The step that an index expression gives, unless it is unknown or a secret.
pub fn step_for(key: &Value) -> Option<Step> {
    let key = Some(key).filter(|key| key.marks().is_empty())?;
    let index = key.as_number().and_then(|number| number.to_usize()).map(Step::Index);
    index.or_else(|| Some(Step::Key(text_of(key)?.as_ref().into())))
}

/// A step as a value of this kind spells it: the language takes `"0"` for `0`, and `.a` for `["a"]`.
pub fn spelt_for(value: &Value, step: &Step) -> Step {
    let name = match step {
        Step::Attribute(name) | Step::Key(name) => name.clone(),
        Step::Index(index) if value.as_fields().is_some() => index.to_string().into(),
        Step::Index(_) | Step::Element(_) => return step.clone(),
    };
    match value.data() {
        Data::Object(_) if terrane_syntax::is_identifier(&name) => Step::Attribute(name),
        Data::Object(_) | Data::Map(_) => Step::Key(name),
        Data::List(_) | Data::Tuple(_) => name.parse().map_or(Step::Key(name), Step::Index),
        _ => step.clone(),
    }
}

/// The part at a path, with the marks of those around it, or the unknown that the path leads into.
pub fn locate(value: &Value, path: &[Step]) -> Option<Value> {
    path.iter().try_fold(value.clone(), |value, step| match value.is_known() {
        true => Some(value.child(&spelt_for(&value, step))?.with_marks(value.marks())),
        false => Some(value),
    })
}

/// As much of a path as may be told and means something: none of it within a secret.
pub fn tellable(value: &Value, path: &[Step]) -> Path {
    let mut at = Some(value);
    let steps = path.iter().map_while(|step| {
        let value = at.filter(|value| value.marks().is_empty() && value.is_known())?;
        let step = spelt_for(value, step);
        at = value.child(&step);
        Some(step)
    });
    Path(steps.collect())
}
