//! `import` blocks: adopts existing objects as the starting point of their instances' plans.

pub mod adopt;
pub mod generate;
pub mod hcl;

use terrane_addr::{InstanceKey, ResourceInstance};
use terrane_config::Import;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span};
use terrane_plan::{Activity, Importing, PlanMode};
use terrane_provider::{ImportTarget, Remote};
use terrane_state::Object;
use terrane_syntax::{Dialect, Expr};
use terrane_value::{Data, Type, Value, convert};

use self::generate::is_generable;
use super::Planner;
use super::refresh::{Channel, Reading};
use crate::eval::{Each, Frame, ModuleScope};
use crate::object::{Instance, Site, marked_like, store};

pub struct PendingImport {
    pub target: Importing,
    /// Where a block asks for it. The `import` command has no place.
    pub span: Option<Span>,
}

impl Planner<'_> {
    pub(super) fn expand_import(&self, frame: &Frame, import: &Import) -> Result<(), Reported> {
        if self.options.mode != PlanMode::Normal {
            return Ok(());
        }
        let scope = self.run.scope(frame);
        self.run.attempt(|diags| {
            let instances = match &import.for_each {
                Some(for_each) => instances(for_each, &scope, diags)?,
                None => vec![Each::single()],
            };
            instances
                .iter()
                .try_for_each(|each| self.add_import(import, &scope.with_each(each), diags))
        })
    }

    fn add_import(
        &self,
        import: &Import,
        scope: &ModuleScope,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let span = match self.run.engine.project.config.dialect() {
            Dialect::Terraform => import.to.span(),
            Dialect::OpenTofu => import.span,
        };
        let addr = import.to_address.resource_instance(scope, diags)?;
        let target = match (&import.id, &import.identity) {
            (Some(id), _) => match plain(id, &Type::String, "id", scope, diags)?.as_str() {
                Some(text) if !text.is_empty() => Importing::Id(text.clone()),
                _ => {
                    return Err(diags.error(
                        id.span(),
                        "Invalid import id argument",
                        "The id cannot be empty.",
                    ));
                }
            },
            (None, Some(identity)) => {
                Importing::Identity(plain(identity, &Type::Dynamic, "identity", scope, diags)?)
            }
            (None, None) => {
                return Err(diags.error(
                    import.span,
                    "Invalid import block",
                    "Set either id or identity.",
                ));
            }
        };
        let Some(other) = self
            .imports
            .borrow_mut()
            .insert(addr.clone(), PendingImport { target, span: Some(span) })
        else {
            return Ok(());
        };
        let place = self.run.engine.project.sources.locate(other.span.unwrap_or(span));
        Err(diags.error(span, "Duplicate import", format!("{addr} is also imported at {place}.")))
    }

    pub(super) fn take_import(&self, addr: &ResourceInstance) -> Option<PendingImport> {
        self.imports.borrow_mut().remove(addr)
    }

    pub(super) fn check_imports_landed(&self) -> Result<(), Reported> {
        let strays = self.imports.take().into_iter().filter(|(addr, _)| {
            let block = self.run.blueprint().find_resource(&addr.config());
            self.coverage.names(addr) && !block.is_some_and(|(vertex, _)| self.is_put_off(vertex))
        });
        let errors = strays.map(|(addr, import)| {
            let can_generate = import.span.is_some()
                && is_generable(&addr)
                && self.run.blueprint().find_resource(&addr.config()).is_none();
            let advice = match can_generate {
                true => "correct the address, or plan with -generate-config-out=FILE",
                false => "or correct the address",
            };
            let detail = format!(
                "The configuration has no instance {addr} to import into. Declare it, {advice}."
            );
            Diagnostic::error("Configuration for import target does not exist", detail)
                .at(import.span)
        });
        self.run.report(errors.collect())
    }

    /// Finds the object, reads it, and adds it to the refreshed state.
    pub(super) async fn import(
        &self,
        instance: &Instance<'_>,
        import: &PendingImport,
        diags: &mut Diagnostics,
    ) -> Result<Remote, Reported> {
        let (node, addr) = (instance.node, &instance.addr);
        let channel = Channel {
            provider: instance.provider().await?,
            schema: node.schema.clone(),
            node: Some(node),
        };
        let live = self.fetch(&channel, addr, import, diags).await?;
        let object = Object {
            provider_key: instance.provider_key()?,
            ..store(&live, &node.schema, None, Site::new(addr, None), diags)?
        };
        self.put(addr, None, &node.provider, Some(object));
        Ok(live)
    }

    pub(super) async fn fetch(
        &self,
        channel: &Channel<'_>,
        addr: &ResourceInstance,
        import: &PendingImport,
        diags: &mut Diagnostics,
    ) -> Result<Remote, Reported> {
        let type_name = addr.resource.type_name.as_str();
        let identity;
        let (target, id) = match &import.target {
            Importing::Id(id) => (ImportTarget::Id(id), Some(id.as_str())),
            Importing::Identity(given) => {
                let refuse = |diags: &mut Diagnostics, detail| {
                    diags.fail(Diagnostic::error("Invalid import identity", detail).at(import.span))
                };
                let Some(schema) = &channel.schema.identity else {
                    return Err(refuse(
                        diags,
                        format!("{} has no identity. Import it by id.", type_name),
                    ));
                };
                identity = schema.block.coerce(given).map_err(|error| {
                    refuse(diags, format!("The identity does not fit: {error}."))
                })?;
                (ImportTarget::Identity(&identity), None)
            }
        };
        let site = Site::new(addr, None);
        let sought =
            if let ImportTarget::Identity(identity) = target { Some(identity) } else { None };
        let activity = match (import.span, id) {
            (None, Some(id)) => Activity::Adopt { id },
            _ => Activity::PrepareImport { id },
        };
        let progress = self.run.announce(addr, None, activity, sought);
        let found = site.accept(channel.provider.import(type_name, target).await, diags);
        let found = found.inspect_err(|_| progress.fail())?;
        progress.end(Ok(None));
        let missing = |diags: &mut Diagnostics| {
            let detail = format!(
                "The provider found no object to import into {addr}. Check the id or identity, and the provider's region or account."
            );
            site.error("Cannot import non-existent remote object", detail, diags)
        };
        let found = found
            .into_iter()
            .find(|found| found.type_name == type_name && !found.object.value.is_null());
        let mut stub = found.ok_or_else(|| missing(diags))?.object;
        stub.value = marked_like(&stub.value, &stub.value, &channel.schema.block);
        let live = self.read(channel, addr, None, &stub, Reading::InSlot, diags).await?;
        if live.value.is_null() {
            return Err(missing(diags));
        }
        Ok(live)
    }
}

/// Unlike a resource, an import may range over a list.
fn instances(
    for_each: &Expr,
    scope: &ModuleScope,
    diags: &mut Diagnostics,
) -> Result<Vec<Each>, Reported> {
    let collection = scope.evaluate(for_each, diags)?;
    let is_collection = collection.as_seq().is_some() || collection.as_fields().is_some();
    if !is_collection || !collection.is_wholly_known() || !collection.marks().is_empty() {
        let detail = "The for_each of an import must be a collection that is known while planning, and not sensitive.";
        let error = Diagnostic::error("Invalid for_each argument", detail).at(for_each.span());
        return Err(diags.fail(error.deferrable_if(!collection.is_wholly_known())));
    }
    let each = |(position, (key, value)): (usize, (Value, &Value))| {
        let key = match key.data() {
            Data::String(key) => InstanceKey::String(key.clone()),
            Data::Number(number) => InstanceKey::Int(number.to_usize().unwrap_or(position)),
            _ => InstanceKey::Int(position),
        };
        Each { key, value: value.clone() }
    };
    Ok(collection.entries().enumerate().map(each).collect())
}

/// A value that a plan can show.
fn plain(
    expr: &Expr,
    ty: &Type,
    name: &str,
    scope: &ModuleScope,
    diags: &mut Diagnostics,
) -> Result<Value, Reported> {
    let value = scope.evaluate(expr, diags)?;
    let reason = match convert(&value, ty) {
        Err(error) => error.to_string(),
        Ok(value) if value.is_null() => "it is null".into(),
        Ok(value) if !value.is_wholly_known() => "it is not known until apply".into(),
        Ok(value) if !value.deep_marks().is_empty() => {
            "it is sensitive or ephemeral, and a plan shows it".into()
        }
        Ok(value) => return Ok(value),
    };
    let detail = format!("This {name} cannot be used: {reason}.");
    let error = Diagnostic::error(format!("Invalid import {name} argument"), detail);
    Err(diags.fail(error.at(expr.span()).deferrable_if(!value.is_wholly_known())))
}
