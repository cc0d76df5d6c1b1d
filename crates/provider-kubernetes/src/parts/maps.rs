//! Some keys of a map: labels, annotations or a config map's data.

use terrane_sdk::prelude::*;

use super::{Part, at, existing, slot, target, target_of_any_kind, template};
use crate::Client;
use crate::manifest::Address;

pub enum Maps {
    Annotations,
    ConfigMapData,
    Labels,
}

impl Maps {
    /// Each argument, with its path in the object.
    fn places(&self, resource: &Value) -> Vec<(&'static str, Vec<&'static str>)> {
        const ANNOTATIONS: &[&str] = &["metadata", "annotations"];
        match self {
            Self::Annotations => vec![
                ("annotations", ANNOTATIONS.to_vec()),
                ("template_annotations", [template(resource), ANNOTATIONS].concat()),
            ],
            Self::ConfigMapData => vec![("data", vec!["data"])],
            Self::Labels => vec![("labels", vec!["metadata", "labels"])],
        }
    }
}

fn entries<'a>(resource: &'a Value, argument: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let fields = resource.get(argument).and_then(Value::as_fields).into_iter();
    fields.flat_map(|it| it.iter()).filter_map(|(key, value)| Some((key.as_str(), value.text("")?)))
}

impl Part for Maps {
    fn kind(&self) -> Option<&'static str> {
        matches!(self, Self::ConfigMapData).then_some("ConfigMap")
    }

    fn schema(&self) -> Schema {
        let (table, doc) = match self {
            Self::Annotations => (
                target_of_any_kind()
                    .with([
                        string_map("annotations").doc("For the object itself."),
                        string_map("template_annotations").doc("For its template of pods."),
                    ])
                    .check(check::at_least_one_of(["annotations", "template_annotations"])),
                "Some annotations of an existing object.",
            ),
            Self::ConfigMapData => (
                target(Some(string("namespace").default("default")))
                    .with([string_map("data").required().doc("The keys to manage.")]),
                "Some keys of an existing config map.",
            ),
            Self::Labels => (
                target_of_any_kind()
                    .with([string_map("labels").required().doc("The labels to manage.")]),
                "Some labels of an existing object.",
            ),
        };
        Schema::legacy(table).doc(doc)
    }

    fn id(&self, address: Address, _: &Value) -> String {
        match self {
            Self::ConfigMapData => format!("{}/{}", address.namespace, address.name),
            _ => address.to_string(),
        }
    }

    fn remove(&self, resource: &Value, object: &mut Json) {
        for (argument, path) in self.places(resource) {
            if let Some(Json::Object(map)) = existing(object, &path) {
                entries(resource, argument).for_each(|(key, _)| drop(map.remove(key)));
            }
        }
    }

    fn add(&self, cx: &Call<Client>, object: &mut Json) -> Result<()> {
        for (argument, path) in self.places(&cx.object) {
            for (key, value) in entries(&cx.object, argument) {
                slot(object, &path)[key] = value.into();
            }
        }
        Ok(())
    }

    fn observe(&self, resource: &Value, object: &Json) -> Result<Option<Json>> {
        let ours = |(argument, path): (&'static str, Vec<&str>)| {
            let stored = |(key, _)| Some((key, at(object, &path).get(key)?.clone()));
            (argument, entries(resource, argument).filter_map(stored).collect::<Json>())
        };
        Ok(Some(self.places(resource).into_iter().map(ours).collect()))
    }
}
