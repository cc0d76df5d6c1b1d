//! Google Cloud credentials.

use terrane_cloud_auth::google::Settings;

use crate::settings::argument::{list, text};
use crate::{Argument, Arguments};

/// Each user declares `credentials` itself, because they read different variables for it.
pub const ARGUMENTS: &[Argument] = &[
    text("access_token").env(&["GOOGLE_OAUTH_ACCESS_TOKEN"]),
    text("impersonate_service_account")
        .env(&["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]),
    list("impersonate_service_account_delegates"),
];

pub fn settings(arguments: &Arguments) -> Settings {
    Settings {
        access_token: arguments.secret("access_token"),
        credentials: arguments.secret("credentials"),
        impersonate: arguments.owned("impersonate_service_account"),
        delegates: arguments.texts("impersonate_service_account_delegates"),
        universe_domain: None,
    }
}
