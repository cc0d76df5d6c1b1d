//! Journal entries. Objects, outputs and checks are written as in a state file.

use serde::{Deserialize, Serialize};
use terrane_addr::{DeposedKey, InstanceKey, ProviderConfig, ResourceInstance};
use terrane_syntax::Dialect;
use terrane_value::Str;

use super::read::{self, Reader};
use super::write::{self, Writer};
use super::{Check, Instance, Output};
use crate::{Entry as Model, Operation};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Creating(Slot),
    Updating(Slot),
    Deleting(Slot),
    Put {
        at: Slot,
        provider: ProviderConfig,
        #[serde(default, skip_serializing_if = "InstanceKey::is_none")]
        provider_key: InstanceKey,
        object: Option<Box<Instance>>,
    },
    Output {
        name: Str,
        value: Option<Output>,
    },
    Checks(Option<Vec<Check>>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Slot {
    address: ResourceInstance,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<DeposedKey>,
}

impl From<Model> for Entry {
    fn from(entry: Model) -> Self {
        match entry {
            Model::Intent { addr: address, deposed, operation } => match operation {
                Operation::Create => Self::Creating(Slot { address, deposed }),
                Operation::Update => Self::Updating(Slot { address, deposed }),
                Operation::Delete => Self::Deleting(Slot { address, deposed }),
            },
            Model::Put { addr: address, deposed, provider, object } => Self::Put {
                at: Slot { address, deposed },
                provider,
                provider_key: object
                    .as_ref()
                    .map(|object| object.provider_key.clone())
                    .unwrap_or_default(),
                object: object.map(|object| Writer::new(Dialect::Terraform).object(&object).into()),
            },
            Model::Output { name, value } => {
                Self::Output { name, value: value.as_ref().map(Output::from_model) }
            }
            Model::Checks(results) => Self::Checks(results.as_deref().map(write::checks)),
        }
    }
}

impl TryFrom<Entry> for Model {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let intent =
            |at: Slot, operation| Self::Intent { addr: at.address, deposed: at.deposed, operation };
        Ok(match entry {
            Entry::Creating(at) => intent(at, Operation::Create),
            Entry::Updating(at) => intent(at, Operation::Update),
            Entry::Deleting(at) => intent(at, Operation::Delete),
            Entry::Put { at, provider, provider_key, object } => {
                let object = object.map(|object| Reader::default().object(*object, provider_key));
                Self::Put {
                    addr: at.address,
                    deposed: at.deposed,
                    provider,
                    object: object.transpose()?,
                }
            }
            Entry::Output { name, value } => {
                Self::Output { name, value: value.as_ref().map(Output::to_model).transpose()? }
            }
            Entry::Checks(checks) => Self::Checks(checks.map(read::checks)),
        })
    }
}
