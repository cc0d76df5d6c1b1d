//! One module for each command, or family of commands.

pub mod apply;
mod cache;
mod console;
mod converge;
mod explain;
pub mod fmt;
mod functions;
mod generate;
mod graph;
mod import;
mod init;
mod login;
mod modules;
mod moves;
mod output;
pub mod plan;
mod providers;
mod query;
mod show;
mod state;
mod test;
mod validate;
mod version;
mod workspace;

use terrane_diag::{Diagnostics, Reported};

use crate::SUCCESS;
use crate::args::Command;
use crate::context::Context;

/// Returns the exit status. What is left in `diags` is for the caller to show.
pub async fn run(context: &mut Context<'_>, diags: &mut Diagnostics) -> Result<u8, Reported> {
    if let Some(status) = crate::hosted::divert(context, diags).await? {
        return Ok(status);
    }
    match context.args.command {
        Command::Fmt => return Ok(fmt::run(context.args, context.sources, diags)),
        Command::Plan => return plan::run(context, diags).await,
        Command::Apply | Command::Destroy | Command::Refresh => apply::run(context, diags).await,
        Command::CachePrune => cache::prune(diags),
        Command::Console => console::run(context, diags).await,
        Command::Explain => explain::run(context, diags).await,
        Command::ForceUnlock => state::force_unlock(context, diags),
        Command::Get => init::get(context, diags).await,
        Command::Graph => graph::run(context, diags).await,
        Command::Import => import::run(context, diags).await,
        Command::Init => init::run(context, diags).await,
        Command::Login => login::login(context, diags).await,
        Command::Logout => login::logout(context, diags).await,
        Command::MetadataFunctions => functions::run(context, diags),
        Command::Modules => modules::run(context, diags),
        Command::Output => output::run(context, diags),
        Command::Providers => providers::list(context, diags),
        Command::ProvidersLock => init::packages::lock(context, diags).await,
        Command::ProvidersMirror => init::packages::mirror(context, diags).await,
        Command::ProvidersSchema => providers::schema(context, diags).await,
        Command::Query => query::run(context, diags).await,
        Command::Show => show::run(context, diags).await,
        Command::StateIdentities => state::identities(context, diags),
        Command::StateList => state::list(context, diags),
        Command::StateMove => state::relocate(context, diags),
        Command::StatePull => state::pull(context, diags),
        Command::StatePush => state::push(context, diags),
        Command::StateRemove => state::remove(context, diags),
        Command::StateReplaceProvider => state::replace_provider(context, diags),
        Command::StateShow => state::show(context, diags).await,
        Command::Taint => state::set_tainted(context, true, diags),
        Command::Test => test::run(context, diags).await,
        Command::Untaint => state::set_tainted(context, false, diags),
        Command::Validate => validate::run(context, diags).await,
        Command::Version => version::run(context, diags),
        Command::WorkspaceDelete => workspace::delete(context, diags),
        Command::WorkspaceList => workspace::list(context, diags),
        Command::WorkspaceNew => workspace::create(context, diags),
        Command::WorkspaceSelect => workspace::select(context, diags),
        Command::WorkspaceShow => workspace::show(context, diags),
    }
    .map(|()| SUCCESS)
}
