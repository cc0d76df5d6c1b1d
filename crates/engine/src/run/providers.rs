//! The provider instances of a run.

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::join_all;
use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{InstanceKey, ProviderAddr, ProviderConfig, ResourceInstance};
use terrane_config::{Arguments, BoundBody};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span, without_errors};
use terrane_expr::Constant;
use terrane_provider::Provider;
use terrane_value::Value;
use tokio::sync::OnceCell;

use crate::Supplied;
use crate::blueprint::ProviderNode;
use crate::eval::{Expansion, Frame};
use crate::object::Site;
use crate::run::Run;
use crate::run::schedule::for_all;

type Started = Result<Arc<dyn Provider>, Reported>;

/// Each instance starts once, and everyone who asks meanwhile shares the result.
struct Pool<K>(RefCell<FxHashMap<K, Rc<OnceCell<Started>>>>);

impl<K> Default for Pool<K> {
    fn default() -> Self {
        Pool(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash> Pool<K> {
    fn ready(&self, key: &K) -> Option<Started> {
        self.0.borrow().get(key)?.get().cloned()
    }

    async fn get(&self, key: &K, start: impl AsyncFnOnce() -> Started) -> Started {
        if let Some(started) = self.ready(key) {
            return started;
        }
        let cell = self.0.borrow_mut().entry(key.clone()).or_default().clone();
        cell.get_or_init(|| Box::pin(start())).await.clone()
    }
}

#[derive(Default)]
pub struct Providers {
    /// For validation and functions, which need no configuration.
    first: Pool<ProviderAddr>,
    /// The providers whose first instance a configuration has taken for itself too.
    claimed: RefCell<FxHashSet<ProviderAddr>>,
    configured: Pool<(ProviderConfig, InstanceKey)>,
}

impl Providers {
    pub async fn stop(&self) {
        let cells: Vec<_> = self.configured.0.borrow().values().cloned().collect();
        let running = cells.iter().filter_map(|cell| cell.get()?.as_ref().ok());
        join_all(running.map(|provider| provider.stop())).await;
    }
}

impl Run<'_> {
    async fn launch(&self, provider: &ProviderAddr) -> Started {
        self.engine.host.launcher.start(provider).await.map_err(|failure| self.fail(failure))
    }

    fn checker(&self, provider: &ProviderAddr) -> Option<Arc<dyn Provider>> {
        self.stand_ins()?.checker(provider)
    }

    pub async fn unconfigured_provider(&self, provider: &ProviderAddr) -> Started {
        if let Some(checker) = self.checker(provider) {
            return Ok(checker);
        }
        self.providers.first.get(provider, async || self.launch(provider).await).await
    }

    /// Evaluation cannot wait, so the providers whose functions are called start beforehand.
    pub async fn start_function_providers(&self) {
        let providers = self.blueprint().function_providers.iter();
        join_all(providers.map(|provider| self.unconfigured_provider(provider))).await;
    }

    /// A call that the blueprint cannot see, in a template or the console, has to block for a start.
    pub fn function_provider(
        &self,
        provider: &ProviderAddr,
    ) -> Result<Arc<dyn Provider>, Diagnostic> {
        if let Some(started) =
            self.checker(provider).or_else(|| self.providers.first.ready(provider)?.ok())
        {
            return Ok(started);
        }
        let start = self.engine.host.launcher.start(provider);
        let started =
            tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(start))?;
        let mut first = self.providers.first.0.borrow_mut();
        first.entry(provider.clone()).or_insert_with(|| Rc::new(Ok(started.clone()).into()));
        Ok(started)
    }

    /// Evaluates a `provider` block, and configures its instances. If it `can_wait`, unknown
    /// arguments put it off: a provider may take them for absent, and reach the wrong account.
    pub async fn configure_provider(
        &self,
        frame: &Frame,
        node: &ProviderNode,
        can_wait: bool,
    ) -> Result<(), Reported> {
        let blueprint = self.blueprint();
        let idle =
            blueprint.find_provider(&node.addr).and_then(|at| blueprint.idle_providers.get(&at));
        self.report(idle.cloned().unwrap_or_default())?;
        let scope = self.scope(frame);
        let expansion =
            self.attempt(|diags| Expansion::evaluate(&node.repetition, &scope, diags))?;
        let configured = for_all(&expansion.instances, self.width(), async |each| {
            let configure = async || {
                let scope = scope.with_each(each);
                let supplied = self.attempt(|diags| {
                    Ok(self.stand_ins().and_then(|it| it.provider(&node.addr, &scope, diags)))
                });
                match supplied? {
                    Some(Supplied::Mock) => {
                        return self.unconfigured_provider(&node.addr.provider).await;
                    }
                    Some(Supplied::Arguments { config, body, span }) => {
                        return self.configure(&node.addr, &config, Some((&body, span))).await;
                    }
                    None => {}
                }
                let config = self.attempt(|diags| match &node.body {
                    Some(body) => Ok(body.evaluate(&scope, diags)),
                    None => self.empty_provider_config(&node.addr, diags),
                })?;
                if can_wait && !config.is_wholly_known() {
                    let detail =
                        format!("{} has arguments that only an apply can give.", node.addr);
                    let error = Diagnostic::error("Unknown provider configuration", detail);
                    return Err(self.fail(error.at(node.span).deferrable_if(true)));
                }
                self.configure(
                    &node.addr,
                    &config,
                    node.body.as_ref().map(|body| (body, node.span)),
                )
                .await
            };
            self.providers.configured.get(&(node.addr.clone(), each.key.clone()), configure).await
        });
        configured.await.map(drop)
    }

    /// The instance that manages `user`. The graph has callers wait for the configuration's block,
    /// if it has one; without a block, it is configured here with no arguments.
    pub async fn provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &ResourceInstance,
    ) -> Started {
        let instance = (addr.clone(), key.clone());
        let ready = self.providers.configured.ready(&instance);
        let stand_ins = self.stand_ins().filter(|_| key.is_none() || ready.is_some());
        if let Some(started) = stand_ins.and_then(|it| it.manager(addr, user)).map(Ok).or(ready) {
            return started;
        }
        if !key.is_none() || self.blueprint().find_provider(addr).is_some() {
            let detail = format!(
                "{user} needs {addr}{key}, but the configuration has no such instance. A provider \
                 instance must stay until its objects have been destroyed."
            );
            return Err(self.fail(Diagnostic::error("Provider instance not present", detail)));
        }
        let configure = async || {
            let config = self.attempt(|diags| self.empty_provider_config(addr, diags))?;
            self.configure(addr, &config, None).await
        };
        self.providers.configured.get(&instance, configure).await
    }

    fn empty_provider_config(
        &self,
        addr: &ProviderConfig,
        diags: &mut Diagnostics,
    ) -> Result<Value, Reported> {
        let block = self.blueprint().provider_schema(&addr.provider, diags)?.config();
        if let Some(written) = self.engine.project.config.provider_block(addr) {
            let body =
                without_errors(diags, |diags| Arguments::empty(written.span).bind(&block, diags))?;
            return Ok(body.evaluate(&Constant(&self.environment), diags));
        }
        let attributes = block.attributes.iter().filter(|(_, attribute)| attribute.required);
        let blocks = block.blocks.iter().filter(|(_, nested)| nested.min_items > 0);
        let required: Vec<_> = (attributes.map(|(name, _)| name.as_str()))
            .chain(blocks.map(|(name, _)| name.as_str()))
            .collect();
        if required.is_empty() {
            return Ok(block.empty_value());
        }
        Err(diags.fail(Diagnostic::error(
            "Provider needs a configuration",
            format!(
                "{addr} requires {}. Add a provider block to the root module that sets them.",
                required.join(", ")
            ),
        )))
    }

    async fn configure(
        &self,
        addr: &ProviderConfig,
        config: &Value,
        written: Option<(&BoundBody, Span)>,
    ) -> Started {
        let is_first = self.providers.claimed.borrow_mut().insert(addr.provider.clone());
        let provider = match is_first && self.checker(&addr.provider).is_none() {
            true => self.unconfigured_provider(&addr.provider).await?,
            false => self.launch(&addr.provider).await?,
        };
        if let Some((body, _)) = written {
            terrane_provider::Secrets::share(&body.schema().mark_sensitive(config));
        }
        let site = Site::new(addr, written).hiding(config);
        let version = self.engine.project.config.dialect().version();
        let validated = provider.validate_config(config).await;
        self.attempt(|diags| site.accept(validated, diags))?;
        if self.defers() {
            provider.allow_deferral();
        }
        let configured = provider.configure(config, version).await;
        self.attempt(|diags| site.accept(configured, diags))?;
        Ok(provider)
    }
}
