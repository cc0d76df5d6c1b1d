//! Reading other states for `terraform_remote_state`.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use terrane_backend::Store;
use terrane_backend::workspace::DEFAULT;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_encryption::Seals;
use terrane_provider::remote_state::{RemoteStates, Source, argument};
use terrane_provider::{Problem, Reply};
use terrane_remote::Surroundings;
use terrane_value::{Str, Value};

use super::Storage;
use super::settings::Written;
use crate::STACK_SIZE;
use crate::context::{Context, OrReport};

#[derive(Clone)]
pub struct OtherStates {
    surroundings: Surroundings,
    pub seals: Arc<Seals>,
}

impl OtherStates {
    pub fn new(context: &Context) -> Self {
        Self { surroundings: super::storage::surroundings(context), seals: Arc::default() }
    }

    fn written(&self, source: &Source) -> Result<Written, Problem> {
        let at = |name| move |error| problem(error).at(argument(name));
        let mut written =
            Written::blank(&source.backend, self.surroundings.dialect).map_err(at("backend"))?;
        for (name, value) in source.config.as_fields().iter().flat_map(|fields| fields.iter()) {
            written.set(name, value).map_err(at("config"))?;
        }
        Ok(written)
    }

    fn read(
        &self,
        written: &Written,
        workspace: Option<&str>,
        reader: &str,
        diags: &mut Diagnostics,
    ) -> Result<BTreeMap<Str, Value>, Reported> {
        let workspaces = Storage::connect(written, &self.surroundings, diags)?.workspaces;
        let naming = workspaces.naming();
        let workspace = workspace.filter(|name| *name != DEFAULT).or(naming.sole());
        let backend = workspaces.backend(workspace.unwrap_or(DEFAULT)).or_report(diags)?;
        let mut store = Store::of(backend, self.surroundings.dialect);
        store.seal = self.seals.remote_state(reader);
        let Some(snapshot) = store.read(diags)? else {
            let detail = format!("There is no state at {}.", store.backend().location());
            let report = match store.backend().starts_empty() {
                true => Diagnostic::warning,
                false => Diagnostic::error,
            };
            diags.push(report("Unable to find remote state", detail));
            return diags.check().map(|()| BTreeMap::new());
        };
        Ok(snapshot.state.outputs.into_iter().map(|(name, output)| (name, output.value)).collect())
    }
}

fn problem(Diagnostic { severity, summary, detail, .. }: Diagnostic) -> Problem {
    Problem { severity, ..Problem::error(summary, detail) }
}

#[async_trait]
impl RemoteStates for OtherStates {
    fn check(&self, source: &Source) -> Result<(), Problem> {
        self.written(source).map(drop)
    }

    async fn outputs(&self, source: Source, reader: &str) -> Reply<BTreeMap<Str, Value>> {
        let written = match self.written(&source) {
            Ok(written) => written,
            Err(problem) => return Reply::failed(problem),
        };
        let (states, reader) = (self.clone(), reader.to_owned());
        let (answer, answered) = tokio::sync::oneshot::channel();
        // A thread that cannot start drops its sender.
        let _ = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let mut diags = Diagnostics::default();
            let value =
                states.read(&written, source.workspace.as_deref(), &reader, &mut diags).ok();
            answer.send(Reply { value, problems: diags.into_iter().map(problem).collect() }).is_ok()
        });
        answered.await.unwrap_or_else(|_| {
            Reply::failed(Problem::error("Unable to read remote state", "Its thread has failed."))
        })
    }
}
