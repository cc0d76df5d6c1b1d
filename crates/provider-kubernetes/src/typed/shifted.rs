//! What the server chose for a block follows that block when its list shifts, and not its position.

use terrane_sdk::prelude::*;

use crate::Client;

struct List {
    path: &'static str,
    /// The ways to recognise a block, the surest first.
    keys: &'static [&'static [&'static str]],
    /// The arguments that are left to the server when they are not set.
    open: &'static [&'static str],
    /// Whether a block that takes the place of one that went is the same under a new key.
    may_rename: bool,
}

fn lists() -> [List; 6] {
    let containers = |path| List {
        path,
        keys: &[&["name"]],
        open: &[
            "image_pull_policy",
            "resources",
            "resources.limits",
            "resources.requests",
            "restart_policy",
            "termination_message_policy",
        ],
        may_rename: true,
    };
    [
        containers("spec.template.spec.container"),
        containers("spec.template.spec.init_container"),
        containers("spec.job_template.spec.template.spec.container"),
        containers("spec.job_template.spec.template.spec.init_container"),
        List {
            path: "spec.port",
            keys: &[&["name"], &["port", "protocol"]],
            open: &["node_port", "target_port"],
            may_rename: true,
        },
        List { path: "subject", keys: &[&["kind"]], open: &["api_group"], may_rename: false },
    ]
}

pub fn follow(plan: &mut Plan<Client>) -> Result<()> {
    lists().iter().try_for_each(|list| list.follow(plan))
}

impl List {
    fn follow(&self, plan: &mut Plan<Client>) -> Result<()> {
        let (old, new) = (plan.prior.items(self.path), plan.planned.items(self.path));
        if old.is_empty() || old == new {
            return Ok(());
        }
        let origins = self.origins(old, new);
        for (at, origin) in origins.into_iter().enumerate().filter(|&(at, it)| it != Some(at)) {
            for name in self.open {
                let path = format!("{}.{at}.{name}", self.path);
                if !plan.config.find(&path).is_some_and(is_left_open) {
                    continue;
                }
                match origin.and_then(|it| plan.prior.items(self.path)[it].find(name)) {
                    Some(chosen) => plan.planned = plan.planned.with(&path, chosen.clone())?,
                    None => plan.unknown(&path)?,
                }
            }
        }
        Ok(())
    }

    /// For each new block, the position that it had.
    fn origins(&self, old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
        let mut origins = vec![None; new.len()];
        let mut is_taken = vec![false; old.len()];
        for key in self.keys {
            // An apply could not take back what a plan had guessed.
            let is_known = |it: &Value| key.iter().all(|n| it.get(n).is_some_and(Value::is_known));
            if !new.iter().all(is_known) {
                return origins;
            }
            let agree = |from: usize, to: usize| {
                key.iter().all(|name| old[from].get(name) == new[to].get(name))
            };
            // Blocks that have stayed go first, so that no other one takes their place.
            for has_stayed in [true, false] {
                for (to, origin) in origins.iter_mut().enumerate().filter(|it| it.1.is_none()) {
                    let mut places =
                        if has_stayed { to..old.len().min(to + 1) } else { 0..old.len() };
                    *origin = places.find(|&from| !is_taken[from] && agree(from, to));
                    origin.iter().for_each(|&from| is_taken[from] = true);
                }
            }
        }
        if self.may_rename && old.len() == new.len() {
            for (at, origin) in origins.iter_mut().enumerate().filter(|it| !is_taken[it.0]) {
                origin.get_or_insert(at);
            }
        }
        origins
    }
}

fn is_left_open(written: &Value) -> bool {
    written.is_null()
        || written.text("") == Some("")
        || written.as_seq().is_some_and(|blocks| blocks.is_empty())
}
