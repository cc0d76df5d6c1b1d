//! The cases of the Crusoe provider, each against a fake of its own.
//!
//! They run under terrane with the provider in process. With `CRUSOE_PLUGIN_FOLDER` set to where
//! `terraform-provider-crusoe` is, they run on that plugin, under the program `CRUSOE_PLUGIN_HOST`.

use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use terrane_fake_crusoe::Fake;
use terrane_testkit::{Case, Result, Sandbox, Stage, find_cases};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn trials() -> Result<Vec<Trial>> {
    let cases = find_cases(&in_project("crates/provider-crusoe/tests/cases"))?.into_iter();
    let cases = cases.map(|path| {
        let name = format!("crusoe/{}", path.file_stem().unwrap_or_default().display());
        Trial::test(name, move || Ok(run(&path)?))
    });
    let reference = Trial::test("crusoe/the-reference-is-current", || {
        let written = std::fs::read_to_string(in_project("docs/providers/crusoe-reference.md"))?;
        let is_current = written == terrane_provider_crusoe::provider().reference();
        let remedy = "write it again with: cargo run --bin terraform-provider-crusoe -- -reference";
        Ok(is_current.then_some(()).ok_or(remedy)?)
    });
    Ok(cases.chain([reference]).collect())
}

fn run(case: &Path) -> Result<()> {
    let fake = Fake::start();
    let host = std::env::var("CRUSOE_PLUGIN_HOST").unwrap_or(crate::TERRANE.into());
    let sandbox = Sandbox::new(Path::new(&host))?;
    for name in ["common.tf", "reimport.sh"] {
        sandbox
            .write(name, std::fs::read(in_project("crates/provider-crusoe/tests").join(name))?)?;
    }
    let provider = match std::env::var("CRUSOE_PLUGIN_FOLDER") {
        Ok(folder) => {
            let overrides = format!("dev_overrides {{\n\"crusoecloud/crusoe\" = {folder:?}\n}}");
            sandbox.write("plugin.tfrc", format!("provider_installation {{\n{overrides}\n}}\n"))?;
            ("TF_CLI_CONFIG_FILE", "plugin.tfrc")
        }
        Err(_) => ("TERRANE_NATIVE", "crusoe"),
    };
    let example = in_project("examples/crusoe-gpu-cluster").display().to_string();
    let env = [
        provider,
        ("EXAMPLE", &example),
        ("TF_CLI_ARGS", "-no-color"),
        ("TF_CLI_ARGS_apply", "-auto-approve"),
        ("TF_CLI_ARGS_destroy", "-auto-approve"),
        // If a fault let the default endpoint through, its requests would still end at the fake.
        ("HTTPS_PROXY", &fake.url()),
    ];
    let mut env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec();
    env.extend(fake.environment());
    Stage { sandbox, env, fake: &|order| fake.order(order) }.check(&Case::read(case)?)
}
