//! From the model to the wire.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_addr::{self as addr, AbsResource, ConfigResource};
use terrane_syntax::Dialect;
use terrane_value::{self as value, Path, Type, Value, json};

use super::{Check, CheckObject, File, Instance, Mode, Output, Resource, Status, Step, StepKind};
use crate::{
    Attributes, CheckResult, Extra, Object, OutputValue, RawJson, ResourceState, Snapshot,
};

impl File {
    pub fn from_model(snapshot: &Snapshot, dialect: Dialect) -> Self {
        let state = &snapshot.state;
        let outputs = state.outputs.iter().map(|(name, output)| {
            let extra = state.output_extra.get(name).cloned().unwrap_or_default();
            (name.clone(), Output { extra, ..Output::from_model(output) })
        });
        let mut writer = Writer::new(dialect);
        let mut resources: Vec<_> = state
            .resources
            .iter()
            .filter_map(|(addr, stored)| writer.resource(addr, stored))
            .collect();
        // Files order modules by their text. Within one module the model's order is right.
        resources.sort_by(|a, b| a.module.cmp(&b.module));
        Self {
            version: Some(crate::file::FORMAT),
            terraform_version: Some(snapshot.tool_version.clone()),
            serial: Some(snapshot.serial),
            lineage: Some(snapshot.lineage.clone()),
            outputs: Some(outputs.collect()),
            resources: Some(resources),
            check_results: Some(state.checks.as_deref().filter(|all| !all.is_empty()).map(checks)),
            extra: state.extra.clone(),
        }
    }
}

impl Output {
    pub(super) fn from_model(output: &OutputValue) -> Self {
        let mut value = output.value.unknown_as_null();
        if json::encode_type(&value.ty()).is_err() {
            value = Value::null(Type::Dynamic);
        }
        let ty = value.ty();
        Self {
            value: Some(encode(&value, &ty)),
            r#type: Some(ty),
            sensitive: output.sensitive.then_some(true),
            extra: Extra::default(),
        }
    }
}

/// Null stands in for infinity and for too deep a value: failing here would lose the whole state.
fn encode(value: &Value, ty: &Type) -> RawJson {
    json::encode(value, ty).unwrap_or_else(|_| "null".into()).into()
}

pub(super) struct Writer {
    dialect: Dialect,
    last_dependencies: (Arc<[ConfigResource]>, Arc<Vec<String>>),
}

impl Writer {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, last_dependencies: Default::default() }
    }

    fn resource(&mut self, addr: &AbsResource, stored: &ResourceState) -> Option<Resource> {
        let mode = match addr.resource.mode {
            addr::Mode::Managed => Mode::Managed,
            addr::Mode::Data => Mode::Data,
            addr::Mode::Ephemeral | addr::Mode::Action | addr::Mode::List => return None,
        };
        let objects = || {
            let instances = stored.instances.iter();
            instances.flat_map(|(key, instance)| instance.objects().map(move |found| (key, found)))
        };
        // With a provider's `for_each`, OpenTofu names the provider on each instance instead.
        let keyed = objects().any(|(_, (_, object))| !object.provider_key.is_none());
        let instances = objects().map(|(key, (deposed, object))| Instance {
            index_key: (!key.is_none()).then(|| key.clone()),
            deposed,
            provider: keyed.then(|| format!("{}{}", stored.provider, object.provider_key)),
            ..self.object(object)
        });
        Some(Resource {
            module: (!addr.module.is_root()).then(|| addr.module.to_string()),
            mode: Some(mode),
            r#type: Some(addr.resource.type_name.clone()),
            name: Some(addr.resource.name.clone()),
            each: None,
            provider: (!keyed).then(|| stored.provider.to_string()),
            instances: Some(instances.collect()),
            extra: stored.extra.clone(),
        })
    }

    pub fn object(&mut self, object: &Object) -> Instance {
        let (attributes, attributes_flat) = match &object.attributes {
            Attributes::Json(raw) => (Some(raw.clone()), None),
            Attributes::Flat(flat) => (None, (!flat.is_empty()).then(|| flat.clone())),
        };
        let mut paths: Vec<&Path> = object.sensitive_paths.iter().collect();
        paths.sort_by_cached_key(ToString::to_string);
        let knows_identity = self.dialect == Dialect::Terraform
            || object.identity.is_some()
            || object.identity_schema_version != 0;
        Instance {
            status: object.tainted.then_some(Status::Tainted),
            schema_version: Some(object.schema_version),
            attributes,
            attributes_flat,
            sensitive_attributes: Some(
                paths.iter().map(|path| path.0.iter().map(step).collect()).collect(),
            ),
            identity_schema_version: knows_identity.then_some(object.identity_schema_version),
            identity: object.identity.clone(),
            private: (!object.private.is_empty()).then(|| BASE64_STANDARD.encode(&object.private)),
            dependencies: (!object.dependencies.is_empty())
                .then(|| self.dependencies(&object.dependencies)),
            create_before_destroy: object.create_before_destroy.then_some(true),
            extra: object.extra.clone(),
            ..Instance::default()
        }
    }

    /// The instances of one resource come together, and share one list.
    fn dependencies(&mut self, resources: &Arc<[ConfigResource]>) -> Arc<Vec<String>> {
        if *resources != self.last_dependencies.0 {
            let mut texts: Vec<_> = resources.iter().map(ToString::to_string).collect();
            texts.sort();
            texts.dedup();
            self.last_dependencies = (resources.clone(), Arc::new(texts));
        }
        self.last_dependencies.1.clone()
    }
}

fn step(step: &value::Step) -> Step {
    let step_of = |kind, value| Step { r#type: Some(kind), value: Some(value), ..Step::default() };
    let index = |key: Value| step_of(StepKind::Index, encode(&key, &Type::Dynamic));
    match step {
        value::Step::Attribute(name) => {
            step_of(StepKind::GetAttr, encode(&Value::string(name.clone()), &Type::String))
        }
        value::Step::Key(key) => index(Value::string(key.clone())),
        value::Step::Index(position) => index(Value::number(*position)),
        value::Step::Element(element) => index(element.unknown_as_null()),
    }
}

pub(super) fn checks(results: &[CheckResult]) -> Vec<Check> {
    let check = |result: &CheckResult| {
        let objects = result.objects.iter().map(|object| CheckObject {
            object_addr: object.addr.clone(),
            status: object.status.name().into(),
            failure_messages: object.messages.clone(),
        });
        Check {
            object_kind: result.kind.name().into(),
            config_addr: result.config_addr.clone(),
            status: result.status.name().into(),
            objects: (!result.objects.is_empty()).then(|| objects.collect()),
        }
    };
    results.iter().map(check).collect()
}
