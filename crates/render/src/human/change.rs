//! One object in a plan: what happens to it, why, and its difference.

use std::sync::Arc;

use terrane_addr::{InstanceKey, Mode, Resource};
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_plan::{Action, Change, Importing, Reason};
use terrane_provider::ResourceSchema;
use terrane_syntax::Dialect;
use terrane_value::Value;

use super::echo::Echoes;
use crate::diff::{Diff, Edit, Layout, Pair, Paths, Printer, compare_block};
use crate::progress::ObjectName;
use crate::stored::schema_of;
use crate::text::{Ink, Text};
use crate::{Detail, Style};

const ALARM: &[Ink] = &[Ink::Bold, Ink::Red];

pub(crate) enum Cause<'a> {
    Plan,
    /// Found by refreshing. With paths, only changes at those count.
    Drift(Option<Paths<'a>>),
}

pub(super) fn write(
    out: &mut Text,
    change: &Change,
    cause: Cause,
    schemas: &Schemas,
    echoes: &Echoes,
    style: Style,
) -> Result<(), Diagnostic> {
    let sides = Sides::of(change, schemas, echoes, style)?;
    let Some(diff) = sides.compare(&cause) else { return Ok(()) };
    let has_body = style.detail != Detail::Headings;
    if has_body {
        out.push("\n");
    }
    headline(out, change, matches!(cause, Cause::Drift(_)), style.dialect);
    notes(out, change);
    if has_body {
        sides.write(out, &diff, &cause);
    }
    Ok(())
}

/// The two versions of a changing object, as they may be shown.
pub(crate) struct Sides<'a> {
    change: &'a Change,
    schema: Arc<ResourceSchema>,
    values: [Value; 2],
    style: Style,
}

impl<'a> Sides<'a> {
    pub fn of(
        change: &'a Change,
        schemas: &Schemas,
        echoes: &Echoes,
        style: Style,
    ) -> Result<Self, Diagnostic> {
        let schema = schema_of(schemas, &change.provider.provider, &change.addr.resource)?;
        let stays = change.action == Action::Forget && style.dialect == Dialect::Terraform;
        let after = if stays { &change.before } else { &change.after };
        let values = echoes.hide_in_object(&change.addr.resource, [&change.before, after]);
        Ok(Self { change, schema, values, style })
    }

    /// `None` for drift that touches nothing that counts.
    pub fn compare<'s>(&'s self, cause: &Cause<'s>) -> Option<Diff<'s>> {
        let relevant = match cause {
            Cause::Plan => None,
            Cause::Drift(relevant) => relevant.clone(),
        };
        let is_filtered = relevant.is_some();
        let pair = Pair::new(&self.values[0], &self.values[1], self.style.dialect)
            .replaced_for(Paths::new(&self.change.replace_paths))
            .revealed(self.style.show_sensitive);
        let diff = compare_block(pair.limited_to(relevant), &self.schema.block);
        (!is_filtered || diff.edit != Edit::Keep).then_some(diff)
    }

    pub fn write(&self, out: &mut Text, diff: &Diff, cause: &Cause) {
        let (change, dialect) = (self.change, self.style.dialect);
        symbol(out.reset(), change.action, dialect);
        if change.action != Action::NoOp {
            out.reset();
        }
        block_header(out.push(" "), &change.addr.resource);
        let as_listing = change.action == Action::Forget && dialect == Dialect::OpenTofu;
        // Drift that does not count only looks unchanged.
        let shows_all =
            self.style.detail == Detail::Everything && !matches!(cause, Cause::Drift(Some(_)));
        let layout = Layout::showing_unchanged(shows_all || change.importing.is_some());
        Printer { out, dialect, margin: !as_listing }
            .print(diff, if as_listing { layout.bare() } else { layout });
        out.push("\n");
    }
}

pub(super) fn block_header(out: &mut Text, resource: &Resource) {
    out.push(if resource.mode == Mode::Managed { "resource " } else { "data " });
    out.quoted(&resource.type_name).push(" ").quoted(&resource.name).push(" ");
}

pub(super) fn symbol(out: &mut Text, action: Action, dialect: Dialect) -> &mut Text {
    match action {
        Action::NoOp => out.spaces(3),
        Action::Create => out.spaces(2).inked(&[Ink::Green], "+"),
        Action::Update => out.spaces(2).inked(&[Ink::Yellow], "~"),
        Action::Delete => out.spaces(2).inked(&[Ink::Red], "-"),
        Action::Read => out.spaces(1).inked(&[Ink::Cyan], "<="),
        Action::DeleteThenCreate => out.inked(&[Ink::Red], "-").push("/").inked(&[Ink::Green], "+"),
        Action::CreateThenDelete => out.inked(&[Ink::Green], "+").push("/").inked(&[Ink::Red], "-"),
        Action::Forget => {
            out.spaces(if dialect == Dialect::Terraform { 1 } else { 2 }).inked(&[Ink::Red], ".")
        }
    }
}

fn headline(out: &mut Text, change: &Change, is_drift: bool, dialect: Dialect) {
    let name = ObjectName(&change.addr, change.deposed);
    if let (Action::NoOp, Some(from)) = (change.action, &change.moved_from) {
        out.inked(&[Ink::Bold], format_args!("  # {from}")).push(" has moved to ");
        out.inked(&[Ink::Bold], name).push("\n");
        return;
    }
    let is_terraform = dialect == Dialect::Terraform;
    let margin = if change.action == Action::Forget && is_terraform { " " } else { "  " };
    out.inked(&[Ink::Bold], format_args!("{margin}# {name}"));
    let (lead, alarm, tail) = match (change.action, change.reason) {
        (Action::Update, _) if is_drift => (" has changed", "", ""),
        (Action::Delete, _) if is_drift => (" has been deleted", "", ""),
        (Action::NoOp, _) => (" will be imported", "", ""),
        (Action::Create, _) => (" will be created", "", ""),
        (Action::Read, _) => (" will be read during apply", "", ""),
        (Action::Update, _) => (" will be updated in-place", "", ""),
        (Action::Delete, _) => (" will be ", "destroyed", ""),
        (Action::Forget, _) if is_terraform => (
            " will no longer be managed by Terrane, but ",
            "will not be destroyed",
            "\n # (destroy = false is set in the configuration)",
        ),
        (Action::Forget, _) => {
            (" will be removed from the Terrane state ", "but will not be destroyed", "")
        }
        (_, Some(Reason::ReplaceBecauseTainted)) if is_terraform => {
            (" is tainted, so must be ", "replaced", "")
        }
        (_, Some(Reason::ReplaceBecauseTainted)) => (" is tainted, so it must be ", "replaced", ""),
        (_, Some(Reason::ReplaceByRequest)) => (" will be ", "replaced", ", as requested"),
        (_, Some(Reason::ReplaceByTriggers)) => {
            (" will be ", "replaced", " due to changes in replace_triggered_by")
        }
        _ => (" must be ", "replaced", ""),
    };
    out.push(lead);
    if !alarm.is_empty() {
        out.inked(ALARM, alarm);
    }
    out.push(tail).push("\n");
    if let Some(reason) = reason(change) {
        out.foreign(format_args!("  # ({reason})\n"));
    }
    if change.deposed.is_some() && !is_drift {
        let indent = if change.action == Action::Forget && is_terraform { " " } else { "  " };
        out.push(indent)
            .push("# (left over from a partially-failed replacement of this instance)\n");
    }
}

pub(crate) fn reason(change: &Change) -> Option<String> {
    let addr = &change.addr;
    let reason =
        change.reason.filter(|_| matches!(change.action, Action::Read | Action::Delete))?;
    Some(match reason {
        Reason::ReadBecauseConfigUnknown => "config refers to values not yet known".into(),
        Reason::ReadBecauseDependencyPending => {
            "depends on a resource or a module with changes pending".into()
        }
        Reason::ReadBecauseCheckNested => "config will be reloaded to verify a check block".into(),
        Reason::DeleteBecauseNoResourceConfig => {
            format!("because {} is not in configuration", addr.resource)
        }
        Reason::DeleteBecauseNoModule => format!("because {} is not in configuration", addr.module),
        Reason::DeleteBecauseNoMoveTarget => {
            format!(
                "because {} was moved to {addr}, which is not in configuration",
                change.moved_from.as_ref()?
            )
        }
        Reason::DeleteBecauseWrongRepetition => match addr.key {
            InstanceKey::None => "because resource uses count or for_each".into(),
            InstanceKey::Int(_) => "because resource does not use count".into(),
            InstanceKey::String(_) => "because resource does not use for_each".into(),
        },
        Reason::DeleteBecauseCountIndex => {
            format!("because index {} is out of range for count", addr.key)
        }
        Reason::DeleteBecauseEachKey => format!("because key {} is not in for_each map", addr.key),
        Reason::DeleteBecauseEnabledFalse => "because enabled is false".into(),
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceBecauseCannotUpdate
        | Reason::ReplaceByRequest
        | Reason::ReplaceByTriggers => return None,
    })
}

/// What happens to the object before its action: a move or an import.
fn notes(out: &mut Text, change: &Change) {
    if change.action == Action::NoOp {
        if change.generated_config.is_some() {
            out.push("  #").reset().push(" (config will be generated)\n");
        }
        return;
    }
    if let Some(from) = &change.moved_from {
        out.push("  # ").reset().foreign(format_args!("(moved from {from})\n"));
    }
    match &change.importing {
        Some(Importing::Id(id)) => {
            out.push("  # ").reset().push("(imported from ").quoted(id).push(")\n")
        }
        Some(Importing::Identity(_)) => out.push("  # ").reset().push("(will be imported first)\n"),
        None => return,
    };
    if change.action.is_replace() {
        out.push("  # ")
            .reset()
            .inked(&[Ink::Yellow], "Warning: this will destroy the imported resource");
        out.push("\n");
    }
}
