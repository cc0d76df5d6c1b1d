//! One instance of a resource block, in the scope of its module instance.

use std::cell::Cell;
use std::sync::Arc;

use terrane_addr::{InstanceKey, Mode, ResourceInstance};
use terrane_config::kind_of;
use terrane_diag::{Diagnostic, Diagnostics, Reported, without_errors};
use terrane_expr::evaluate;
use terrane_plan::Vertex;
use terrane_provider::{Block, Provider};
use terrane_value::{Marks, Path, Type, Value, convert};

use super::Site;
use crate::blueprint::{ProviderKey, ResourceNode};
use crate::eval::{Each, Expansion, Frame, ModuleScope, Rules};
use crate::run::Run;

pub struct Instance<'i> {
    pub run: &'i Run<'i>,
    pub vertex: Vertex,
    pub node: &'i ResourceNode<'i>,
    pub addr: ResourceInstance,
    pub scope: ModuleScope<'i>,
    pub expansion: &'i Expansion,
    /// A configuration about which the provider has just had nothing to say.
    pub(super) vetted: Cell<Option<Value>>,
}

impl<'i> Instance<'i> {
    pub fn new(
        run: &'i Run<'i>,
        frame: &'i Frame,
        (vertex, node): (Vertex, &'i ResourceNode<'i>),
        (expansion, each): (&'i Expansion, &'i Each),
    ) -> Self {
        let addr = frame.instance(&node.addr.resource, &each.key);
        let scope = run.scope(frame).with_each(each);
        Instance { run, vertex, node, addr, expansion, scope, vetted: Cell::default() }
    }

    pub fn block(&self) -> &'i Block {
        &self.node.schema.block
    }

    pub fn site(&self) -> Site<'_> {
        Site::new(&self.addr, Some((&self.node.body, self.node.block.span)))
    }

    pub async fn provider(&self) -> Result<Arc<dyn Provider>, Reported> {
        self.run.provider(&self.node.provider, &self.provider_key()?, &self.addr).await
    }

    /// Which instance of a provider with `for_each` manages this one.
    pub fn provider_key(&self) -> Result<InstanceKey, Reported> {
        let Some(ProviderKey { expr, passed_to }) = self.node.provider_key else {
            return Ok(InstanceKey::None);
        };
        self.run.attempt(|diags| {
            let own = self.run.frames.find(&self.addr.module);
            let mut outwards = std::iter::successors(own, |frame| frame.parent());
            let called = outwards.find(|frame| Some(frame.module) == passed_to);
            let key = without_errors(diags, |diags| {
                match called.and_then(|frame| Some((frame.parent()?, frame))) {
                    Some((caller, called)) => {
                        evaluate(expr, &self.run.scope(&caller).with_each(&called.each), diags)
                    }
                    None => evaluate(expr, &self.scope, diags),
                }
            })?;
            let is_unknown = !key.is_known();
            let key = convert(&key, &Type::String).ok().filter(|key| key.marks().is_empty());
            key.and_then(|key| key.as_str().cloned()).map(InstanceKey::String).ok_or_else(|| {
                let detail =
                    "The key must be a string that is known while planning, and not sensitive.";
                let error = Diagnostic::error("Invalid provider instance key", detail);
                diags.fail(error.at(expr.span()).deferrable_if(is_unknown))
            })
        })
    }

    /// The block's arguments, with their marks.
    pub fn config(&self, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let config = self.evaluate(diags)?;
        self.run.note_echo(&self.addr, &config);
        self.check_storable(&config, diags).map(|()| config)
    }

    pub fn evaluate(&self, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let memo = self.expansion.memo.get_or_init(|| self.node.body.memo());
        without_errors(diags, |diags| self.node.body.evaluate_with(memo, &self.scope, diags))
    }

    pub fn check_storable(&self, config: &Value, diags: &mut Diagnostics) -> Result<(), Reported> {
        if self.node.mode() == Mode::Ephemeral || self.node.mode() == Mode::List {
            return Ok(());
        }
        let paths = config.marked_paths(Marks::EPHEMERAL);
        let stored = paths.iter().filter(|path| !self.is_write_only(path));
        without_errors(diags, |diags| {
            for path in stored {
                let detail = format!(
                    "{}{path} is stored in the state, so it cannot take an ephemeral value. Only \
                     write-only arguments can.",
                    self.addr
                );
                let span = self.node.body.span_of(path).unwrap_or(self.node.block.span);
                diags.push(Diagnostic::error("Invalid use of ephemeral value", detail).at(span));
            }
        })
    }

    /// Whether a path is a write-only attribute, or lies within one.
    pub fn is_write_only(&self, path: &Path) -> bool {
        let prefixes = (1..=path.0.len()).map(|length| Path(path.0[..length].to_vec()));
        prefixes
            .into_iter()
            .any(|prefix| self.block().attribute_at(&prefix).is_some_and(|found| found.write_only))
    }

    /// Has the provider check a configuration again, now that more of it is known.
    pub async fn validate(
        &self,
        provider: &dyn Provider,
        config: &Value,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let reply = provider
            .validate_resource(kind_of(self.node.mode()), self.node.type_name(), config)
            .await;
        self.site().hiding(config).accept(reply, diags)
    }

    pub fn check_preconditions(&self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let conditions = &self.node.block.lifecycle.preconditions;
        let rules = Rules::new(self.vertex, "Resource precondition failed", conditions);
        rules.on(&self.addr).with_gravity(self.run.gravity).check(&self.scope, diags)
    }

    pub fn check_postconditions(
        &self,
        object: &Value,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let conditions = &self.node.block.lifecycle.postconditions;
        let rules = Rules::new(self.vertex, "Resource postcondition failed", conditions);
        let scope = self.scope.with_self(&self.addr.resource, object);
        rules.on(&self.addr).with_gravity(self.run.gravity).check(&scope, diags)
    }
}
