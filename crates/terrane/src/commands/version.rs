//! `version`. Other tools read the first line, or `terraform_version`, to choose their flags.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_diag::{Diagnostics, Reported};
use terrane_install::platform;
use terrane_syntax::Dialect;

use crate::VERSION;
use crate::args::Flag;
use crate::context::Context;
use crate::ui::terminal;

#[derive(Serialize)]
struct Document {
    terraform_version: &'static str,
    platform: String,
    provider_selections: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terraform_outdated: Option<bool>,
}

pub fn run(context: &Context, _: &mut Diagnostics) -> Result<(), Reported> {
    let dialect = context.dialect();
    // A damaged lock file is no reason to withhold the version.
    let locked =
        context.lock_file(&mut Diagnostics::default()).into_iter().flat_map(|file| &file.providers);
    let selections = locked.map(|(addr, locked)| (addr.to_string(), locked.version.to_string()));
    if context.args.is_on(Flag::Json) {
        let document = Document {
            terraform_version: dialect.version(),
            platform: platform().to_string(),
            provider_selections: selections.collect(),
            terraform_outdated: (dialect == Dialect::Terraform).then_some(false),
        };
        terminal::print_line(
            serde_json::to_vec_pretty(&document).expect("a version is plain data"),
        );
        return Ok(());
    }
    terminal::print_line(format!("{} v{}\non {}", dialect.name(), dialect.version(), platform()));
    selections
        .for_each(|(addr, version)| terminal::print_line(format!("+ provider {addr} v{version}")));
    terminal::print_line(format!(
        "\nThis is terrane {VERSION}, which is compatible with the version above."
    ));
    Ok(())
}
