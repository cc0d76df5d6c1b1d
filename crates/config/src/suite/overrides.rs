//! Warnings about overrides that would not do what their author means.

use terrane_addr::Target;
use terrane_diag::{Diagnostic, Diagnostics, did_you_mean};
use terrane_expr::evaluate_literal;
use terrane_syntax::Dialect;

use super::{Override, TestFile, TestRun};
use crate::{Config, Repetition};

impl TestFile {
    /// Warns of each override outside the runs that none of them has a use for.
    pub fn idle_overrides(&self, main: &Config) -> Vec<Diagnostic> {
        let mocks = self.providers.values().filter_map(|provider| provider.mock.as_ref());
        // A source is shared by files that test different things.
        let own = mocks.flat_map(|mock| {
            let is_own = |it: &&Override| {
                mock.source.as_ref().is_none_or(|(_, span)| span.file == it.canned.span.file)
            };
            mock.overrides.iter().filter(is_own)
        });
        let configs = || self.runs.iter().map(|run| run.config(main));
        self.overrides.iter().chain(own).filter_map(|it| it.idleness(configs())).collect()
    }

    /// Warns of the overrides of a run that cannot work as they are written, or that hide the file's.
    pub(super) fn check_overrides(&self, run: &TestRun, config: &Config, diags: &mut Diagnostics) {
        diags.extend(run.overrides.iter().filter_map(|it| it.idleness([config].into_iter())));
        diags.extend(
            self.overrides.iter().chain(&run.overrides).filter_map(|it| it.stray_output(config)),
        );
        let is_hidden = |ours: &&Override| run.overrides.iter().any(|it| it.target == ours.target);
        let hidden = self
            .overrides
            .iter()
            .filter(is_hidden)
            .filter(|_| config.dialect() == Dialect::OpenTofu);
        diags.extend(hidden.map(|it| {
            let detail = format!(
                "The run {:?} has its own override of {}, which wins.",
                run.name, it.target
            );
            Diagnostic::warning("Multiple overrides of one address", detail).at(it.target_span)
        }));
    }
}

impl Override {
    /// A warning, if the target is in none of these configurations.
    fn idleness<'c>(&self, mut configs: impl Iterator<Item = &'c Config>) -> Option<Diagnostic> {
        let mut advice = "Check its spelling.";
        let is_used = configs.any(|config| {
            let Some(module) = config.find(&self.target.module().path()) else { return false };
            if config.dialect() == Dialect::Terraform && self.lacks_key(config) {
                advice = "Give the key of each module on the way that has count or for_each.";
                return false;
            }
            let resources = &config[module].module.resources;
            match &self.target {
                Target::Module(_) => true,
                Target::Resource(addr) => resources.contains_key(&addr.resource),
                Target::Instance(addr) => resources.contains_key(&addr.resource),
            }
        });
        let detail =
            format!("Nothing under test is {}, so this has no effect. {advice}", self.target);
        (!is_used)
            .then(|| Diagnostic::warning("Invalid override target", detail).at(self.target_span))
    }

    fn stray_output(&self, config: &Config) -> Option<Diagnostic> {
        let Target::Module(module) = &self.target else { return None };
        let outputs = &config[config.find(&module.path())?].module.outputs;
        let keys = self.canned.values.as_ref()?.as_map()?.into_iter().map(|(key, _)| key);
        let mut names = keys.filter_map(|key| {
            evaluate_literal(&key, &mut Diagnostics::default()).as_str().cloned()
        });
        let name = names.find(|name| !outputs.contains_key(name))?;
        let detail =
            format!("{module} has no output {name:?}.{}", did_you_mean(&name, outputs.keys()));
        Some(Diagnostic::warning("Output not found", detail).at(self.target_span))
    }

    fn lacks_key(&self, config: &Config) -> bool {
        let innermost = match &self.target {
            Target::Module(module) => module.parent(),
            resource => Some(resource.module().clone()),
        };
        std::iter::successors(innermost, |module| module.parent()).any(|module| {
            let call = config.find(&module.path()).and_then(|id| config.call(id));
            let is_repeated = call.is_some_and(|call| {
                matches!(call.repetition, Repetition::Count(_) | Repetition::ForEach(_))
            });
            is_repeated && module.steps().last().is_some_and(|step| step.key.is_none())
        })
    }
}
