//! Makes the nodes of a module, and binds each block to its schema.

use terrane_addr::{ConfigResource, Mode, ProviderAddr, ProviderConfig};
use terrane_config::{
    Arguments, Config, ModuleId, ProviderBlock, ProvisionerBlock, Repetition, ResourceBlock,
    kind_of,
};
use terrane_diag::{Diagnostics, Reported, Span, did_you_mean};
use terrane_expr::{Constant, Environment, Phase};
use terrane_plan::{Item, Vertex};
use terrane_provider::{CONNECTION_SCHEMA, ProviderSchema};
use terrane_value::Value;

use super::{
    Blueprint, BoundProvisioner, Kind, ModuleItems, Node, ProviderKey, ProviderNode, Removal,
    ResourceNode, paths,
};
use crate::Launcher;

impl<'a> Blueprint<'a> {
    pub(super) fn declare(
        &mut self,
        id: ModuleId,
        launcher: &dyn Launcher,
        diags: &mut Diagnostics,
    ) {
        let place = &self.project.config[id];
        let module = &*place.module;
        let first = self.graph.len() as u32;
        self.modules.push(ModuleItems { vertices: first..first, ..ModuleItems::default() });
        for (name, variable) in &module.variables {
            self.add(id, Item::Variable(name.clone()), variable.span, Kind::Variable(variable));
        }
        for (name, local) in &module.locals {
            self.add(id, Item::Local(name.clone()), local.span, Kind::Local(local));
        }
        for block in module.providers.values() {
            let mut faults = Diagnostics::default();
            if let Ok(Some(node)) = self.bind_provider(id, block, &mut faults) {
                let ProviderConfig { provider, alias, .. } = node.addr.clone();
                let vertex = self.add(
                    id,
                    Item::Provider { provider, alias },
                    block.span,
                    Kind::Provider(node.into()),
                );
                self.malformed.extend(faults.check().is_err().then_some(vertex));
                self.idle_providers.insert(vertex, faults);
            } else {
                diags.extend(faults);
            }
        }
        let lists = module.lists.values().map(|list| &list.block);
        for block in module.resources.values().chain(module.actions.values()).chain(lists) {
            let (addr, errors) = (&block.addr, diags.error_count());
            if let Ok(node) = self.bind_resource(id, block, launcher, diags).map(Box::new) {
                let kind = match addr.mode {
                    Mode::Action => Kind::Action(node),
                    Mode::List => Kind::List(node, &module.lists[addr]),
                    Mode::Managed | Mode::Data | Mode::Ephemeral => Kind::Resource(node),
                };
                let vertex = self.add(id, Item::Resource(addr.clone()), block.span, kind);
                self.malformed.extend((diags.error_count() > errors).then_some(vertex));
            }
        }
        for (name, &child) in &place.children {
            let call = &module.calls[name];
            self.add(id, Item::Call(name.clone()), call.span, Kind::Call(call, child));
            self.add(id, Item::CallResult(name.clone()), call.span, Kind::CallResult(child));
        }
        for (name, output) in &module.outputs {
            self.add(id, Item::Output(name.clone()), output.span, Kind::Output(output));
        }
        for (name, check) in &module.checks {
            self.add(id, Item::Check(name.clone()), check.span, Kind::Check(check));
        }
        for (position, import) in module.imports.iter().enumerate() {
            self.add(id, Item::Import(position), import.span, Kind::Import(import));
        }
        for block in &module.removed {
            let provisioners =
                bind_provisioners(&block.provisioners, block.connection.as_ref(), launcher, diags);
            self.removals.push(Removal { module: id, block, provisioners });
        }
    }

    fn add(&mut self, module: ModuleId, item: Item, span: Span, kind: Kind<'a>) -> Vertex {
        let items = &mut self.modules[module.0 as usize];
        let slot = items.vertices.len();
        let vertex = self.graph.add(Node { module, slot, item: item.clone(), span, kind });
        items.vertices.end += 1;
        items.by_item.insert(item, vertex);
        vertex
    }

    /// Nothing, for an empty block that only stands for a configuration that the caller passes in.
    fn bind_provider(
        &self,
        module: ModuleId,
        block: &ProviderBlock,
        diags: &mut Diagnostics,
    ) -> Result<Option<ProviderNode>, Reported> {
        let config = self.project.config;
        let addr = config.resolve_provider(module, &block.reference);
        if addr.module != config[module].path {
            return Ok(None);
        }
        let repetition = block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
        let schema = self.provider_schema(&addr.provider, diags)?.config();
        let body = (!block.arguments.is_empty()).then(|| block.arguments.bind(&schema, diags));
        Ok(Some(ProviderNode { addr, repetition, body, span: block.span }))
    }

    fn bind_resource(
        &self,
        module: ModuleId,
        block: &'a ResourceBlock,
        launcher: &dyn Launcher,
        diags: &mut Diagnostics,
    ) -> Result<ResourceNode<'a>, Reported> {
        let config = self.project.config;
        let provider = config.resolve_provider(module, &block.provider);
        let schemas = self.provider_schema(&provider.provider, diags)?;
        let Some(schema) = schemas.resource(kind_of(block.addr.mode), &block.addr.type_name) else {
            return Err(unknown_type(block, &provider.provider, schemas, diags));
        };
        paths::check_ignored(&block.lifecycle.ignore_changes, &schema.block, diags);
        Ok(ResourceNode {
            block,
            addr: ConfigResource {
                module: config[module].path.clone(),
                resource: block.addr.clone(),
            },
            body: block.arguments.bind(&schema.block, diags),
            meta: self.provider_meta(module, &provider.provider, schemas, diags),
            provisioners: bind_provisioners(
                &block.provisioners,
                block.connection.as_ref(),
                launcher,
                diags,
            ),
            provider_key: provider_key(config, module, block),
            provider,
            schema,
        })
    }

    fn provider_meta(
        &self,
        module: ModuleId,
        provider: &ProviderAddr,
        schema: &ProviderSchema,
        diags: &mut Diagnostics,
    ) -> Option<Value> {
        let config = self.project.config;
        let module = &config[module].module;
        let (_, arguments) = module
            .provider_metas
            .iter()
            .find(|(name, _)| module.provider_for(name) == *provider)?;
        let Some(block) = schema.meta() else {
            let detail = format!("{provider} takes no provider_meta. Remove this block.");
            diags.error(arguments.span(), "Provider does not support provider_meta", detail);
            return None;
        };
        let environment =
            Environment::new(config.dialect(), Phase::Validate, self.project.sources.clone());
        Some(arguments.bind(&block, diags).evaluate(&Constant(&environment), diags))
    }
}

fn provider_key<'a>(
    config: &'a Config,
    module: ModuleId,
    block: &'a ResourceBlock,
) -> Option<ProviderKey<'a>> {
    let own = block.provider_key.as_ref().map(|expr| ProviderKey { expr, passed_to: None });
    let passed = config.provider_passings(module, &block.provider).find_map(|(module, passed)| {
        Some(ProviderKey { expr: passed.key.as_ref()?, passed_to: Some(module) })
    });
    own.or(passed)
}

fn bind_provisioners<'a>(
    blocks: &'a [ProvisionerBlock],
    shared: Option<&Arguments>,
    launcher: &dyn Launcher,
    diags: &mut Diagnostics,
) -> Vec<BoundProvisioner<'a>> {
    let bind = |block: &'a ProvisionerBlock| {
        let Some(provisioner) = launcher.provisioner(&block.kind) else {
            let hint = did_you_mean(&block.kind, ["file", "local-exec", "remote-exec"]);
            let detail = format!(
                "There is no provisioner {:?}, only file, local-exec and remote-exec.{hint}",
                block.kind
            );
            diags.error(block.span, "Unknown provisioner", detail);
            return None;
        };
        let body = block.arguments.bind(&provisioner.schema(), diags);
        let written = shared.into_iter().chain(&block.connection).cloned();
        let connection =
            written.reduce(Arguments::overridden_by).map(|it| it.bind(&CONNECTION_SCHEMA, diags));
        Some(BoundProvisioner { block, provisioner, body, connection })
    };
    blocks.iter().filter_map(bind).collect()
}

fn unknown_type(
    block: &ResourceBlock,
    provider: &ProviderAddr,
    schema: &ProviderSchema,
    diags: &mut Diagnostics,
) -> Reported {
    const MODES: [Mode; 4] = [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Action];
    let (name, noun) = (&block.addr.type_name, kind_of(block.addr.mode));
    let other = MODES.into_iter().find(|mode| schema.resource(kind_of(*mode), name).is_some());
    let hint = match other.filter(|_| block.addr.mode != Mode::List) {
        Some(mode) => {
            format!(" It has a {} of that name: write a {:?} block.", kind_of(mode), mode.keyword())
        }
        None => did_you_mean(name, schema.type_names(kind_of(block.addr.mode))),
    };
    let detail = format!("The provider {} has no {noun} {name:?}.{hint}", provider.short());
    diags.error(block.span, format!("Invalid {noun}"), detail)
}
