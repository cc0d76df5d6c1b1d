//! The plugin processes that outlive a run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::{Launcher, Project};
use terrane_provider::{Provider, ProviderSchema, Reply, ResourceKind};
use terrane_value::{Str, Value};

pub struct Plugins<'a> {
    pub launcher: &'a dyn Launcher,
    pub checkers: BTreeMap<ProviderAddr, Arc<Checker>>,
    reusable: RefCell<Vec<(ProviderAddr, Arc<dyn Provider>)>>,
}

/// A process that is never configured. Mocks need no other, and it answers each question once.
pub struct Checker {
    pub process: Arc<dyn Provider>,
    pub schema: Arc<ProviderSchema>,
    answers: Mutex<FxHashMap<(ResourceKind, Str, Value), Reply<()>>>,
}

impl<'a> Plugins<'a> {
    pub async fn start(
        launcher: &'a dyn Launcher,
        project: Project<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let schemas = &project.schemas.0;
        let started = join_all(schemas.keys().map(|addr| launcher.start(addr))).await;
        let mut checkers = BTreeMap::new();
        for ((addr, schema), process) in schemas.iter().zip(started) {
            let process = process.map_err(|error| diags.fail(error))?;
            let checker = Checker { process, schema: schema.clone(), answers: Mutex::default() };
            checkers.insert(addr.clone(), Arc::new(checker));
        }
        Ok(Self { launcher, checkers, reusable: RefCell::default() })
    }

    /// Providers keep caches of what they find in an account or a cluster, so each phase gets a
    /// fresh process. One that takes no configuration has neither, and serves phase after phase.
    pub fn is_reusable(&self, provider: &ProviderAddr) -> bool {
        self.checkers.get(provider).is_some_and(|it| it.schema.config().members().next().is_none())
    }

    /// A process for one phase to configure.
    pub async fn lend(&self, provider: &ProviderAddr) -> Result<Arc<dyn Provider>, Diagnostic> {
        let is_idle =
            |(addr, process): &&(_, Arc<_>)| addr == provider && Arc::strong_count(process) == 1;
        if let Some((_, process)) = self.reusable.borrow().iter().find(is_idle) {
            return Ok(process.clone());
        }
        let process = self.launcher.start(provider).await?;
        if self.is_reusable(provider) {
            self.reusable.borrow_mut().push((provider.clone(), process.clone()));
        }
        Ok(process)
    }

    /// For when processes may have been told to stop, which they do not recover from.
    pub fn retire(&self) {
        self.reusable.take();
    }
}

impl Checker {
    pub async fn validate(&self, kind: ResourceKind, type_name: &str, config: &Value) -> Reply<()> {
        let question = (kind, type_name.into(), config.unmarked_deep());
        if let Some(answer) = self.answers.lock().get(&question) {
            return answer.clone();
        }
        let answer = self.process.validate_resource(kind, type_name, config).await;
        self.answers.lock().insert(question, answer.clone());
        answer
    }
}
