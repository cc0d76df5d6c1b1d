//! `query`. It reads the state without locking it, and never writes it.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::Query;
use terrane_plan::{Listing, QueryEvent};
use terrane_render::human;

use super::generate::NewFile;
use crate::args::Flag;
use crate::backend;
use crate::context::{Context, OrReport};
use crate::providers::{Need, Providers};
use crate::setup::{Setup, ask_for_variables};
use crate::ui::terminal;

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let new_file = NewFile::requested(context, Flag::GenerateConfigOut).or_report(diags)?;
    context.begin_operation(diags)?;
    let providers = Providers::start(context, Need::OnePhase, diags)?;
    let config = context.load_config(diags)?;
    if config.root().lists.is_empty() {
        let detail = "Write a list block in a file of this folder whose name ends in .tfquery.hcl.";
        return Err(diags.fail(Diagnostic::error("No resources to query", detail)));
    }
    let state = backend::read(context, diags)?.map(|snapshot| snapshot.state).unwrap_or_default();
    let setup = Setup::new(context, providers, config, &state, diags).await?;
    let inputs = ask_for_variables(context, setup.config.root(), diags).await?;

    let listings = RefCell::new(Vec::new());
    let observe = |event: QueryEvent| {
        context.view.query(event);
        if let QueryEvent::Finished(listing) = event {
            listings.borrow_mut().push(listing.clone());
        }
    };
    let query = Query { inputs, generate: new_file.is_some(), observe: &observe };
    let engine = ManuallyDrop::new(setup.engine());
    let outcome = context.supervise(engine.query(state, &query, diags)).await;
    let mut listings = listings.take();
    listings.sort_by(|a, b| a.addr.cmp(&b.addr));
    if !context.view.is_json() {
        show(&listings, diags);
    }
    outcome.ok_or(Reported)??;
    diags.check()?;
    let generated = listings.iter().flat_map(|it| &it.found).flat_map(|it| &it.generated);
    let blocks = generated.flat_map(|it| [&it.resource, &it.import]);
    new_file.map(|file| file.write(blocks)).transpose().map(drop).or_report(diags)
}

fn show(listings: &[Listing], diags: &mut Diagnostics) {
    listings.iter().for_each(|listing| terminal::print(human::listing(listing)));
    let empty: Vec<_> =
        listings.iter().filter(|it| it.found.is_empty()).map(|it| it.addr.to_string()).collect();
    if !empty.is_empty() {
        let summary = format!("list block(s) [{}] returned 0 results.", empty.join(", "));
        diags.push(Diagnostic::warning(summary, ""));
    }
}
