//! `modules`.

use serde::Serialize;
use terrane_config::{Config, ModuleId};
use terrane_diag::{Diagnostics, Reported};
use terrane_install::Modules;
use terrane_render::human::{self, Branch};

use crate::args::Flag;
use crate::context::Context;
use crate::environment;
use crate::ui::terminal;

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    modules: Option<Vec<Entry<'a>>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    /// The call's own name, without those of its callers.
    key: &'a str,
    source: &'a str,
    version: String,
}

struct Listing {
    config: Config,
    installed: Modules,
}

pub fn run(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let config = context.load_config(diags)?;
    let listing = Listing { config, installed: Modules::read(&environment::data_dir()) };
    let entries = Vec::from_iter(listing.config.iter().filter_map(|(id, _)| listing.entry(id)));
    terminal::print_line(if context.args.is_on(Flag::Json) {
        let modules = Some(entries).filter(|entries| !entries.is_empty());
        serde_json::to_string(&Document { format_version: "1.0", modules }).expect("plain data")
    } else if entries.is_empty() {
        "No modules found in configuration.".to_owned()
    } else {
        let tree = human::tree(&listing.branches(ModuleId::ROOT));
        format!("\nModules declared by configuration:\n{tree}")
    });
    Ok(())
}

impl Listing {
    fn entry(&self, module: ModuleId) -> Option<Entry<'_>> {
        let call = self.config.call(module)?;
        let (source, version) =
            self.installed.record(&self.config[module].path).unwrap_or((&call.source, None));
        Some(Entry { key: &call.name, source, version: version.unwrap_or_default() })
    }

    fn branches(&self, parent: ModuleId) -> Vec<Branch> {
        let branch = |&module: &ModuleId| {
            let Entry { key, source, version } = self.entry(module)?;
            let allowed = self.config.call(module)?.version_text.as_ref();
            let allowed = allowed.map(|text| format!("({text})")).unwrap_or_default();
            let label = format!("\"{key}\"[{source}] {version} {allowed}").trim_end().to_owned();
            Some(Branch { label, children: self.branches(module) })
        };
        self.config[parent].children.values().filter_map(branch).collect()
    }
}
