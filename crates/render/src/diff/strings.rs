//! Lays out scalars, among them strings that hold several lines or a JSON document.

use super::pair::Pair;
use super::print::{Layout, Printer};
use super::tree::{Document, Scalar};
use super::{Diff, Edit, Shape, align, dynamic};
use crate::text::Ink;

fn document(scalar: Scalar<'_>) -> Option<Document<'_>> {
    if let Scalar::String(text) = scalar { Document::parse(text) } else { None }
}

fn is_multiline(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::String(text) if text.contains('\n'))
}

fn lines(scalar: Scalar<'_>) -> Vec<&str> {
    match scalar {
        Scalar::String(text) if text.contains('\n') => text.trim().split('\n').collect(),
        Scalar::String(text) => vec![text],
        _ => vec!["null"],
    }
}

fn spans_lines(diff: &Diff) -> bool {
    match &diff.shape {
        Shape::Sequence(_, items) => !items.is_empty(),
        Shape::Mapping(_, members) => !members.is_empty(),
        Shape::TypeChange(sides) => sides.iter().any(spans_lines),
        _ => false,
    }
}

impl Printer<'_> {
    pub(super) fn scalar(&mut self, diff: &Diff, before: Scalar, after: Scalar, layout: Layout) {
        match (document(before), document(after)) {
            (None, None) if is_multiline(before) || is_multiline(after) => {
                self.heredoc(diff, before, after, layout);
            }
            (None, None) => self.inline(diff, before, after, layout),
            (old, new) if diff.edit != Edit::Update || old.is_some() && new.is_some() => {
                self.json(diff, old.as_ref(), new.as_ref(), layout);
            }
            _ => {
                let side = |edit, before, after| Diff {
                    edit,
                    forces_replacement: false,
                    shape: Shape::Scalar { before, after },
                };
                self.print(&side(Edit::Remove, before, Scalar::Null), layout.bare());
                self.arrow();
                self.print(&side(Edit::Add, Scalar::Null, after), layout.bare());
            }
        }
    }

    fn inline(&mut self, diff: &Diff, before: Scalar, after: Scalar, layout: Layout) {
        self.literal(if diff.edit == Edit::Add { after } else { before });
        if diff.edit == Edit::Update {
            self.arrow();
            self.literal(after);
        } else if before != Scalar::Null {
            self.removal_note(diff, layout);
        }
        self.replacement_note(layout.notes_replacement(diff));
    }

    fn literal(&mut self, scalar: Scalar) {
        match scalar {
            Scalar::Null => self.out.inked(&[Ink::Gray], "null").reset(),
            Scalar::Bool(flag) => self.out.foreign(flag),
            Scalar::Number(number) => self.out.foreign(number),
            Scalar::Numeral(text) => self.out.push(text),
            Scalar::String(text) => self.out.quoted(text),
        };
    }

    fn heredoc(&mut self, diff: &Diff, before: Scalar, after: Scalar, layout: Layout) {
        self.open("<<-EOT", layout.notes_replacement(diff));
        let mut write = |edit, line| {
            self.line(edit, layout.inner()).foreign_line(line).push("\n");
        };
        let (old, new) = (lines(before), lines(after));
        match diff.edit {
            Edit::Add => new.into_iter().for_each(|line| write(Edit::Keep, line)),
            Edit::Keep | Edit::Remove => old.into_iter().for_each(|line| write(Edit::Keep, line)),
            Edit::Update => {
                for slot in align::in_order(old.iter(), new.iter(), |_, _| false) {
                    match slot {
                        (Some(index), None) => write(Edit::Remove, old[index]),
                        (None, Some(index)) => write(Edit::Add, new[index]),
                        (Some(index), Some(_)) => write(Edit::Keep, old[index]),
                        (None, None) => {}
                    }
                }
            }
        }
        self.close("EOT", diff, layout);
    }

    fn json(
        &mut self,
        diff: &Diff,
        old: Option<&Document>,
        new: Option<&Document>,
        layout: Layout,
    ) {
        let content = dynamic::compare(Pair::of_optional(old, new, self.dialect));
        let only_spacing = content.edit == Edit::Keep && diff.edit == Edit::Update;
        let remark = match (only_spacing, diff.forces_replacement) {
            (false, _) => "",
            (true, false) => " # whitespace changes",
            (true, true) => " # whitespace changes force replacement",
        };
        let forces_replacement = !only_spacing && layout.notes_replacement(diff);
        let mut inner = layout.inner().bare();
        inner.show_unchanged |= only_spacing;
        self.out.push("jsonencode(");
        if !spans_lines(&content) {
            self.print(&content, inner);
            self.out.push(")").push(remark);
            return self.replacement_note(forces_replacement);
        }
        self.out.push(remark).push("\n");
        self.line(
            if diff.edit == Edit::Update && !only_spacing { Edit::Update } else { Edit::Keep },
            inner,
        );
        self.print(&content, inner);
        self.open("", forces_replacement);
        self.close(")", diff, layout);
    }
}
