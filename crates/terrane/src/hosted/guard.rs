//! Holds the server's plans against the guards, of which the server knows nothing.

use serde::Deserialize;
use terrane_addr::{DeposedKey, Mode, ResourceInstance};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::PlanOptions;
use terrane_plan::{Loss, PlanMode, Stakes};
use terrane_remote::hosted::run::Run;

use crate::backend;
use crate::context::Context;
use crate::project_file::guard;

#[derive(Deserialize)]
struct PlanJson {
    /// Tells a plan without changes from some other document.
    #[serde(rename = "plan_format_version", alias = "format_version")]
    _version: String,
    resource_changes: Option<Vec<ChangeJson>>,
    resource_drift: Option<Vec<ChangeJson>>,
}

#[derive(Deserialize)]
struct ChangeJson {
    address: ResourceInstance,
    previous_address: Option<ResourceInstance>,
    deposed: Option<DeposedKey>,
    change: Actions,
}

#[derive(Deserialize)]
struct Actions {
    actions: Vec<String>,
}

impl ChangeJson {
    fn loss(&self) -> Option<Loss> {
        let has = |name: &str| self.change.actions.iter().any(|action| action == name);
        let (addr, deposed) = (self.address.clone(), self.deposed);
        (has("delete") && addr.resource.mode == Mode::Managed).then(|| Loss {
            addr,
            deposed,
            is_replaced: has("create"),
        })
    }
}

async fn stakes(run: &Run<'_>) -> Result<Stakes, String> {
    let json = run.plan_json(false).await.map_err(|fault| fault.to_string())?;
    // The parser's own message could quote a value.
    let plan: PlanJson = serde_json::from_slice(&json).map_err(|_| "its JSON is not a plan")?;
    let changes = plan.resource_changes.unwrap_or_default();
    let losses = changes.iter().filter_map(ChangeJson::loss).collect();
    let all = changes.into_iter().chain(plan.resource_drift.unwrap_or_default());
    let moves = all.filter_map(|it| Some((it.address, it.previous_address?))).collect();
    Ok(Stakes { losses, moves, spent: 0 })
}

/// Shows why a plan is refused. One that cannot be read is refused too.
pub(super) async fn passes(context: &Context<'_>, run: &Run<'_>) -> bool {
    let mut diags = Diagnostics::default();
    if context.project_file(&mut diags).is_ok_and(|settings| settings.guard.is_empty()) {
        return true;
    }
    let allowed = guard::allowances(context, &mut diags);
    let verdict = match stakes(run).await {
        Ok(stakes) => guard::check(context, || stakes, &allowed, &mut diags),
        Err(reason) => {
            let detail =
                format!("The server's plan cannot be read: {}.", reason.trim_end_matches('.'));
            Err(diags.fail(Diagnostic::error("The guards cannot be checked", detail)))
        }
    };
    context.view.report(&mut diags);
    verdict.is_ok()
}

/// The server's destroy plans hide the moves that they start with, so the stored names are judged.
pub(super) fn check_destruction(
    context: &Context,
    options: &PlanOptions,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if options.mode != PlanMode::Destroy || context.project_file(diags)?.guard.protect.is_empty() {
        return Ok(());
    }
    let state = backend::read_as_stored(context, diags)?.map(|it| it.state).unwrap_or_default();
    let doomed = state
        .objects()
        .filter(|(addr, ..)| addr.resource.mode == Mode::Managed && options.selection.names(addr));
    let losses = doomed.map(|(addr, deposed, ..)| Loss { addr, deposed, is_replaced: false });
    let stakes = || Stakes { losses: losses.collect(), ..Stakes::default() };
    guard::check(context, stakes, &options.allow_destroy, diags)
}
