//! `validate`.

use std::mem::ManuallyDrop;

use terrane_diag::{Diagnostics, Reported};
use terrane_render::json;
use terrane_state::State;

use crate::args::Flag;
use crate::context::Context;
use crate::providers::{Need, Providers};
use crate::setup::Setup;
use crate::terminal;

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
    let config = context.load_config(diags)?;
    let setup = Setup::new(context, providers, config, &State::default(), diags).await?;
    ManuallyDrop::new(setup.engine()).validate(diags).await;
    diags.check()
}
