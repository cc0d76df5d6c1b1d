//! A run from its queueing to its end.

use std::time::Instant;

use terrane_diag::Diagnostic;

use super::{Console, Goal, Order, Pace, Phase, Question, Run};
use crate::Fault;
use crate::backends::hosted::api::Resource;

fn has_failed(run: &Resource) -> bool {
    matches!(
        run.status(),
        "errored" | "canceled" | "force_canceled" | "discarded" | "policy_soft_failed"
    )
}

pub(super) fn has_ended(run: &Resource) -> bool {
    has_failed(run) || matches!(run.status(), "applied" | "planned_and_finished")
}

fn is_checked(run: &Resource) -> bool {
    matches!(
        run.status(),
        "planned"
            | "planned_and_saved"
            | "cost_estimated"
            | "policy_checked"
            | "post_plan_completed"
    )
}

fn is_confirmed(run: &Resource) -> bool {
    matches!(run.status(), "confirmed" | "applying" | "applied") || run.status().contains("apply")
}

impl Run<'_> {
    pub(super) fn failure(&self, summary: impl Into<String>, detail: &str) -> Diagnostic {
        Diagnostic::error(
            summary,
            format!("{detail} The run is at:\n    {}", self.link()).trim_start(),
        )
    }

    fn refusal(&self, detail: &str) -> Diagnostic {
        self.failure("The server's plan was refused", detail)
    }

    pub(super) async fn until(
        &self,
        is_reached: impl Fn(&Resource) -> bool,
    ) -> Result<Resource, Fault> {
        let mut pace = Pace::default();
        loop {
            let run = self.read().await?;
            if is_reached(&run) || has_ended(&run) {
                return Ok(run);
            }
            pace.wait().await;
        }
    }

    fn unless_failed(&self, run: Resource) -> Result<Resource, Diagnostic> {
        match has_failed(&run) {
            true => {
                Err(self
                    .failure(format!("The run ended as {}", run.status().replace('_', " ")), ""))
            }
            false => Ok(run),
        }
    }

    /// Follows a new run as far as its goal. Returns whether its plan has changes.
    pub async fn watch(&self, order: &Order, console: &dyn Console) -> Result<bool, Diagnostic> {
        self.show_warnings(console).await;
        self.wait_for_turn(order, console).await?;
        self.follow_tasks("pre_plan", order.goal, console).await?;
        let is_finished = self.follow_log(Phase::Plan, console).await?;
        if console.lacks_plan() {
            let json = if is_finished { self.plan_json(false).await.ok() } else { None };
            console.plan(json.as_deref());
        }
        self.follow_tasks("post_plan", order.goal, console).await?;
        self.follow_cost(console).await?;
        self.follow_policies(order.goal, console).await?;

        // Not every server moves a run on from its last check when there is nothing to apply.
        let ends_here =
            |run: &Resource| is_checked(run) && !(order.goal.applies() && run.is("has-changes"));
        let is_planned =
            |run: &Resource| run.offers("is-confirmable") || is_confirmed(run) || ends_here(run);
        let run = self.until(is_planned).await?;
        // An apply that needed no answer may have failed already, and its log says why.
        if is_finished && order.goal.applies() && run.status() == "errored" {
            return self.follow_apply(order.goal, console).await.map(|()| true);
        }
        let run = self.unless_failed(run)?;
        if !console.admits(self).await {
            let is_withdrawn =
                order.goal == Goal::Plan || has_ended(&run) || self.abandon().await?;
            return Err(self.refusal(if is_withdrawn { "" } else { "It could not be discarded." }));
        }
        if !order.goal.applies()
            || run.status() == "planned_and_finished"
            || (ends_here(&run) && !run.offers("is-confirmable"))
        {
            return Ok(run.is("has-changes"));
        }
        if order.goal == Goal::Apply {
            self.decide(Question::Apply, ("runs", &self.id), is_confirmed, console).await?;
        } else if !is_confirmed(&run) {
            self.runner.hosted.api.act("runs", &self.id, "apply").await?;
        }
        self.follow_apply(order.goal, console).await.map(|()| true)
    }

    pub async fn apply_saved(&self, console: &dyn Console) -> Result<(), Diagnostic> {
        let run = self.read().await?;
        if !run.offers("is-confirmable") {
            let status = run.status().replace('_', " ");
            return Err(
                self.failure("Saved plan cannot be applied", &format!("Its run is {status}."))
            );
        }
        if !console.admits(self).await {
            return Err(self.refusal("It still waits on the server."));
        }
        if !self.runner.hosted.api.act("runs", &self.id, "apply").await?
            && !is_confirmed(&self.read().await?)
        {
            return Err(
                self.failure("Saved plan cannot be applied", "The workspace may be locked.")
            );
        }
        self.follow_apply(Goal::Apply, console).await
    }

    async fn follow_apply(&self, goal: Goal, console: &dyn Console) -> Result<(), Diagnostic> {
        console.say("");
        self.follow_tasks("pre_apply", goal, console).await?;
        self.follow_log(Phase::Apply, console).await?;
        self.follow_tasks("post_apply", goal, console).await?;
        self.unless_failed(self.until(|_| false).await?).map(drop)
    }

    async fn wait_for_turn(&self, order: &Order, console: &dyn Console) -> Result<(), Diagnostic> {
        let is_blocked = self.runner.workspace.is("locked") && order.goal.applies();
        console.say(match is_blocked {
            true => "Waiting for the workspace, which is locked...\n",
            false => "Waiting for the plan to start...\n",
        });
        let started = Instant::now();
        let is_late = || order.patience.is_some_and(|patience| started.elapsed() > patience);
        if self.until(|run| run.status() != "pending" || is_late()).await?.status() == "pending" {
            self.abandon().await?;
            return Err(
                self.failure("Lock timeout exceeded", "The run was cancelled before it began.")
            );
        }
        Ok(())
    }

    /// Asks, and acts on `object` if the answer is yes. Someone may also decide in the browser.
    pub(super) async fn decide(
        &self,
        question: Question,
        (kind, id): (&str, &str),
        is_decided: fn(&Resource) -> bool,
        console: &dyn Console,
    ) -> Result<(), Diagnostic> {
        let answer = tokio::select! {
            run = self.until(is_decided) => {
                console.say("\n\nThe run was decided on in the browser or through the API.");
                // Any other failure is in what follows, which is yet to be shown.
                let run = run?;
                return if run.status() == "errored" { Ok(()) } else { self.unless_failed(run).map(drop) };
            }
            answer = console.ask(question) => answer,
        };
        let api = &self.runner.hosted.api;
        match answer {
            Some(true) => {
                let action = if question == Question::Apply { "apply" } else { "override" };
                if !api.act(kind, id, action).await?
                    && !is_decided(&self.unless_failed(self.read().await?)?)
                {
                    return Err(self.failure("The server did not take the answer", ""));
                }
                Ok(())
            }
            Some(false) => {
                api.act("runs", &self.id, "discard").await?;
                let what = if self.read().await?.is("is-destroy") { "Destroy" } else { "Apply" };
                Err(Diagnostic::error(format!("{what} discarded."), ""))
            }
            None => Err(self.failure(
                "The run is waiting for a decision",
                "Nobody can be asked here. Decide in a browser, or run again with -auto-approve.",
            )),
        }
    }

    /// Cancels or discards the run, whichever it allows.
    pub(super) async fn abandon(&self) -> Result<bool, Fault> {
        let api = &self.runner.hosted.api;
        Ok(api.act("runs", &self.id, "cancel").await?
            || api.act("runs", &self.id, "discard").await?)
    }

    /// After an interrupt. A run that is working is stopped only if the user agrees, or was never
    /// going to be asked. One that waits for us would otherwise block the workspace.
    pub async fn interrupt(&self, goal: Goal, console: &dyn Console) -> Diagnostic {
        let stopped = async {
            let run = self.read().await?;
            let stops = match run.offers("is-cancelable") {
                true => {
                    goal == Goal::AutoApply || console.ask(Question::Cancel).await == Some(true)
                }
                false => run.offers("is-discardable") && goal.applies(),
            };
            Ok::<_, Fault>(stops && self.abandon().await?)
        };
        match stopped.await {
            Ok(true) => self.failure("The remote operation was cancelled", ""),
            Ok(false) => {
                self.failure("The remote operation was not cancelled", "It goes on unwatched.")
            }
            Err(fault) => fault.into(),
        }
    }
}
