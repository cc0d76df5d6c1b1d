//! The providers of a run: verified packages, their schemas, and processes started ahead of need.

pub mod native;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use terrane_addr::{ProviderAddr, Version};
use terrane_config::Schemas;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_engine::Launcher;
use terrane_install::{CliConfig, LockFile, Package, Project, Requirements, Running};
use terrane_plugin::{Oversight, Plugin, Program};
use terrane_provider::{Provider, Provisioner, builtin};
use terrane_state::State;
use tokio_util::sync::CancellationToken;

use crate::args::Command;
use crate::backend::{OtherStates, refuse_legacy};
use crate::context::{Context, OrReport};
use crate::environment;
use crate::project_file::Limit;

/// What a command will ask of its providers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// No process starts if the cache has the schemas.
    Schemas,
    /// One round of calls: validating and planning, or applying.
    OnePhase,
    PlanThenApply,
}

pub struct Providers<'a> {
    project: Project,
    lock_file: &'a LockFile,
    limits: &'a [Limit],
    pub other_states: OtherStates,
    need: Need,
    interrupt: CancellationToken,
    plugins: BTreeMap<ProviderAddr, (Option<Version>, Arc<Plugin>)>,
    natives: BTreeMap<ProviderAddr, terrane_sdk::Provider>,
}

pub fn project(context: &Context, diags: &mut Diagnostics) -> Result<Project, Reported> {
    let (dialect, start_dir) = (context.dialect(), context.start_dir.as_ref());
    Ok(Project {
        dialect,
        cli: CliConfig::load(dialect, &environment::text, start_dir, context.sources, diags)?,
        data_dir: environment::data_dir(),
        lock_path: LockFile::NAME.into(),
        cache_dir: environment::cache_dir(),
    })
}

/// The chosen native providers, which `project` then neither installs nor looks for. A development
/// override or a running provider goes before one.
pub fn natives(
    context: &Context,
    project: &mut Project,
    diags: &mut Diagnostics,
) -> Result<BTreeMap<ProviderAddr, terrane_sdk::Provider>, Reported> {
    let all = context.natives(diags)?.iter().flat_map(|native| native.build());
    let natives: BTreeMap<_, _> = all.filter(|(addr, _)| !project.cli.replaces(addr)).collect();
    project.cli.native = natives.keys().cloned().collect();
    Ok(natives)
}

/// `required`, and any version of the providers that only the state names.
pub fn with_state(mut required: Requirements, state: &State) -> Requirements {
    for provider in state.providers() {
        required.entry(provider).or_default();
    }
    required
}

impl<'a> Providers<'a> {
    /// Starts the plugins that the lock file names, before anything is known to need them: they
    /// take longer to start than a configuration takes to load.
    pub fn start(
        context: &'a Context,
        need: Need,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let limits = &context.project_file(diags)?.concurrency;
        let (mut project, lock_file) = (project(context, diags)?, context.lock_file(diags)?);
        let mut providers = Self {
            other_states: OtherStates::new(context),
            natives: (natives(context, &mut project, diags)?.into_iter())
                .map(|(addr, provider)| {
                    (addr.clone(), native::beside(provider, lock_file.providers.get(&addr)))
                })
                .collect(),
            project,
            lock_file,
            limits,
            need,
            // After the first interrupt, tests finish their runs and clean up.
            interrupt: match context.args.command {
                Command::Test => context.interrupts.abort.clone(),
                _ => context.interrupts.stop.clone(),
            },
            plugins: BTreeMap::new(),
        };
        if need != Need::Schemas {
            diags.extend(providers.project.cli.override_warning());
            let locked = lock_file.providers.keys().map(|addr| (addr.clone(), Default::default()));
            // A fault matters only if the provider turns out to be required, and is found again then.
            let _ = providers.add(&locked.collect(), &mut Diagnostics::default());
        }
        Ok(providers)
    }

    /// Checks that the installed providers meet the requirements, and gets their schemas.
    pub async fn require(
        &mut self,
        mut required: Requirements,
        diags: &mut Diagnostics,
    ) -> Result<Schemas, Reported> {
        self.plugins.retain(|addr, (version, _)| {
            required
                .get(addr)
                .is_some_and(|allowed| version.as_ref().is_none_or(|it| allowed.allows(it)))
        });
        required.retain(|addr, _| !self.plugins.contains_key(addr));
        self.add(&required, diags)?;

        let mut schemas = Schemas([(ProviderAddr::builtin(), builtin::schema())].into());
        for (addr, allowed) in &required {
            let Some(provider) = self.natives.get(addr) else { continue };
            log::info!("{addr} is native, and runs in this process");
            schemas.0.insert(addr.clone(), Arc::new(provider.schema()));
            diags.extend(
                native::version_warning(provider, allowed).filter(|_| self.need != Need::Schemas),
            );
        }
        let loaded = join_all(self.plugins.values().map(|(_, plugin)| plugin.schema())).await;
        for (addr, schema) in self.plugins.keys().zip(loaded) {
            match schema {
                Ok(schema) => drop(schemas.0.insert(addr.clone(), schema)),
                Err(error) => diags.push(error.into()),
            }
        }
        diags.check().map(|()| schemas)
    }

    fn add(&mut self, required: &Requirements, diags: &mut Diagnostics) -> Result<(), Reported> {
        refuse_legacy(required.keys()).or_report(diags)?;
        let installed = self.project.packages(required, self.lock_file, diags)?.into_iter();
        let installed = installed.map(|(addr, Package { executable, version, verified })| {
            (addr, Program::Executable(executable), version, verified)
        });
        let running = required.keys().filter_map(|addr| {
            let Running { version, network, address } =
                self.project.cli.reattached.get(addr)?.clone();
            Some((addr.clone(), Program::Running { version, network, address }, None, None))
        });
        for (addr, program, version, verified) in installed.chain(running) {
            let content_hash = verified.as_ref().map(|it| it.hash.clone());
            let package = terrane_plugin::Package { name: addr.to_string(), program, content_hash };
            let oversight = Oversight {
                interrupt: self.interrupt.clone(),
                is_intact: verified.map(|it| Arc::new(move || it.is_intact()) as _),
            };
            let plugin = Plugin::overseen(package, self.project.cache_dir.clone(), oversight);
            if self.need != Need::Schemas {
                plugin.warm();
            }
            self.plugins.insert(addr, (version, plugin));
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Launcher for Providers<'_> {
    async fn start(&self, provider: &ProviderAddr) -> Result<Arc<dyn Provider>, Diagnostic> {
        match self.plugins.get(provider) {
            Some((_, plugin)) => Ok(plugin.start().await?),
            None if let Some(native) = self.natives.get(provider) => Ok(native.start()),
            None if *provider == ProviderAddr::builtin() => {
                Ok(Arc::new(builtin::Builtin { states: Some(Arc::new(self.other_states.clone())) }))
            }
            None => Err(Diagnostic::error(
                "Provider is not installed",
                format!("Nothing provides {provider}. Run \"terrane init\"."),
            )),
        }
    }

    fn expect(&self, provider: &ProviderAddr) {
        if let (Need::PlanThenApply, Some((_, plugin))) = (self.need, self.plugins.get(provider)) {
            plugin.warm();
        }
    }

    fn limit(&self, provider: &ProviderAddr) -> Option<NonZeroUsize> {
        self.limits.iter().filter(|limit| limit.applies_to(provider)).map(|limit| limit.most).min()
    }

    fn provisioner(&self, name: &str) -> Option<Arc<dyn Provisioner>> {
        terrane_provision::by_name(name)
    }
}
