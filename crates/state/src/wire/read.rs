//! From the wire to the model.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_addr::{
    self as addr, AbsResource, AddrError, ConfigResource, InstanceKey, ProviderConfig,
};
use terrane_value::{self as value, Number, Path, Type, Value, json};

use super::{Check, File, Instance, Mode, Output, Resource, Status, Step, StepKind};
use crate::{
    Attributes, CheckKind, CheckObject, CheckResult, CheckStatus, Object, OutputValue,
    ResourceState, Snapshot, State,
};

impl File {
    pub fn is_current(&self) -> bool {
        self.version == Some(crate::file::FORMAT)
            && (self.lineage.is_some() || self.resources.is_some())
    }

    pub fn into_model(self) -> Result<Snapshot, String> {
        let checks = self.check_results.flatten().map(checks);
        let mut state = State { checks, extra: self.extra, ..State::default() };
        for (name, output) in self.outputs.unwrap_or_default() {
            let value = output.to_model().map_err(|why| format!("The output {name:?} {why}."))?;
            if !output.extra.0.is_empty() {
                state.output_extra.insert(name.clone(), output.extra);
            }
            state.outputs.insert(name, value);
        }
        let mut reader = Reader::default();
        for resource in self.resources.unwrap_or_default() {
            reader.add_resource(resource, &mut state)?;
        }
        Ok(Snapshot {
            lineage: self.lineage.unwrap_or_default(),
            serial: self.serial.unwrap_or_default(),
            tool_version: self.terraform_version.unwrap_or_default(),
            state,
        })
    }
}

impl Output {
    pub(super) fn to_model(&self) -> Result<OutputValue, &'static str> {
        let ty = self.r#type.as_ref().ok_or("has no type")?;
        let text = self.value.as_ref().map_or("null", |raw| raw.as_str());
        let value = json::decode(text, ty).map_err(|_| "has a value that does not fit its type")?;
        Ok(OutputValue { value, sensitive: self.sensitive.unwrap_or_default() })
    }
}

/// Parses each distinct address once: large states repeat a few of them very often.
#[derive(Default)]
pub(super) struct Reader {
    providers: HashMap<String, (ProviderConfig, InstanceKey)>,
    resources: HashMap<String, ConfigResource>,
    last_dependencies: (Arc<Vec<String>>, Arc<[ConfigResource]>),
}

impl Reader {
    fn add_resource(&mut self, resource: Resource, state: &mut State) -> Result<(), String> {
        let (Some(mode), Some(type_name), Some(name)) =
            (resource.mode, resource.r#type, resource.name)
        else {
            return Err("A resource lacks its mode, type or name.".into());
        };
        let mode = match mode {
            Mode::Managed => addr::Mode::Managed,
            Mode::Data => addr::Mode::Data,
            Mode::Ephemeral => return Ok(()),
        };
        let module = parse(&resource.module.unwrap_or_default())?;
        let addr = AbsResource { module, resource: addr::Resource { mode, type_name, name } };
        let invalid = |why: String| {
            format!("The record of {} is invalid. {why}", addr.to_string().escape_debug())
        };

        for mut instance in resource.instances.unwrap_or_default() {
            let provider = instance.provider.take();
            let provider = provider.as_deref().or(resource.provider.as_deref()).unwrap_or_default();
            let (provider, provider_key) = self.provider(provider).map_err(invalid)?;
            let (key, deposed) = (instance.index_key.take().unwrap_or_default(), instance.deposed);
            let object = self.object(instance, provider_key).map_err(invalid)?;
            let stored = state.resources.entry(addr.clone()).or_insert_with(|| ResourceState {
                extra: resource.extra.clone(),
                ..ResourceState::new(provider.clone())
            });
            if stored.provider != provider {
                return Err(invalid("Its instances name different providers.".into()));
            }
            if stored
                .instances
                .entry(key.clone())
                .or_default()
                .replace(deposed, Some(object))
                .is_some()
            {
                return Err(invalid(format!("The instance {}{key} appears twice.", addr.resource)));
            }
        }
        Ok(())
    }

    fn provider(&mut self, text: &str) -> Result<(ProviderConfig, InstanceKey), String> {
        remember(&mut self.providers, text, |text| {
            ProviderConfig::parse_instance(text).map_err(|error| not_an_address(text, error))
        })
    }

    pub fn object(
        &mut self,
        instance: Instance,
        provider_key: InstanceKey,
    ) -> Result<Arc<Object>, String> {
        let flat = || Attributes::Flat(instance.attributes_flat.unwrap_or_default());
        let private = BASE64_STANDARD.decode(instance.private.unwrap_or_default());
        let paths = instance.sensitive_attributes.iter().flatten();
        let paths = paths.map(|steps| steps.iter().map(step).collect::<Option<_>>().map(Path));
        Ok(Arc::new(Object {
            attributes: instance.attributes.map_or_else(flat, Attributes::Json),
            schema_version: instance.schema_version.unwrap_or_default(),
            tainted: instance.status == Some(Status::Tainted),
            private: private.map_err(|_| "Its private data is not base64.")?,
            sensitive_paths: paths
                .collect::<Option<_>>()
                .ok_or("A sensitive path is malformed.")?,
            dependencies: self.dependencies(instance.dependencies)?,
            create_before_destroy: instance.create_before_destroy.unwrap_or_default(),
            identity: instance.identity,
            identity_schema_version: instance.identity_schema_version.unwrap_or_default(),
            provider_key,
            extra: instance.extra,
        }))
    }

    /// The instances of one resource come together, and share one list.
    fn dependencies(
        &mut self,
        texts: Option<Arc<Vec<String>>>,
    ) -> Result<Arc<[ConfigResource]>, String> {
        let Some(texts) = texts else { return Ok(Arc::default()) };
        if texts != self.last_dependencies.0 {
            let parsed = texts.iter().map(|text| {
                // Old tools recorded instance keys, which mean nothing here.
                remember(&mut self.resources, text, |text| {
                    Ok(parse::<addr::ResourceInstance>(text)?.config())
                })
            });
            let parsed = parsed.collect::<Result<_, _>>()?;
            self.last_dependencies = (texts, parsed);
        }
        Ok(self.last_dependencies.1.clone())
    }
}

fn remember<T: Clone>(
    known: &mut HashMap<String, T>,
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, String> {
    if let Some(found) = known.get(text) {
        return Ok(found.clone());
    }
    parse(text).inspect(|parsed| drop(known.insert(text.to_owned(), parsed.clone())))
}

fn parse<T: FromStr<Err = AddrError>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error| not_an_address(text, error))
}

fn not_an_address(text: &str, error: AddrError) -> String {
    format!("The address {text:?} cannot be read. {error}")
}

fn step(step: &Step) -> Option<value::Step> {
    let text = step.value.as_ref()?.as_str();
    if let StepKind::GetAttr = step.r#type? {
        return serde_json::from_str(text).ok().map(value::Step::Attribute);
    }
    let key: Value = json::decode(text, &Type::Dynamic).ok()?;
    let index = key.as_number().and_then(Number::to_i64).and_then(|index| index.try_into().ok());
    Some(match (key.as_str(), index) {
        (Some(text), _) => value::Step::Key(text.clone()),
        (_, Some(index)) => value::Step::Index(index),
        _ => value::Step::Element(key.clone()),
    })
}

/// Every apply records checks afresh, so kinds that a newer tool added are safely left out.
pub(super) fn checks(checks: Vec<Check>) -> Vec<CheckResult> {
    let status = |name: &str| {
        CheckStatus::ALL
            .into_iter()
            .find(|status| status.name() == name)
            .unwrap_or(CheckStatus::Unknown)
    };
    let result = |check: Check| {
        let objects = check.objects.into_iter().flatten().map(|object| CheckObject {
            addr: object.object_addr,
            status: status(&object.status),
            messages: object.failure_messages,
        });
        Some(CheckResult {
            kind: CheckKind::ALL.into_iter().find(|kind| kind.name() == check.object_kind)?,
            config_addr: check.config_addr,
            status: status(&check.status),
            objects: objects.collect(),
        })
    };
    checks.into_iter().filter_map(result).collect()
}
