//! Lays a [`Diff`] out as text.

use std::borrow::Cow;

use terrane_syntax::{Dialect, is_identifier};

use super::{BlockGroup, Diff, Edit, MappingKind, Member, SequenceKind, Shape};
use crate::text::{Ink, Text, quote};

/// Attributes that tell the reader which object this is, and so are shown even when unchanged.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

/// What a container asks of the way a child is shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub(super) depth: usize,
    pub(super) show_unchanged: bool,
    /// A removed value is not followed by `-> null`.
    pub(super) bare_removal: bool,
    /// Overrules the child's own `# forces replacement`; its children decide for themselves.
    pub(super) replacement: Option<bool>,
}

impl Layout {
    pub fn showing_unchanged(show_unchanged: bool) -> Self {
        Self { show_unchanged, ..Self::default() }
    }

    pub(super) fn inner(self) -> Self {
        Self { depth: self.depth + 1, replacement: None, ..self }
    }

    pub fn at_depth(depth: usize) -> Self {
        Self { depth, ..Self::default() }
    }

    pub fn bare(self) -> Self {
        Self { bare_removal: true, ..self }
    }

    fn hides(self, diff: &Diff) -> bool {
        diff.edit == Edit::Keep && !self.show_unchanged
    }

    pub(super) fn notes_replacement(self, diff: &Diff) -> bool {
        self.replacement.unwrap_or(diff.forces_replacement)
    }
}

pub(crate) struct Printer<'t> {
    pub out: &'t mut Text,
    pub dialect: Dialect,
    /// Lines have a margin for `+`, `-` and `~`. A state has no edits, and so no margin.
    pub margin: bool,
}

pub(crate) fn attribute_name(name: &str) -> Cow<'_, str> {
    if is_identifier(name) { name.into() } else { quote(name).into() }
}

impl Printer<'_> {
    pub fn print(&mut self, diff: &Diff, layout: Layout) {
        match &diff.shape {
            Shape::Scalar { before, after } => self.scalar(diff, *before, *after, layout),
            Shape::Sequence(kind, items) => self.sequence(diff, *kind, items, layout),
            Shape::Mapping(kind, members) => self.mapping(diff, *kind, members, layout),
            Shape::Block { attributes, blocks } => self.block(diff, attributes, blocks, layout),
            Shape::Unknown { before } => {
                if let Some(before) = before {
                    let repeats = diff.forces_replacement && self.dialect == Dialect::Terraform;
                    self.print(
                        before,
                        Layout { replacement: repeats.then_some(false), ..layout.bare() },
                    );
                    self.out.push(" -> ");
                }
                self.out.push("(known after apply)");
                self.replacement_note(layout.notes_replacement(diff));
            }
            Shape::TypeChange(sides) => {
                self.print(&sides[0], layout.bare());
                self.arrow();
                self.print(&sides[1], layout.bare());
            }
            Shape::Sensitive(_) => self.placeholder("(sensitive value)", diff, layout),
            Shape::WriteOnly => self.placeholder("(write-only attribute)", diff, layout),
            Shape::SensitiveBlock(_) => {
                self.open("{", layout.notes_replacement(diff));
                self.line(Edit::Keep, layout)
                    .push("  # At least one attribute in this block is (or was) sensitive,\n");
                self.line(Edit::Keep, layout).push("  # so its contents will not be displayed.\n");
                self.line(Edit::Keep, layout).push("}");
            }
        }
    }

    /// Starts a line: indentation, then the symbol of the edit.
    pub fn line(&mut self, edit: Edit, layout: Layout) -> &mut Text {
        self.out.spaces(layout.depth * 4);
        let (ink, symbol) = match edit {
            _ if !self.margin => return self.out,
            Edit::Keep => return self.out.spaces(4),
            Edit::Add => (Ink::Green, "+"),
            Edit::Remove => (Ink::Red, "-"),
            Edit::Update => (Ink::Yellow, "~"),
        };
        self.out.push("  ").inked(&[ink], symbol).reset().push(" ")
    }

    /// Writes `name = value`. Names are padded to `width`, which like Terraform's counts bytes.
    pub fn assignment(&mut self, name: &str, width: usize, diff: &Diff, layout: Layout) {
        let padding = width.saturating_sub(name.chars().count());
        self.line(diff.edit, layout).push(name).spaces(padding).push(" = ");
        self.print(diff, layout);
    }

    pub(super) fn arrow(&mut self) {
        self.out.push(" ").inked(&[Ink::Yellow], "->").reset().push(" ");
    }

    pub(super) fn removal_note(&mut self, diff: &Diff, layout: Layout) {
        if diff.edit == Edit::Remove && !layout.bare_removal {
            self.out.push(" ").inked(&[Ink::Gray], "-> null").reset();
        }
    }

    pub(super) fn replacement_note(&mut self, shown: bool) {
        if shown {
            self.out.push(" ").inked(&[Ink::Red], "# forces replacement").reset();
        }
    }

    fn placeholder(&mut self, text: &str, diff: &Diff, layout: Layout) {
        self.out.push(text);
        self.removal_note(diff, layout);
        self.replacement_note(layout.notes_replacement(diff));
    }

    pub(super) fn open(&mut self, bracket: &str, forces_replacement: bool) {
        self.out.push(bracket);
        self.replacement_note(forces_replacement);
        self.out.push("\n");
    }

    pub(super) fn close(&mut self, bracket: &str, diff: &Diff, layout: Layout) {
        self.line(Edit::Keep, layout).push(bracket);
        self.removal_note(diff, layout);
    }

    fn hidden(&mut self, count: usize, noun: &str, layout: Layout) {
        if count > 0 {
            let plural = if count == 1 { "" } else { "s" };
            let note = format_args!("# ({count} unchanged {noun}{plural} hidden)");
            self.line(Edit::Keep, layout).inked(&[Ink::Gray], note).reset().push("\n");
        }
    }

    fn sensitivity_warning(&mut self, diff: &Diff, layout: Layout) {
        let (secret, noun) = match diff.shape {
            Shape::Sensitive(secret) => (secret, "attribute value"),
            Shape::SensitiveBlock(secret) => (secret, "block"),
            _ => return,
        };
        if secret.before == secret.after || matches!(secret.content, Edit::Add | Edit::Remove) {
            return;
        }
        let (first, second) = match secret.before {
            true => ("will no longer be marked as sensitive", ""),
            false => ("will be marked as sensitive and will not", "display in UI output "),
        };
        let indent = layout.depth * 4;
        self.out.spaces(indent).push("  # ").inked(&[Ink::Yellow], "Warning");
        self.out.foreign(format_args!(": this {noun} {first}\n")).spaces(indent);
        self.out.push("  # ").push(second).push("after applying this change.").reset();
        if secret.content == Edit::Keep && matches!(diff.shape, Shape::Sensitive(_)) {
            self.out.push(" The value is unchanged.");
        }
        self.out.push("\n");
    }

    /// Writes an empty collection, or the first line of a full one. Returns the layout of its elements.
    fn open_collection(
        &mut self,
        [opening, empty]: [&str; 2],
        is_empty: bool,
        notes_on_elements: bool,
        diff: &Diff,
        layout: Layout,
    ) -> Option<Layout> {
        let passed_on = notes_on_elements && diff.forces_replacement;
        let own = layout.replacement.unwrap_or(diff.forces_replacement && !passed_on);
        if is_empty {
            self.placeholder(empty, diff, Layout { replacement: Some(own), ..layout });
            return None;
        }
        self.open(opening, own);
        Some(Layout { replacement: passed_on.then_some(true), ..layout.inner() })
    }

    fn sequence(&mut self, diff: &Diff, kind: SequenceKind, items: &[Diff], layout: Layout) {
        let pass_on = kind == SequenceKind::NestedSet;
        let Some(inner) =
            self.open_collection(["[", "[]"], items.is_empty(), pass_on, diff, layout)
        else {
            return;
        };
        let is_changed =
            |index: usize| items.get(index).is_some_and(|item| item.edit != Edit::Keep);
        let mut hidden = 0;
        for (index, item) in items.iter().enumerate() {
            let mut inner = inner.bare();
            if kind == SequenceKind::List && item.edit == Edit::Keep {
                // The neighbours of a change show where in the list it is.
                inner.show_unchanged |= is_changed(index + 1) || index > 0 && is_changed(index - 1);
            }
            if inner.hides(item) {
                hidden += 1;
                continue;
            }
            if kind == SequenceKind::List {
                self.hidden(std::mem::take(&mut hidden), "element", inner);
            }
            self.sensitivity_warning(item, inner);
            self.line(item.edit, inner);
            self.print(item, inner);
            self.out.push(",\n");
        }
        self.hidden(hidden, "element", inner);
        self.close("]", diff, layout);
    }

    fn mapping(&mut self, diff: &Diff, kind: MappingKind, members: &[Member], layout: Layout) {
        let pass_on = kind == MappingKind::NestedMap;
        let Some(inner) =
            self.open_collection(["{", "{}"], members.is_empty(), pass_on, diff, layout)
        else {
            return;
        };
        match kind {
            MappingKind::Object => self.attributes(members, inner.bare()),
            MappingKind::NestedObject => {
                self.attributes(members, Layout { bare_removal: false, ..inner })
            }
            MappingKind::NestedMap => self.entries(members, false, inner.bare()),
            MappingKind::Map => {
                self.entries(
                    members,
                    true,
                    Layout { bare_removal: diff.edit == Edit::Remove, ..inner },
                );
            }
        }
        self.close("}", diff, layout);
    }

    fn entries(&mut self, members: &[Member], aligned: bool, layout: Layout) {
        let keys: Vec<String> = members.iter().map(|(key, _)| quote(key)).collect();
        let width = keys.iter().map(String::len).max().filter(|_| aligned).unwrap_or_default();
        let mut hidden = 0;
        for (key, (_, diff)) in keys.iter().zip(members) {
            if layout.hides(diff) {
                hidden += 1;
                continue;
            }
            self.sensitivity_warning(diff, layout);
            self.assignment(key, width, diff, layout);
            let is_object = matches!(
                diff.shape,
                Shape::Mapping(MappingKind::Object | MappingKind::NestedObject, _)
            );
            self.out.push(if is_object { ",\n" } else { "\n" });
        }
        self.hidden(hidden, "element", layout);
    }

    fn attributes(&mut self, members: &[Member], layout: Layout) {
        let names: Vec<Cow<str>> = members.iter().map(|(name, _)| attribute_name(name)).collect();
        let width = names.iter().map(|name| name.len()).max().unwrap_or_default();
        let mut hidden = 0;
        for (name, (key, diff)) in names.iter().zip(members) {
            let layout = Layout {
                show_unchanged: layout.show_unchanged || IDENTIFYING.contains(key),
                ..layout
            };
            if layout.hides(diff) {
                hidden += 1;
                continue;
            }
            self.sensitivity_warning(diff, layout);
            self.assignment(name, width, diff, layout);
            self.out.push("\n");
        }
        self.hidden(hidden, "attribute", layout);
    }

    fn block(&mut self, diff: &Diff, attributes: &[Member], groups: &[BlockGroup], layout: Layout) {
        if attributes.is_empty() && groups.is_empty() {
            self.out.push("{}");
            return self.replacement_note(layout.notes_replacement(diff));
        }
        self.open("{", layout.notes_replacement(diff));
        let inner = layout.inner();
        self.attributes(attributes, inner);
        let mut hidden = 0;
        for group in groups {
            let inner = Layout { replacement: group.forces_replacement.then_some(true), ..inner };
            let mut needs_gap = !attributes.is_empty();
            for (label, block) in &group.blocks {
                if inner.hides(block) {
                    hidden += 1;
                    continue;
                }
                if std::mem::take(&mut needs_gap) {
                    self.out.push("\n");
                }
                self.sensitivity_warning(block, inner);
                self.line(block.edit, inner).push(&attribute_name(group.name)).push(" ");
                if let Some(label) = label {
                    self.out.quoted(label).push(" ");
                }
                self.print(block, inner);
                self.out.push("\n");
            }
        }
        if hidden > 0 {
            self.out.push("\n");
            self.hidden(hidden, "block", inner);
        }
        self.line(Edit::Keep, layout).push("}");
    }
}
