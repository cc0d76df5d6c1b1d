//! The `workspace` commands.

use std::path::PathBuf;

use terrane_addr::Mode;
use terrane_backend::workspace::{DEFAULT, Naming, check_name};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_state::State;

use crate::args::Flag;
use crate::backend::Storage;
use crate::context::{Context, OrReport};
use crate::ui::terminal;
use crate::{backend, environment};

/// The workspace that the operand names.
struct Named<'a> {
    name: &'a str,
    storage: Storage,
    existing: Vec<String>,
}

impl<'a> Named<'a> {
    fn new(context: &Context<'a>, diags: &mut Diagnostics) -> Result<Self, Reported> {
        let name = &context.args.operands[0];
        check_name(name).or_report(diags)?;
        let storage = Storage::current(context, diags)?;
        Ok(Self { name, existing: storage.workspaces.names().or_report(diags)?, storage })
    }

    fn exists(&self) -> bool {
        self.existing.iter().any(|name| name == self.name)
    }

    fn absence(&self) -> Diagnostic {
        let hint = did_you_mean(self.name, &self.existing);
        let detail = format!("\"terrane workspace list\" shows those that do.{hint}");
        Diagnostic::error(format!("Workspace {:?} doesn't exist", self.name), detail)
    }

    /// Creates it first if need be, with `seed` as its state.
    fn switch_to(
        &self,
        context: &Context,
        seed: Option<State>,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        if environment::workspace().is_some_and(|forced| forced != self.name) {
            let detail = "TF_WORKSPACE selects another workspace. Change or unset it.";
            return Err(
                diags.fail(Diagnostic::error("The workspace is set by the environment", detail))
            );
        }
        let is_new = !self.exists();
        if is_new {
            context.begin_operation(diags)?;
            backend::create_workspace(context, &self.storage, self.name, seed, diags)?;
        }
        backend::select_workspace(self.name).or_report(diags)?;
        context.view.say(&match is_new {
            true => format!("Created and switched to workspace {:?}!", self.name),
            false => format!("Switched to workspace {:?}.", self.name),
        });
        Ok(())
    }
}

pub fn list(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let Storage { workspaces, settings, .. } = Storage::current(context, diags)?;
    if workspaces.naming() == Naming::OnlyDefault {
        let detail = format!("This {} backend has only the default workspace.", settings.kind);
        return Err(diags.fail(Diagnostic::error("Workspaces not supported", detail)));
    }
    for name in workspaces.names().or_report(diags)? {
        context.view.say(&format!("{} {name}", if name == context.workspace { '*' } else { ' ' }));
    }
    terminal::print("\n");
    Ok(())
}

pub fn show(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    check_name(&context.workspace).or_report(diags)?;
    context.view.say(&context.workspace);
    Ok(())
}

pub fn create(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let workspace = Named::new(context, diags)?;
    if workspace.exists() {
        let summary = format!("Workspace {:?} already exists", workspace.name);
        return Err(
            diags.fail(Diagnostic::error(summary, "\"terrane workspace select\" switches to it."))
        );
    }
    let read = |path: PathBuf| terrane_backend::read_file(&path, workspace.storage.seal.as_deref());
    let seed = context.args.path(Flag::State).map(read).transpose().or_report(diags)?;
    workspace.switch_to(context, seed.map(|snapshot| snapshot.state), diags)
}

pub fn select(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let workspace = Named::new(context, diags)?;
    if !workspace.exists() && !context.args.is_on(Flag::OrCreate) {
        return Err(diags.fail(workspace.absence()));
    }
    workspace.switch_to(context, None, diags)
}

pub fn delete(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let workspace = Named::new(context, diags)?;
    let name = workspace.name;
    let refusal =
        |detail: &str| Diagnostic::error(format!("Cannot delete workspace {name:?}"), detail);
    if !workspace.exists() {
        return Err(diags.fail(workspace.absence()));
    } else if name == DEFAULT {
        return Err(diags.fail(refusal("The default workspace always exists.")));
    } else if name == context.workspace {
        return Err(diags.fail(refusal("It is the selected workspace. Select another first.")));
    }
    context.begin_operation(diags)?;
    let store = workspace.storage.store(context, name).or_report(diags)?;
    let lock = backend::lock(context, store, "workspace-delete", diags)?;
    let state = lock.read().map(|snapshot| snapshot.state).unwrap_or_default();
    let managed = state.objects().filter(|(addr, ..)| addr.resource.mode == Mode::Managed).count();
    if managed > 0 && !context.args.is_on(Flag::Force) {
        return Err(diags.fail(refusal(&format!(
            "Its state still tracks {managed} object(s). Destroy them first, or add -force to \
             forget them while they go on existing."
        ))));
    }
    lock.delete(diags)?;
    workspace.storage.workspaces.clear_away(name).or_report(diags)?;
    context.view.say(&format!("Deleted workspace {name:?}!"));
    Ok(())
}
