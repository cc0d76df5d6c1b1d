//! Finds and changes the parts of a value that its schema flags as sensitive or write-only.

use terrane_value::{Marks, Path, Step, Value};

use crate::{Attribute, Block, Member};

#[derive(Clone, Copy)]
enum Flag {
    Sensitive,
    WriteOnly,
}

impl Flag {
    fn is_on(self, attribute: &Attribute) -> bool {
        match self {
            Self::Sensitive => attribute.sensitive,
            Self::WriteOnly => attribute.write_only,
        }
    }

    fn is_within(self, block: &Block) -> bool {
        match self {
            Self::Sensitive => block.has_sensitive(),
            Self::WriteOnly => block.has_write_only(),
        }
    }
}

impl Block {
    /// The paths of the sensitive attributes of an object, null ones included.
    pub fn sensitive_paths(&self, object: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        self.visit_flagged(Flag::Sensitive, object, &mut Vec::new(), &mut |steps, _| {
            paths.push(Path(steps.to_vec()))
        });
        paths
    }

    pub fn mark_sensitive(&self, object: &Value) -> Value {
        self.map_flagged(Flag::Sensitive, object, &|_, value| {
            value.clone().with_marks(Marks::SENSITIVE)
        })
    }

    /// The paths of the write-only attributes of an object that are not null.
    pub fn write_only_paths(&self, object: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        self.visit_flagged(Flag::WriteOnly, object, &mut Vec::new(), &mut |steps, value| {
            if !value.is_null() {
                paths.push(Path(steps.to_vec()));
            }
        });
        paths
    }

    /// The object with its write-only attributes null. They stay sensitive if they were, but are no longer ephemeral.
    pub fn without_write_only(&self, object: &Value) -> Value {
        self.map_flagged(Flag::WriteOnly, object, &|attribute, value| {
            // Beside others in a collection, a value under a dynamic type must keep the type that it has.
            let ty = if attribute.ty.has_dynamic() { value.ty() } else { attribute.ty.clone() };
            Value::null(ty).with_marks(value.marks() - Marks::EPHEMERAL)
        })
    }

    fn visit_flagged(
        &self,
        flag: Flag,
        object: &Value,
        at: &mut Vec<Step>,
        found: &mut dyn FnMut(&[Step], &Value),
    ) {
        if !flag.is_within(self) {
            return;
        }
        for (name, member) in self.members() {
            let Some(value) = object.get(name) else { continue };
            at.push(Step::Attribute(name.clone()));
            match (member, member.inside()) {
                (Member::Attribute(attribute), _) if flag.is_on(attribute) => found(at, value),
                (_, Some((nesting, block))) if nesting.is_single() => {
                    block.visit_flagged(flag, value, at, found)
                }
                (_, Some((_, block))) if flag.is_within(block) => {
                    for (step, element) in value.steps() {
                        at.push(step);
                        block.visit_flagged(flag, element, at, found);
                        at.pop();
                    }
                }
                _ => {}
            }
            at.pop();
        }
    }

    fn map_flagged(
        &self,
        flag: Flag,
        object: &Value,
        change: &dyn Fn(&Attribute, &Value) -> Value,
    ) -> Value {
        if !flag.is_within(self) {
            return object.clone();
        }
        self.map_members(object, |_, member, value| match (member, member.inside()) {
            (Member::Attribute(attribute), _) if flag.is_on(attribute) => change(attribute, value),
            (_, Some((nesting, block))) if flag.is_within(block) => {
                nesting.map_objects(value, |object| block.map_flagged(flag, object, change))
            }
            _ => value.clone(),
        })
    }
}
