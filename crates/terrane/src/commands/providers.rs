//! `providers` and `providers schema`.

use terrane_addr::ProviderAddr;
use terrane_config::suite::TestFile;
use terrane_config::{Config, ModuleId, Purpose};
use terrane_diag::{Diagnostics, Reported};
use terrane_render::human::{self, Branch};
use terrane_render::json;
use terrane_sdk::reference_of;

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::ui::terminal;
use crate::{backend, environment, providers};

pub fn list(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let config = context.load_nonempty_config(diags)?;
    let in_state = backend::read_for(context, &config, diags)?.providers();
    let modules = environment::modules();
    let suite = context.load_suite(&config, &modules, Purpose::Validate, diags)?;
    let tree = human::tree(&branches(&config, ModuleId::ROOT, &suite.files));
    terminal::print_line(format!("\nProviders required by configuration:\n{tree}"));
    if !in_state.is_empty() {
        terminal::print_line("Providers required by state:\n");
    }
    in_state.iter().for_each(|addr| terminal::print_line(format!("    provider[{addr}]\n")));
    Ok(())
}

fn branches(config: &Config, module: ModuleId, tests: &[TestFile]) -> Vec<Branch> {
    let own = config[module].module.requirements().into_iter().map(|(addr, versions)| Branch {
        label: format!("provider[{addr}] {versions}").trim_end().to_owned(),
        children: Vec::new(),
    });
    let called = config[module].children.iter().map(|(name, &child)| Branch {
        label: format!("module.{name}"),
        children: branches(config, child, &[]),
    });
    own.chain(tests.iter().map(|file| test_branch(file, config))).chain(called).collect()
}

/// Only runs with a module of their own need anything more.
fn test_branch(file: &TestFile, main: &Config) -> Branch {
    let own = file.own_requirements(main).into_iter();
    let own = own.map(|addr| Branch { label: format!("provider[{addr}]"), children: Vec::new() });
    let runs = file.runs.iter().filter_map(|run| {
        let children = branches(run.module.as_ref()?.config.as_ref()?, ModuleId::ROOT, &[]);
        Some(Branch { label: format!("run.{}", run.name), children })
    });
    Branch { label: file.path.names().join("."), children: own.chain(runs).collect() }
}

pub async fn schema(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let is_for_people = context.args.is_on(Flag::Markdown);
    if !is_for_people {
        context.args.require_json().or_report(diags)?;
    }
    let config = context.load_config(diags)?;
    let state = backend::read_for(context, &config, diags)?;
    let required = providers::with_state(config.requirements(), &state);
    let uses_builtin = required.contains_key(&ProviderAddr::builtin());
    let mut schemas = super::show::schemas(context, required, diags).await?;
    match schemas.0.get_mut(&ProviderAddr::builtin()) {
        Some(builtin) if uses_builtin => *builtin = super::functions::with_builtin_functions(),
        _ => drop(schemas.0.remove(&ProviderAddr::builtin())),
    }
    terminal::print(if is_for_people {
        let pages = schemas.0.iter().map(|(addr, it)| reference_of(&addr.short(), it));
        pages.collect::<Vec<_>>().join("\n")
    } else {
        json::provider_schemas(&schemas, context.dialect())
    });
    Ok(())
}
