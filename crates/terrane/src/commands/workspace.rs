//! The `workspace` commands. A workspace other than the default one is a folder of the local backend.

use std::fs;
use std::path::PathBuf;

use terrane_addr::Mode;
use terrane_backend::Local;
use terrane_backend::workspace::{DEFAULT, Layout};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::{backend, environment, io_error, terminal};

/// The workspace that the operand names.
struct Named<'a> {
    name: &'a str,
    state: PathBuf,
    folder: PathBuf,
    existing: Vec<String>,
}

impl<'a> Named<'a> {
    fn new(context: &Context<'a>, diags: &mut Diagnostics) -> Result<Self, Reported> {
        let name = &context.args.operands[0];
        let layout = backend::current_settings(context, diags)?.layout();
        let (state, folder) = (layout.state_path(name, diags)?, layout.workspace_dir.join(name));
        Ok(Self { name, state, folder, existing: names(&layout) })
    }

    fn exists(&self) -> bool {
        self.existing.iter().any(|name| name == self.name)
    }

    fn absence(&self) -> Diagnostic {
        let hint = did_you_mean(self.name, &self.existing);
        let detail = format!("\"terrane workspace list\" shows those that do.{hint}");
        Diagnostic::error(format!("Workspace {:?} doesn't exist", self.name), detail)
    }

    fn switch_to(&self, context: &Context) -> Result<(), Diagnostic> {
        if environment::workspace().is_some_and(|forced| forced != self.name) {
            let detail = "TF_WORKSPACE selects another workspace. Change or unset it.";
            return Err(Diagnostic::error("The workspace is set by the environment", detail));
        }
        let is_new = !self.exists();
        if is_new {
            fs::create_dir_all(&self.folder)
                .map_err(|error| io_error("create", &self.folder, error))?;
        }
        backend::write_data_file(&backend::workspace_file(), self.name)?;
        context.view.say(&match is_new {
            true => format!("Created and switched to workspace {:?}!", self.name),
            false => format!("Switched to workspace {:?}.", self.name),
        });
        Ok(())
    }
}

fn names(layout: &Layout) -> Vec<String> {
    let folders = layout.workspace_dir.read_dir().into_iter().flatten().flatten();
    let folders = folders.filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> =
        folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names.insert(0, DEFAULT.to_owned());
    names
}

pub fn list(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    for name in names(&backend::current_settings(context, diags)?.layout()) {
        context.view.say(&format!("{} {name}", if name == context.workspace { '*' } else { ' ' }));
    }
    terminal::print("\n");
    Ok(())
}

pub fn show(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    Layout::default().state_path(&context.workspace, diags)?;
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
    let seed = context
        .args
        .path(Flag::State)
        .map(|path| terrane_backend::read_file(&path, diags))
        .transpose()?;
    workspace.switch_to(context).or_report(diags)?;
    let Some(seed) = seed else { return Ok(()) };
    backend::lock(context, Local::new(workspace.state), "workspace-new", diags)?
        .write(seed.state, diags)
}

pub fn select(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let workspace = Named::new(context, diags)?;
    if !workspace.exists() && !context.args.is_on(Flag::OrCreate) {
        return Err(diags.fail(workspace.absence()));
    }
    workspace.switch_to(context).or_report(diags)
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
    let lock = backend::lock(context, Local::new(&workspace.state), "workspace-delete", diags)?;
    let state = lock.read().map(|snapshot| snapshot.state).unwrap_or_default();
    let managed = state.objects().filter(|(addr, ..)| addr.resource.mode == Mode::Managed).count();
    if managed > 0 && !context.args.is_on(Flag::Force) {
        return Err(diags.fail(refusal(&format!(
            "Its state still tracks {managed} object(s). Destroy them first, or add -force to \
             forget them while they go on existing."
        ))));
    }
    let folder = &workspace.folder;
    fs::remove_dir_all(folder)
        .map_err(|error| io_error("delete", folder, error))
        .or_report(diags)?;
    context.view.say(&format!("Deleted workspace {name:?}!"));
    Ok(())
}
