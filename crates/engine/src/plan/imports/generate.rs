//! `-generate-config-out`: writes a block for each import whose resource has none.

use terrane_addr::{InstanceKey, ResourceInstance};
use terrane_config::{Import, ModuleId};
use terrane_diag::{Diagnostics, Reported};
use terrane_state::State;

use super::hcl;
use crate::blueprint::Kind;
use crate::object::Site;
use crate::plan::refresh::Channel;
use crate::plan::{Planner, validated, with_planner};
use crate::run::schedule::for_all;
use crate::{Engine, PlanOptions};

#[derive(Clone, Debug, PartialEq)]
pub struct Generated {
    pub addr: ResourceInstance,
    /// Without a final line end.
    pub block: String,
}

/// One block cannot stand for several instances, and a module's files are not ours to add to.
pub fn is_generable(addr: &ResourceInstance) -> bool {
    addr.module.is_root() && addr.key.is_none()
}

pub async fn generate(
    engine: &Engine<'_>,
    state: State,
    options: &PlanOptions,
    diags: &mut Diagnostics,
) -> Result<Vec<Generated>, Reported> {
    let (blueprint, config) = (&engine.blueprint, engine.project.config);
    let (mut imports, mut goals) = (Vec::new(), Vec::new());
    for (vertex, node) in blueprint.graph.iter() {
        if let Kind::Import(import) = node.kind
            && config.root().lacks_target(import)
        {
            let provider = config.resolve_provider(ModuleId::ROOT, &import.provider_or_implied());
            goals.extend(blueprint.find_provider(&provider).into_iter().chain([vertex]));
            imports.push(import);
        }
    }
    if imports.is_empty() {
        return Ok(Vec::new());
    }
    let providers = validated(engine, diags).await?;
    let work = async |mut planner: Planner<'_>| {
        planner.focus(goals);
        let (planner, run) = (&planner, planner.run);
        run.supervise(async {
            planner.perform_tasks(async |vertex| planner.evaluate(vertex).await).await?;
            for_all(imports, run.width(), async |import| planner.generate(import).await).await
        })
        .await
    };
    let (blocks, _) = with_planner(engine, providers, state, options, diags, work).await?;
    Ok(blocks.into_iter().flatten().collect())
}

impl Planner<'_> {
    async fn generate(&self, import: &Import) -> Result<Option<Generated>, Reported> {
        let (run, resource) = (self.run, &import.to_resource.resource);
        let addr = run.frames.root().instance(resource, &InstanceKey::None);
        let pending = self.take_import(&addr).filter(|_| self.options.selection.names(&addr));
        let Some(pending) = pending else { return Ok(None) };
        let project = run.engine.project;
        let config = project.config.resolve_provider(ModuleId::ROOT, &import.provider_or_implied());
        let schema = run.attempt(|diags| {
            project.schemas.resource(&config.provider, resource).ok_or_else(|| {
                let detail = format!(
                    "The provider {} has no resource type {:?}.",
                    config.provider.short(),
                    resource.type_name
                );
                diags.error(import.to.span(), "Invalid resource type", detail)
            })
        })?;
        let provider = run.provider(&config, &InstanceKey::None, &addr).await?;
        let channel = Channel { provider, schema, node: None };
        let block = run.in_slot(&config.provider, async |diags| {
            let object = self.fetch(&channel, &addr, &pending, diags).await?.value;
            let (schema, site) = (&channel.schema.block, Site::new(&addr, None));
            let subject = hcl::Subject { resource, provider: import.provider.as_ref(), schema };
            subject.resource_block(&*channel.provider, &object, site, diags).await
        });
        let block = block.await?;
        Ok(Some(Generated { addr, block }))
    }
}
