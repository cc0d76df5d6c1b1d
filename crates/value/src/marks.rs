//! Marks, which follow a value through every operation.

use crate::{Path, Step, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Marks: u8 {
        const SENSITIVE = 1;
        const EPHEMERAL = 2;
    }
}

impl Value {
    /// The marks on this value itself.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on this value and on everything in it.
    pub fn deep_marks(&self) -> Marks {
        self.marks | self.inner_marks()
    }

    fn inner_marks(&self) -> Marks {
        self.contents().map_or(Marks::empty(), |contents| contents.marks)
    }

    pub fn with_marks(&self, marks: Marks) -> Value {
        self.with_only(self.marks | marks)
    }

    /// Without its own marks. What it holds keeps theirs.
    pub fn unmarked(&self) -> Value {
        self.with_only(Marks::empty())
    }

    fn with_only(&self, marks: Marks) -> Value {
        let mut value = self.clone();
        value.marks = marks;
        value
    }

    pub fn unmarked_deep(&self) -> Value {
        self.without_marks_deep(Marks::all())
    }

    /// Without the given marks, at any depth.
    pub fn without_marks_deep(&self, marks: Marks) -> Value {
        let value = self.with_only(self.marks - marks);
        if !self.inner_marks().intersects(marks) {
            return value;
        }
        value.with_children(
            self.children().iter().map(|child| child.without_marks_deep(marks)).collect(),
        )
    }

    /// The path of everything that has any of the marks, parents before their children.
    pub fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        let mut found = Vec::new();
        self.find_marked(marks, &mut Vec::new(), &mut found);
        found
    }

    fn find_marked(&self, marks: Marks, here: &mut Vec<Step>, found: &mut Vec<Path>) {
        if self.marks.intersects(marks) {
            found.push(Path(here.clone()));
        }
        if !self.inner_marks().intersects(marks) {
            return;
        }
        for (step, child) in self.steps() {
            here.push(step);
            child.find_marked(marks, here, found);
            here.pop();
        }
    }

    /// Visits each value without children that has any of the marks, or is within one that has.
    pub fn visit_marked_leaves(&self, marks: Marks, visit: &mut impl FnMut(&Value)) {
        if self.marks.intersects(marks) {
            self.visit_leaves(visit);
        } else if self.inner_marks().intersects(marks) {
            self.children().iter().for_each(|child| child.visit_marked_leaves(marks, visit));
        }
    }

    fn visit_leaves(&self, visit: &mut impl FnMut(&Value)) {
        match self.children() {
            [] => visit(self),
            children => children.iter().for_each(|child| child.visit_leaves(visit)),
        }
    }

    /// Adds the marks at each path. Paths that lead nowhere are ignored.
    pub fn with_marked_paths(&self, paths: &[Path], marks: Marks) -> Value {
        self.mark_at(&mut paths.iter().map(|path| path.0.as_slice()), marks)
    }

    fn mark_at(&self, paths: &mut dyn Iterator<Item = &[Step]>, marks: Marks) -> Value {
        let mut own = Marks::empty();
        let mut below = Vec::new();
        for path in paths {
            match path.split_first() {
                None => own = marks,
                Some((step, rest)) => below.extend(self.position(step).map(|index| (index, rest))),
            }
        }
        if below.is_empty() {
            return self.with_marks(own);
        }
        below.sort_by_key(|(index, _)| *index);
        let mut children = self.children().to_vec();
        for group in below.chunk_by(|a, b| a.0 == b.0) {
            let child = &mut children[group[0].0];
            *child = child.mark_at(&mut group.iter().map(|(_, rest)| *rest), marks);
        }
        self.with_children(children).with_marks(own)
    }
}
