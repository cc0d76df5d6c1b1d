//! Carries out a run with a real program, on a local copy of the workspace's state.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Workspace, items, text};
use crate::{Finished, Result, Sandbox};

pub(super) struct Worker {
    sandbox: Sandbox,
    /// The root module's place in the upload.
    folder: PathBuf,
    /// `-json` or `-no-color`.
    form: &'static str,
}

impl Worker {
    pub fn new(
        tool: &Path,
        upload: &[u8],
        workspace: &Workspace,
        is_structured: bool,
    ) -> Result<Self> {
        let (sandbox, folder) =
            (Sandbox::new(tool)?, Path::new(".").join(&workspace.working_directory));
        tar::Archive::new(flate2::read::GzDecoder::new(upload)).unpack(sandbox.folder())?;
        let root = sandbox.folder().join(&folder);
        fs::write(root.join("zz_override.tf"), "terraform {\n  backend \"local\" {}\n}\n")?;
        fs::write(root.join("zz.auto.tfvars.json"), json!(workspace.variables).to_string())?;
        let worker =
            Self { sandbox, folder, form: if is_structured { "-json" } else { "-no-color" } };
        worker.run("init")?;
        if let Some(state) = workspace.states.last() {
            fs::write(root.join("terraform.tfstate"), state)?;
        }
        Ok(worker)
    }

    fn run(&self, arguments: &str) -> Result<Finished> {
        self.sandbox
            .run(&format!("cd {:?} && TF_IN_AUTOMATION=1 $TF {arguments} 2>&1", self.folder))
    }

    /// `options` are the run's attributes.
    pub fn plan(&self, options: &Value) -> Result<Finished> {
        let variables = items(&options["variables"])
            .map(|it| format!("{} = {}\n", text(&it["key"]), text(&it["value"])));
        fs::write(
            self.sandbox.folder().join(&self.folder).join("run.tfvars"),
            variables.collect::<String>(),
        )?;
        let mut flags =
            format!("plan {} -detailed-exitcode -out=run.plan -var-file=run.tfvars", self.form);
        for (name, flag) in
            [("is-destroy", "destroy"), ("refresh", "refresh"), ("refresh-only", "refresh-only")]
        {
            flags.extend(options[name].as_bool().map(|is_on| format!(" -{flag}={is_on}")));
        }
        for (name, flag) in [("target-addrs", "target"), ("replace-addrs", "replace")] {
            flags.extend(
                items(&options[name]).map(|address| format!(" -{flag}='{}'", text(address))),
            );
        }
        self.run(&flags)
    }

    pub fn plan_json(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.run("show -json run.plan")?.stdout)?)
    }

    /// The changes and the schemas, which is what clients draw a plan from.
    pub fn plan_with_schemas(&self) -> Result<Value> {
        let schemas: Value = serde_json::from_str(&self.run("providers schema -json")?.stdout)?;
        let plan = self.plan_json()?;
        Ok(json!({
            "plan_format_version": plan["format_version"],
            "resource_changes": plan["resource_changes"],
            "resource_drift": plan["resource_drift"],
            "output_changes": plan["output_changes"],
            "provider_format_version": schemas["format_version"],
            "provider_schemas": schemas["provider_schemas"],
        }))
    }

    pub fn apply(&self, workspace: &mut Workspace) -> Result<Finished> {
        let finished = self.run(&format!("apply {} run.plan", self.form))?;
        workspace
            .states
            .push(fs::read(self.sandbox.folder().join(&self.folder).join("terraform.tfstate"))?);
        workspace.outputs = workspace.state()["outputs"].take();
        Ok(finished)
    }
}
