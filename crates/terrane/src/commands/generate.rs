//! `-generate-config-out`.

use std::fs::{self, File};
use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Generated, Observer, PlanOptions};
use terrane_plan::{Event, Plan};
use terrane_state::Snapshot;

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::io_error;
use crate::setup::Setup;

const HEADER: &str =
    "# __generated__ by Terrane\n# Review these blocks, then move them to where they belong.\n";

/// A path that nothing has taken.
pub struct NewFile(PathBuf);

impl NewFile {
    pub fn requested(context: &Context, flag: Flag) -> Result<Option<NewFile>, Diagnostic> {
        let Some(path) = context.args.path(flag) else { return Ok(None) };
        let is_plan = context.args.path(Flag::Out).as_ref() == Some(&path);
        if is_plan || fs::symlink_metadata(&path).is_ok() {
            let detail = format!(
                "{path:?} is taken, and generated configuration goes only into a new file. Choose another name."
            );
            return Err(Diagnostic::error("Target generated file already exists", detail));
        }
        Ok(Some(NewFile(path)))
    }

    /// Returns the text that it wrote. With no blocks, no file is made.
    pub fn write<'b>(
        &self,
        blocks: impl Iterator<Item = &'b String>,
    ) -> Result<Option<String>, Diagnostic> {
        let blocks: String = blocks.map(|block| format!("\n{block}\n")).collect();
        if blocks.is_empty() {
            return Ok(None);
        }
        let text = HEADER.to_owned() + &blocks;
        let written =
            File::create_new(&self.0).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map(|()| Some(text)).map_err(|error| io_error("write", &self.0, error))
    }

    /// What the file is called as a part of the root module, wherever it really is.
    fn name_among(&self, taken: &terrane_config::Snapshot) -> String {
        let name = self.0.file_name().map(|name| name.to_string_lossy().into_owned());
        let loads = |name: &String| {
            name.ends_with(".tf") && !name.starts_with('.') && !name.ends_with("override.tf")
        };
        let name = name.filter(|name| loads(name) && !taken.files.contains_key(name));
        name.unwrap_or_else(|| "(generated).tf".into())
    }
}

/// The plan that follows reads the same objects, and tells of that.
struct Silence;

impl Observer for Silence {
    fn observe(&self, _: Event<'_>) {}
}

/// Writes the missing blocks and adds them to the configuration, so that the plan is of what was written.
pub async fn for_imports(
    context: &Context<'_>,
    setup: &mut Setup<'_>,
    snapshot: &Option<Snapshot>,
    options: &PlanOptions,
    file: &NewFile,
    diags: &mut Diagnostics,
) -> Result<Vec<Generated>, Reported> {
    let state = snapshot.as_ref().map(|snapshot| snapshot.state.clone()).unwrap_or_default();
    let mut found = Diagnostics::default();
    let engine = ManuallyDrop::new(setup.engine_observed_by(&Silence));
    let generated = context.supervise(engine.generate_config(state, options, &mut found)).await;
    diags.extend(found.into_iter().filter(Diagnostic::is_error));
    let generated = generated.ok_or(Reported)??;
    let Some(text) = file.write(generated.iter().map(|it| &it.block)).or_report(diags)? else {
        return Ok(generated);
    };
    let detail = format!(
        "{} has a block for each object to import. Sensitive arguments are null there: set them before you apply.",
        file.0.display()
    );
    diags.push(Diagnostic::warning("Review the generated configuration", detail));
    let mut files = setup.config.snapshot();
    files.files.insert(file.name_among(&files), text.into());
    *setup.config = context.reload(&files, diags)?;
    Ok(generated)
}

pub fn annotate(plan: &mut Plan, generated: Vec<Generated>) {
    for Generated { addr, block } in generated {
        if let Some(position) = plan.position_of(&addr) {
            plan.changes[position].generated_config = Some(block);
        }
    }
}
