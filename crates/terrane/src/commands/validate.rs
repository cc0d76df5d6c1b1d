//! `validate`.

use std::mem::ManuallyDrop;

use terrane_config::Purpose;
use terrane_diag::{Diagnostics, Reported};
use terrane_engine::{Engine, Project};
use terrane_render::json;

use crate::args::Flag;
use crate::context::Context;
use crate::environment;
use crate::providers::{Need, Providers};
use crate::setup::Setup;
use crate::ui::terminal;

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let verdict = validate(context, diags).await;
    if context.args.is_on(Flag::Json) {
        terminal::print(json::validation(&std::mem::take(diags), context.sources));
    } else if verdict.is_ok() {
        let caveat = if diags.is_empty() {
            ""
        } else {
            ", but there were some validation warnings as shown above"
        };
        context.view.report(diags);
        context.view.say(&format!("Success! The configuration is valid{caveat}.\n"));
    }
    verdict
}

async fn validate(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let providers = Providers::start(context, Need::OnePhase, diags)?;
    let modules = environment::modules();
    let config = context.load_config_with(&modules, Purpose::Validate, diags)?;
    let suite = context.load_suite(&config, &modules, Purpose::Validate, diags)?;
    diags.extend(suite.faults(&config));
    diags.extend(crate::backend::validate(config.root()));
    let required = suite.requirements(&config);
    let setup = Setup::requiring(context, providers, config, required, diags).await?;
    for config in [&*setup.config].into_iter().chain(suite.configs()) {
        let engine = Engine::new(Project { config, ..setup.project() }, setup.host(&context.view));
        ManuallyDrop::new(engine).validate(diags).await;
    }
    diags.check()
}
