//! The old and new value at one place, and the way down to their children.

use std::collections::HashSet;

use terrane_syntax::Dialect;
use terrane_value::{Path, Step, Str};

use super::align::{self, Slot};
use super::tree::{Content, Scalar, Tree, View};
use super::{Diff, Edit, MappingKind, Member, Secret, SequenceKind, Shape};

/// What remains of some paths below the place that is being compared.
#[derive(Clone, Default)]
pub(crate) struct Paths<'a>(Vec<&'a [Step]>);

impl<'a> Paths<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(paths.into_iter().map(|path| path.0.as_slice()).collect())
    }

    fn ends_here(&self) -> bool {
        self.0.iter().any(|steps| steps.is_empty())
    }

    fn below(&self, place: Place) -> Self {
        let rests = self.0.iter().filter_map(|steps| steps.split_first());
        Self(rests.filter(|(step, _)| place.is(step)).map(|(_, rest)| rest).collect())
    }
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Key(&'a str),
    Index(usize),
}

impl Place<'_> {
    fn is(self, step: &Step) -> bool {
        match (self, step) {
            (Place::Key(key), Step::Attribute(name) | Step::Key(name)) => name == key,
            (Place::Index(index), Step::Index(other)) => index == *other,
            (Place::Index(index), Step::Key(digits)) => digits.parse() == Ok(index),
            _ => false,
        }
    }
}

pub(super) struct Side<'a, T> {
    /// Known, and not null.
    value: Option<&'a T>,
    /// There is an element here, if only a null one. A null attribute, in contrast, is just absent.
    listed: bool,
    pub sensitive: bool,
    unknown: bool,
}

impl<T> Clone for Side<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Side<'_, T> {}

impl<'a, T: Tree> Side<'a, T> {
    const ABSENT: Self = Self { value: None, listed: false, sensitive: false, unknown: false };

    fn of(item: Option<&'a T>, heed_marks: bool) -> Self {
        let Some(item) = item else { return Self::ABSENT };
        let view = item.view();
        Self {
            value: (!matches!(view, View::Unknown | View::Scalar(Scalar::Null))).then_some(item),
            listed: true,
            sensitive: heed_marks && item.is_sensitive(),
            unknown: matches!(view, View::Unknown),
        }
    }

    pub fn exists(self) -> bool {
        self.value.is_some() || self.listed
    }

    pub fn view(self) -> View<'a, T> {
        self.value.map_or(View::Scalar(Scalar::Null), T::view)
    }

    fn scalar(self) -> Scalar<'a> {
        if let View::Scalar(scalar) = self.view() { scalar } else { Scalar::Null }
    }

    pub fn items(self) -> &'a [T] {
        if let View::Sequence(items) = self.view() { items } else { &[] }
    }

    fn members(self) -> (&'a [Str], &'a [T]) {
        if let View::Mapping(keys, values) = self.view() { (keys, values) } else { (&[], &[]) }
    }

    fn get(self, key: &str) -> Option<&'a T> {
        let (keys, values) = self.members();
        keys.binary_search_by(|other| other.as_str().cmp(key)).ok().map(|at| &values[at])
    }
}

pub(crate) struct Pair<'a, T> {
    pub(super) before: Side<'a, T>,
    pub(super) after: Side<'a, T>,
    pub(super) dialect: Dialect,
    /// The older provider SDK cannot tell `""` from null, so Terraform shows both as null until a
    /// schema proves to be newer. It forgets that proof below an index, a secret or an unknown.
    pub(super) keeps_empty_strings: bool,
    /// Below a sensitive value, further marks make no difference.
    heed_marks: bool,
    replace: Paths<'a>,
    /// The only parts whose changes count; `None` for all of them.
    relevant: Option<Paths<'a>>,
}

impl<T> Clone for Pair<'_, T> {
    fn clone(&self) -> Self {
        Self { replace: self.replace.clone(), relevant: self.relevant.clone(), ..*self }
    }
}

impl<'a, T: Tree> Pair<'a, T> {
    pub fn new(before: &'a T, after: &'a T, dialect: Dialect) -> Self {
        Self::of_optional(Some(before), Some(after), dialect).into_attribute()
    }

    pub(super) fn of_optional(
        before: Option<&'a T>,
        after: Option<&'a T>,
        dialect: Dialect,
    ) -> Self {
        Self {
            before: Side::of(before, true),
            after: Side::of(after, true),
            dialect,
            keeps_empty_strings: false,
            heed_marks: true,
            replace: Paths::default(),
            relevant: None,
        }
    }

    /// Heeds no marks, if asked.
    pub fn revealed(mut self, asked: bool) -> Self {
        if asked {
            (self.before.sensitive, self.after.sensitive, self.heed_marks) = (false, false, false);
        }
        self
    }

    pub fn replaced_for(self, replace: Paths<'a>) -> Self {
        Self { replace, ..self }
    }

    pub fn limited_to(self, relevant: Option<Paths<'a>>) -> Self {
        Self { relevant: relevant.filter(|paths| !paths.ends_here()), ..self }
    }

    pub(super) fn into_attribute(mut self) -> Self {
        (self.before.listed, self.after.listed) = (false, false);
        self
    }

    /// Treats a part that is not relevant as unchanged.
    pub(super) fn if_relevant(mut self) -> Self {
        if self.relevant.as_ref().is_some_and(|paths| paths.0.is_empty()) {
            self.after = self.before;
        }
        self
    }

    pub(super) fn without_empty_strings(mut self) -> Self {
        for side in [&mut self.before, &mut self.after] {
            if side.scalar() == Scalar::String("") {
                side.value = None;
            }
        }
        self
    }

    pub(super) fn without_replacement(self) -> Self {
        self.replaced_for(Paths::default())
    }

    pub(super) fn removal(&self) -> Self {
        Self { after: Side::ABSENT, keeps_empty_strings: false, ..self.clone() }
    }

    pub(super) fn addition(&self) -> Self {
        Self { before: Side::ABSENT, keeps_empty_strings: false, ..self.clone() }
    }

    pub(super) fn becoming_unknown(self) -> Self {
        Self { after: Side { unknown: true, ..Side::ABSENT }, ..self }
    }

    fn child(&self, before: Option<&'a T>, after: Option<&'a T>, place: Place) -> Self {
        let child = Self {
            before: Side::of(before, self.heed_marks),
            after: Side::of(after, self.heed_marks),
            keeps_empty_strings: self.keeps_empty_strings && matches!(place, Place::Key(_)),
            replace: self.replace.below(place),
            relevant: None,
            ..*self
        };
        child.limited_to(self.relevant.as_ref().map(|paths| paths.below(place)))
    }

    pub(super) fn at_key(&self, key: &str) -> Self {
        self.child(self.before.get(key), self.after.get(key), Place::Key(key)).if_relevant()
    }

    pub(super) fn at_slot(&self, (old, new): Slot) -> Self {
        let before = old.and_then(|index| self.before.items().get(index));
        let after = new.and_then(|index| self.after.items().get(index));
        self.child(before, after, Place::Index(old.or(new).unwrap_or_default()))
    }

    /// The keys of both sides, in order.
    pub(super) fn keys(&self) -> Vec<&'a str> {
        let both = self.before.members().0.iter().chain(self.after.members().0);
        let mut keys: Vec<&str> = both.map(Str::as_str).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    pub(super) fn slots_by_position(&self) -> Vec<Slot> {
        align::by_position(self.before.items().len(), self.after.items().len())
    }

    pub(super) fn slots_of_set(&self) -> Vec<Slot> {
        let key = |item: &'a T| (Content(item), self.heed_marks && item.is_sensitive());
        align::as_sets(self.before.items().iter().map(key), self.after.items().iter().map(key))
    }

    pub(super) fn slots_of_list(&self, is_object: impl Fn(&T) -> bool) -> Vec<Slot> {
        let (before, after) = (self.before.items(), self.after.items());
        let loses_an_item = || {
            let kept: HashSet<_> = after.iter().map(Content).collect();
            before.iter().any(|item| !kept.contains(&Content(item)))
        };
        let is_edited_in_place =
            self.dialect == Dialect::Terraform && before.len() == after.len() && loses_an_item();
        if is_edited_in_place || before.is_empty() || after.is_empty() {
            return self.slots_by_position();
        }
        let is_text = |item: &T| {
            self.dialect == Dialect::OpenTofu
                && matches!(item.view(), View::Scalar(Scalar::String(text)) if text.contains('\n'))
        };
        align::in_order(before.iter().map(Content), after.iter().map(Content), |old, new| {
            let (old, new) = (&before[old], &after[new]);
            is_object(old) && is_object(new) || is_text(old) && is_text(new)
        })
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.after.unknown
    }

    /// Null on both sides.
    pub(super) fn is_vacant(&self) -> bool {
        self.before.value.is_none() && self.after.value.is_none() && !self.after.unknown
    }

    pub(super) fn had_value(&self) -> bool {
        self.before.value.is_some()
    }

    pub(super) fn forces_replacement(&self) -> bool {
        self.replace.ends_here()
    }

    /// The edit of a container before its children are looked at.
    pub(super) fn outer_edit(&self) -> Edit {
        match (self.before.value, self.after.value) {
            (None, Some(_)) => Edit::Add,
            (Some(_), None) => Edit::Remove,
            _ => Edit::Keep,
        }
    }

    pub(super) fn diff(&self, edit: Edit, shape: Shape<'a>) -> Diff<'a> {
        Diff { edit, forces_replacement: self.forces_replacement(), shape }
    }

    pub(super) fn scalar(&self) -> Diff<'a> {
        let (before, after) = (self.before.scalar(), self.after.scalar());
        let edit = match (self.before.exists(), self.after.exists()) {
            (false, true) => Edit::Add,
            (true, false) => Edit::Remove,
            _ if before == after => Edit::Keep,
            _ => Edit::Update,
        };
        self.diff(edit, Shape::Scalar { before, after })
    }

    pub(super) fn sequence(
        &self,
        kind: SequenceKind,
        items: impl IntoIterator<Item = Diff<'a>>,
    ) -> Diff<'a> {
        let items: Vec<Diff> = items.into_iter().collect();
        let edit = items.iter().map(|item| item.edit).fold(self.outer_edit(), Edit::including);
        self.diff(edit, Shape::Sequence(kind, items))
    }

    pub(super) fn mapping(
        &self,
        kind: MappingKind,
        members: impl IntoIterator<Item = Member<'a>>,
    ) -> Diff<'a> {
        let members: Vec<Member> = members.into_iter().collect();
        let edit =
            members.iter().map(|member| member.1.edit).fold(self.outer_edit(), Edit::including);
        self.diff(edit, Shape::Mapping(kind, members))
    }

    /// If either side is sensitive, keeps only the edit of what `compare` finds.
    pub(super) fn secret(
        &self,
        shape: fn(Secret) -> Shape<'a>,
        compare: impl FnOnce(Self) -> Diff<'a>,
    ) -> Option<Diff<'a>> {
        let (before, after) = (self.before.sensitive, self.after.sensitive);
        if !before && !after {
            return None;
        }
        let mut content = Self { heed_marks: false, keeps_empty_strings: false, ..self.clone() };
        (content.before.sensitive, content.after.sensitive) = (false, false);
        let secret = Secret { before, after, content: compare(content).edit };
        let exists = self.before.exists() || self.after.exists();
        Some(self.diff(if exists { secret.edit() } else { secret.content }, shape(secret)))
    }

    /// If the new value is unknown, shows the old one as `compare` sees its removal.
    pub(super) fn unknown(&self, compare: impl FnOnce(Self) -> Diff<'a>) -> Option<Diff<'a>> {
        self.is_unknown().then(|| {
            let before = self.had_value().then(|| Box::new(compare(self.removal())));
            let edit = if self.before.exists() { Edit::Update } else { Edit::Add };
            self.diff(edit, Shape::Unknown { before })
        })
    }
}
