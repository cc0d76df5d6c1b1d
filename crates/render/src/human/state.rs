//! A state, as `show` and `state show` print it.

use terrane_addr::ResourceInstance;
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_state::State;
use terrane_value::{Marks, Value};

use super::change::block_header;
use super::echo::Echoes;
use crate::Style;
use crate::diff::{Diff, Layout, Pair, Printer, compare_block, compare_typed};
use crate::stored::{ModuleTree, Stored};
use crate::text::Text;

/// Every object and output. Fails if an object does not fit its provider's schema.
pub fn state(state: &State, schemas: &Schemas, style: Style) -> Result<String, Diagnostic> {
    let objects = Stored::all(state, schemas)?;
    if objects.is_empty() && state.outputs.is_empty() {
        return Ok("The state file is empty. No resources are represented.\n".to_owned());
    }
    let mut out = Text::new(style.color);
    let echoes = Echoes::of_state(state);
    module(&mut out, &ModuleTree::of(objects, |object| &object.addr.module), &echoes, style);
    if !state.outputs.is_empty() {
        out.push("\n\nOutputs:\n\n");
    }
    for (name, output) in &state.outputs {
        let marks = if output.sensitive { Marks::SENSITIVE } else { Marks::empty() };
        let (value, ty) = (echoes.hide(&output.value).with_marks(marks), output.value.ty());
        let diff = compare_typed(unchanged(&value, style), &ty);
        listing(out.foreign(name).push(" = "), &diff, style);
    }
    Ok(out.finish())
}

/// The current object at an address, or `None` if there is none.
pub fn instance(
    state: &State,
    addr: &ResourceInstance,
    schemas: &Schemas,
    style: Style,
) -> Result<Option<String>, Diagnostic> {
    let (Some(resource), Some(current)) =
        (state.resources.get(&addr.abs_resource()), state.object(addr, None))
    else {
        return Ok(None);
    };
    let mut out = Text::new(style.color);
    let stored = Stored::decode(addr.clone(), None, resource, current, schemas)?;
    object(&mut out, &stored, &Echoes::of_state(state), style);
    Ok(Some(out.finish()))
}

fn module(out: &mut Text, tree: &ModuleTree<Stored>, echoes: &Echoes, style: Style) {
    for (index, stored) in tree.items.iter().enumerate() {
        if !out.is_empty() {
            out.push(if index == 0 { "\n\n" } else { "\n" });
        }
        object(out, stored, echoes, style);
    }
    tree.children.values().for_each(|child| module(out, child, echoes, style));
}

fn object(out: &mut Text, stored: &Stored, echoes: &Echoes, style: Style) {
    out.foreign(format_args!("# {}:", stored.addr));
    if let Some(key) = stored.deposed {
        out.foreign(format_args!(" (deposed object {key})"));
    } else if stored.object.tainted {
        out.push(" (tainted)");
    }
    block_header(out.push("\n"), &stored.addr.resource);
    let unrelated = Echoes::default();
    let echoes = if Echoes::may_reach(stored.object) { echoes } else { &unrelated };
    let [value] = echoes.hide_in_object(&stored.addr.resource, [&stored.value]);
    listing(out, &compare_block(unchanged(&value, style), &stored.schema.block), style);
}

fn unchanged(value: &Value, style: Style) -> Pair<'_, Value> {
    Pair::new(value, value, style.dialect).revealed(style.show_sensitive)
}

fn listing(out: &mut Text, diff: &Diff, style: Style) {
    Printer { out, dialect: style.dialect, margin: false }
        .print(diff, Layout::showing_unchanged(true));
    out.push("\n");
}
