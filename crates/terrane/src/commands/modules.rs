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
    if context.args.is_on(Flag::Json) {
        let modules = Some(entries).filter(|entries| !entries.is_empty());
        let document = Document { format_version: "1.0", modules };
        terminal::print_json(serde_json::to_string(&document).expect("plain data"));
    } else if entries.is_empty() {
        terminal::print_line("No modules found in configuration.");
    } else {
        let tree = human::tree(&listing.branches(ModuleId::ROOT));
        terminal::print_line(format!("\nModules declared by configuration:\n{tree}"));
    }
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
            let source = Modules::without_credentials(source);
            let label = format!("\"{key}\"[{source}] {version} {allowed}").trim_end().to_owned();
            Some(Branch { label, children: self.branches(module) })
        };
        self.config[parent].children.values().filter_map(branch).collect()
    }
}
