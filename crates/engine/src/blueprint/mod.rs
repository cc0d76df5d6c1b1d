//! What a configuration declares, bound to schemas, and what waits for what.
//!
//! There is one node for each item of each module call, however many instances either has.

mod actions;
mod ancestry;
mod cycles;
mod declare;
mod deprecation;
mod link;
mod paths;
mod references;
mod removals;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_addr::{
    ConfigResource, InstanceKey, Mode, ProviderAddr, ProviderConfig, Reference, Resource,
};
use terrane_config::{
    BoundBody, Check, Import, ItemContent, List, Local, ModuleCall, ModuleId, Output,
    ProvisionerBlock, Repetition, ResourceBlock, Variable,
};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span};
use terrane_plan::{Graph, Item, Vertex};
use terrane_provider::{ProviderSchema, Provisioner, ResourceSchema};
use terrane_syntax::{Expr, Free, Traversal};
use terrane_value::Value;

pub use self::ancestry::Ancestry;
pub use self::paths::path_of;
pub use self::removals::Removal;
use crate::{Launcher, Project};

pub struct Blueprint<'a> {
    pub project: Project<'a>,
    pub graph: Graph<Node<'a>>,
    /// What is wrong with the configuration, as far as that shows without evaluating it.
    pub faults: Diagnostics,
    /// References that `faults` covers; evaluating them reports nothing more.
    pub faulty_references: FxHashSet<Span>,
    /// Blocks that do not fit their schemas. Their providers would only say so again.
    pub malformed: FxHashSet<Vertex>,
    /// Provider blocks that no block uses, and what is wrong with each. That matters only if a
    /// stored object turns out to need one.
    pub idle_providers: FxHashMap<Vertex, Diagnostics>,
    /// Every reference to a resource that has `count` or `for_each`, sorted by where it is from.
    pub picks: Vec<Pick>,
    /// Warnings that are due once a resource turns out to have instances.
    pub deprecated_uses: FxHashMap<Vertex, Vec<Diagnostic>>,
    pub function_providers: BTreeSet<ProviderAddr>,
    pub removals: Vec<Removal<'a>>,
    /// What each resource's `action_trigger` blocks name. These are not edges: an action that runs
    /// afterwards may read the resource.
    pub trigger_needs: FxHashMap<Vertex, Vec<Vertex>>,
    modules: Vec<ModuleItems>,
    ancestry: OnceCell<Ancestry>,
}

pub struct Pick {
    pub from: Vertex,
    pub resource: Vertex,
    /// Absent unless the reference spells out one instance's key.
    pub key: Option<InstanceKey>,
}

/// The nodes of one module are numbered consecutively.
#[derive(Default)]
struct ModuleItems {
    vertices: Range<u32>,
    by_item: FxHashMap<Item, Vertex>,
}

pub struct Node<'a> {
    pub module: ModuleId,
    /// The node's position among the cells of a module instance.
    pub slot: usize,
    pub item: Item,
    pub span: Span,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Variable(&'a Variable),
    Local(&'a Local),
    Output(&'a Output),
    Resource(Box<ResourceNode<'a>>),
    Provider(Box<ProviderNode>),
    Check(&'a Check),
    Call(&'a ModuleCall, ModuleId),
    CallResult(ModuleId),
    Import(&'a Import),
    /// Nothing waits for an action, and it has no value.
    Action(Box<ResourceNode<'a>>),
    List(Box<ResourceNode<'a>>, &'a List),
}

pub struct ResourceNode<'a> {
    pub block: &'a ResourceBlock,
    pub addr: ConfigResource,
    pub provider: ProviderConfig,
    /// What picks an instance of the provider, if that has `for_each`.
    pub provider_key: Option<ProviderKey<'a>>,
    pub schema: Arc<ResourceSchema>,
    pub body: BoundBody,
    /// The module's `provider_meta` for this provider.
    pub meta: Option<Value>,
    pub provisioners: Vec<BoundProvisioner<'a>>,
}

#[derive(Clone, Copy)]
pub struct ProviderKey<'a> {
    pub expr: &'a Expr,
    /// The module whose call has the expression, if the resource's own block does not.
    pub passed_to: Option<ModuleId>,
}

pub struct ProviderNode {
    pub addr: ProviderConfig,
    pub repetition: Repetition,
    /// Absent for an empty block, which is only checked if the provider is used.
    pub body: Option<BoundBody>,
    pub span: Span,
}

pub struct BoundProvisioner<'a> {
    pub block: &'a ProvisionerBlock,
    pub provisioner: Arc<dyn Provisioner>,
    pub body: BoundBody,
    /// The resource's connection, merged with the provisioner's own, whose arguments win.
    pub connection: Option<BoundBody>,
}

impl<'a> Blueprint<'a> {
    pub fn new(project: Project<'a>, launcher: &dyn Launcher) -> Blueprint<'a> {
        let mut blueprint = Blueprint {
            project,
            graph: Graph::default(),
            faults: Diagnostics::default(),
            faulty_references: FxHashSet::default(),
            malformed: FxHashSet::default(),
            idle_providers: FxHashMap::default(),
            picks: Vec::new(),
            deprecated_uses: FxHashMap::default(),
            function_providers: BTreeSet::new(),
            removals: Vec::new(),
            trigger_needs: FxHashMap::default(),
            modules: Vec::new(),
            ancestry: OnceCell::new(),
        };
        let mut faults = Diagnostics::default();
        for (module, _) in project.config.iter() {
            blueprint.declare(module, launcher, &mut faults);
        }
        blueprint.check_removals(&mut faults);
        blueprint.link(&mut faults);
        blueprint.find_deprecated_uses(&mut faults);
        blueprint.report_used_providers(&mut faults);
        blueprint.report_cycles(&mut faults);
        Blueprint { faults, ..blueprint }
    }

    fn report_used_providers(&mut self, diags: &mut Diagnostics) {
        for &used in self.graph.vertices().flat_map(|vertex| self.graph.waits(vertex)) {
            diags.extend(self.idle_providers.remove(&used).into_iter().flatten());
        }
    }

    pub fn module_count(&self) -> usize {
        self.modules.len()
    }

    pub fn vertices(&self, module: ModuleId) -> impl ExactSizeIterator<Item = Vertex> + use<> {
        self.modules[module.0 as usize].vertices.clone().map(Vertex)
    }

    pub fn find(&self, module: ModuleId, item: &Item) -> Option<Vertex> {
        self.modules[module.0 as usize].by_item.get(item).copied()
    }

    pub fn resource(&self, vertex: Vertex) -> Option<&ResourceNode<'a>> {
        match &self.graph[vertex].kind {
            Kind::Resource(node) => Some(node),
            _ => None,
        }
    }

    pub fn resources(&self) -> impl Iterator<Item = (Vertex, &ResourceNode<'a>)> {
        self.graph.vertices().filter_map(|vertex| Some((vertex, self.resource(vertex)?)))
    }

    pub fn find_resource(&self, addr: &ConfigResource) -> Option<(Vertex, &ResourceNode<'a>)> {
        let module = self.project.config.find(&addr.module)?;
        let vertex = self.find(module, &Item::Resource(addr.resource.clone()))?;
        Some((vertex, self.resource(vertex)?))
    }

    /// The node of a provider configuration, if it is written as a block.
    pub fn find_provider(&self, addr: &ProviderConfig) -> Option<Vertex> {
        let item = Item::Provider { provider: addr.provider.clone(), alias: addr.alias.clone() };
        self.find(self.project.config.find(&addr.module)?, &item)
    }

    pub fn root_outputs(&self) -> impl Iterator<Item = (Vertex, &'a Output)> {
        self.vertices(ModuleId::ROOT).filter_map(|vertex| match self.graph[vertex].kind {
            // A test may read an ephemeral one, but nothing stores it.
            Kind::Output(output) if !output.ephemeral => Some((vertex, output)),
            _ => None,
        })
    }

    pub fn provider_schema(
        &self,
        provider: &ProviderAddr,
        diags: &mut Diagnostics,
    ) -> Result<&'a Arc<ProviderSchema>, Reported> {
        self.project.schemas.0.get(provider).ok_or_else(|| {
            diags.fail(Diagnostic::error(
                "Provider is not installed",
                format!("{provider} is needed but not installed. Run \"terrane init\"."),
            ))
        })
    }

    /// For stored objects, whose block may be gone.
    pub fn resource_schema(
        &self,
        provider: &ProviderConfig,
        resource: &Resource,
        diags: &mut Diagnostics,
    ) -> Result<Arc<ResourceSchema>, Reported> {
        self.project.schemas.resource(&provider.provider, resource).ok_or_else(|| {
            let detail = format!(
                "The state has {resource}, but the installed version of {} lacks that type. Select \
                 a version that has it, or forget the object with \"terrane state rm\".",
                provider.provider
            );
            diags.fail(Diagnostic::error("Unsupported resource type in state", detail))
        })
    }

    /// The instances of a resource that its own provisioners name.
    pub fn own_picks(&self, vertex: Vertex) -> impl Iterator<Item = &Pick> {
        let first = self.picks.partition_point(|pick| pick.from < vertex);
        let from_here = self.picks[first..].iter().take_while(move |pick| pick.from == vertex);
        from_here.filter(move |pick| pick.resource == vertex)
    }

    /// Only for a blueprint without faults.
    pub fn ancestry(&self) -> &Ancestry {
        self.ancestry.get_or_init(|| Ancestry::new(self))
    }
}

impl ResourceNode<'_> {
    pub fn mode(&self) -> Mode {
        self.addr.resource.mode
    }

    pub fn type_name(&self) -> &str {
        &self.addr.resource.type_name
    }

    pub fn condition_count(&self) -> usize {
        self.block.lifecycle.preconditions.len() + self.block.lifecycle.postconditions.len()
    }
}

impl<'a> Node<'a> {
    pub fn repetition(&self) -> Option<&'a Repetition> {
        match &self.kind {
            Kind::Resource(resource) => Some(&resource.block.repetition),
            Kind::Call(call, _) => Some(&call.repetition),
            _ => None,
        }
    }

    /// How many conditions each instance of this node has.
    pub fn condition_count(&self) -> usize {
        match &self.kind {
            Kind::Variable(variable) => variable.validations.len(),
            Kind::Output(output) => output.preconditions.len(),
            Kind::Resource(resource) => resource.condition_count(),
            Kind::Check(check) => check.asserts.len(),
            _ => 0,
        }
    }

    /// The node's address within a module or module instance, as messages and check results give it.
    pub fn address(&self, module: &impl ToString) -> String {
        item_address(&self.item, module)
    }
}

pub fn item_address(item: &Item, module: &impl ToString) -> String {
    let name = match item {
        Item::Variable(name) => format!("var.{name}"),
        Item::Local(name) => format!("local.{name}"),
        Item::Output(name) => format!("output.{name}"),
        Item::Resource(resource) => resource.to_string(),
        Item::Provider { provider, alias: None } => format!("provider[\"{provider}\"]"),
        Item::Provider { provider, alias: Some(alias) } => {
            format!("provider[\"{provider}\"].{alias}")
        }
        Item::Check(name) => format!("check.{name}"),
        Item::Call(name) | Item::CallResult(name) => format!("module.{name}"),
        Item::Import(_) => "import".to_owned(),
    };
    match module.to_string() {
        module if module.is_empty() => name,
        module => format!("{module}.{name}"),
    }
}

/// An expression or a body.
pub trait Referrer {
    fn visit(&self, visitor: &mut dyn FnMut(Free));
}

impl Referrer for Expr {
    fn visit(&self, visitor: &mut dyn FnMut(Free)) {
        self.visit_free(visitor);
    }
}

impl Referrer for ItemContent {
    fn visit(&self, visitor: &mut dyn FnMut(Free)) {
        self.visit_free(visitor);
    }
}

impl Referrer for BoundBody {
    fn visit(&self, visitor: &mut dyn FnMut(Free)) {
        self.visit_free(visitor);
    }
}

/// Visits the well-formed references; linking has reported the others.
pub fn visit_references(referrer: &impl Referrer, mut visitor: impl FnMut(Reference, &Traversal)) {
    referrer.visit(&mut |free| {
        if let Free::Traversal(traversal) = free
            && let Ok(reference) = Reference::parse(traversal, &mut Diagnostics::default())
        {
            visitor(reference, traversal);
        }
    });
}
