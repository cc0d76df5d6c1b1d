//! What the server checks around a plan: run tasks, costs and policies.

use terrane_diag::Diagnostic;
use terrane_net::Method;

use super::watch::has_ended;
use super::{Console, Goal, Pace, Question, Run};
use crate::Fault;
use crate::backends::hosted::api::Resource;

const RULE: &str = "\n------------------------------------------------------------------------\n";

/// The events that tell of checks being weaker in this run than their settings say.
const WARNINGS: [&str; 3] =
    ["changed_policy_enforcements", "changed_task_enforcements", "ignored_policy_sets"];

fn needs_no_override(run: &Resource) -> bool {
    run.status() != "policy_override" && !run.status().ends_with("awaiting_decision")
}

impl Run<'_> {
    /// Waits for a check's result. `None` if the run ended without it.
    async fn result(&self, kind: &str, id: &str) -> Result<Option<Resource>, Fault> {
        let (mut pace, mut is_last_look) = (Pace::default(), false);
        loop {
            let check = self.runner.hosted.api.get(&[kind, id]).await?;
            match check.status() {
                "unreachable" => return Ok(None),
                "pending" | "queued" | "running" if is_last_look => return Ok(None),
                "pending" | "queued" | "running" => is_last_look = has_ended(&self.read().await?),
                _ => return Ok(Some(check)),
            }
            pace.wait().await;
        }
    }

    /// Older servers have no events, and nothing depends on them.
    pub(super) async fn show_warnings(&self, console: &dyn Console) {
        let events = self.runner.hosted.api.list(&["runs", &self.id, "run-events"], &[]).await;
        for event in
            events.iter().flatten().filter(|event| WARNINGS.contains(&event.text("action")))
        {
            console.say(&format!("Warning: {}\n", event.text("description")));
        }
    }

    pub(super) async fn follow_cost(&self, console: &dyn Console) -> Result<(), Fault> {
        let run = self.read().await?;
        let Some(id) = run.related("cost-estimate") else { return Ok(()) };
        let Some(cost) = self.result("cost-estimates", id).await? else { return Ok(()) };
        console.say(&format!("{RULE}\nCost Estimation:\n"));
        let change = cost.text("delta-monthly-cost");
        let (sign, change) = change.strip_prefix('-').map_or(('+', change), |amount| ('-', amount));
        console.say(&match cost.status() {
            "finished" => format!(
                "Resources: {} of {} estimated\n           ${}/mo {sign}${change}",
                cost.get("matched-resources-count"),
                cost.get("resources-count"),
                cost.text("proposed-monthly-cost"),
            ),
            status => format!("There is no estimate: {}.", status.replace('_', " ")),
        });
        Ok(())
    }

    pub(super) async fn follow_policies(
        &self,
        goal: Goal,
        console: &dyn Console,
    ) -> Result<(), Diagnostic> {
        let (api, run) = (&self.runner.hosted.api, self.read().await?);
        for id in run.all_related("policy-checks") {
            let Some(check) = self.result("policy-checks", id).await? else { continue };
            let scope =
                if check.text("scope") == "workspace" { "Workspace" } else { "Organization" };
            let output =
                api.fetch(api.request(Method::GET, &["policy-checks", id, "output"])?).await?;
            let output = String::from_utf8_lossy(&output.body);
            console.say(&format!("{RULE}\n{scope} Policy Check:\n\n{}", output.trim_end()));
            let may_override = check.offers("is-overridable") && !check.forbids("can-override");
            match check.status() {
                "passed" | "overridden" => {}
                "soft_failed" if may_override && goal.applies() => {
                    self.overrule(("policy-checks", id), goal == Goal::AutoApply, console).await?;
                }
                status => {
                    let summary = format!("{scope} Policy Check {}.", status.replace('_', " "));
                    return Err(self.failure(summary, ""));
                }
            }
        }
        Ok(())
    }

    async fn overrule(
        &self,
        check: (&str, &str),
        is_approved: bool,
        console: &dyn Console,
    ) -> Result<(), Diagnostic> {
        // A check's result can arrive a moment before the run waits on it.
        self.until(|run| !needs_no_override(run) || run.offers("is-confirmable")).await?;
        if !is_approved {
            return self.decide(Question::Override, check, needs_no_override, console).await;
        }
        console.say("\nOverriding the failed check, because of -auto-approve.");
        match self.runner.hosted.api.act(check.0, check.1, "override").await? {
            false if !needs_no_override(&self.read().await?) => {
                Err(self.failure("The check cannot be overridden", ""))
            }
            _ => Ok(()),
        }
    }

    /// `stage` is the API's name for a point in the run, such as `post_plan`.
    pub(super) async fn follow_tasks(
        &self,
        stage: &str,
        goal: Goal,
        console: &dyn Console,
    ) -> Result<(), Diagnostic> {
        let (api, run) = (&self.runner.hosted.api, self.read().await?);
        for id in run.all_related("task-stages") {
            if api.get(&["task-stages", id]).await?.text("stage") != stage {
                continue;
            }
            let Some(tasks) = self.result("task-stages", id).await? else { continue };
            let title = format!("P{} Tasks", stage[1..].replace('_', "-"));
            console.say(&format!("{RULE}\n{title}:\n"));
            self.show_tasks(&tasks, console).await?;
            match tasks.status() {
                "passed" => {}
                // As with the peers, -auto-approve does not answer this one.
                "awaiting_override" if goal.applies() => {
                    self.overrule(("task-stages", id), false, console).await?
                }
                status => {
                    return Err(self.failure(format!("{title}: {}", status.replace('_', " ")), ""));
                }
            }
        }
        Ok(())
    }

    async fn show_tasks(&self, stage: &Resource, console: &dyn Console) -> Result<(), Fault> {
        let api = &self.runner.hosted.api;
        let item = |name: &str, status: &str, level: &str, notes: &[&str]| {
            let notes =
                notes.iter().filter(|note| !note.is_empty()).map(|note| format!("\n    {note}"));
            console.say(&format!("  {name}: {status} ({level}){}", notes.collect::<String>()));
        };
        for id in stage.all_related("task-results") {
            let task = api.get(&["task-results", id]).await?;
            let level = task.text("workspace-task-enforcement-level");
            item(
                task.text("task-name"),
                task.status(),
                level,
                &[task.text("message"), task.text("url")],
            );
        }
        for id in stage.all_related("policy-evaluations") {
            for set in api.list(&["policy-evaluations", id, "policy-set-outcomes"], &[]).await? {
                for outcome in set.get("outcomes").as_array().into_iter().flatten() {
                    let text = |name: &str| outcome[name].as_str().unwrap_or_default();
                    let name = format!("{}/{}", set.text("policy-set-name"), text("policy_name"));
                    item(&name, text("status"), text("enforcement_level"), &[text("description")]);
                }
            }
        }
        Ok(())
    }
}
