//! The events that mark the steps of `init -json`.

use std::collections::BTreeMap;

use terrane_syntax::Dialect;

use super::stream::info;

#[derive(Clone, Copy, Debug)]
pub enum InitStep {
    Copying,
    Modules,
    UpgradingModules,
    Backend,
    Providers,
    LockCreated,
    LockChanged,
    Empty,
    Success,
}

impl InitStep {
    /// Terraform gives each step a code, and OpenTofu none.
    pub fn event(self, message: &str, dialect: Dialect) -> String {
        let code = match self {
            Self::Copying => "copying_configuration_message",
            Self::Modules => "initializing_modules_message",
            Self::UpgradingModules => "upgrading_modules_message",
            Self::Backend => "initializing_backend_message",
            Self::Providers => "initializing_provider_plugin_from_config_message",
            Self::LockCreated => "lock_info",
            Self::LockChanged => "dependencies_lock_changes_info",
            Self::Empty => "output_init_empty_message",
            Self::Success => "output_init_success_message",
        };
        let (kind, fields) = match dialect {
            Dialect::Terraform => ("init_output", BTreeMap::from([("message_code", code)])),
            Dialect::OpenTofu => ("output", BTreeMap::new()),
        };
        info(dialect, kind, message, fields)
    }
}
