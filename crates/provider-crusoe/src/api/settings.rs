//! Where the keys, the project and the endpoint come from: arguments, then variables, then a profile.

use std::path::Path;

use terrane_sdk::net::Secret;
use terrane_sdk::{Access, Error, Result, Setup};
use toml::de::DeTable;

const DEFAULT_PROFILE: &str = "default";
const DEFAULT_ENDPOINT: &str = "https://api.cloud.crusoe.ai/v1";
const FORMER_ENDPOINTS: [&str; 2] =
    ["https://api.crusoecloud.com/v1alpha5", "https://api.crusoecloud.com/v1"];

pub struct Settings {
    pub profile: String,
    pub access_key: String,
    pub secret: Secret,
    pub project: Option<String>,
    pub endpoint: String,
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Sources<'a> {
    argument: Lookup<'a>,
    variable: Lookup<'a>,
    file: &'a DeTable<'a>,
    /// How messages speak of the file.
    file_name: &'a str,
}

impl Settings {
    pub fn gather(setup: &Setup) -> Result<Self> {
        for name in ["profile", "project"] {
            if setup.config.text(name) == Some("") {
                let detail = "It counts as not set, so the environment or the profile decides.";
                setup.warn(format!("The argument {name} is empty"), detail);
            }
        }
        let path = setup.env("HOME").map(|home| Path::new(&home).join(".crusoe/config"));
        let text =
            path.as_ref().map_or(Err(std::io::ErrorKind::NotFound.into()), std::fs::read_to_string);
        let mut file_name = path.unwrap_or_else(|| "~/.crusoe/config".into()).display().to_string();
        let file =
            text.as_deref().map_err(ToString::to_string).and_then(parse).unwrap_or_else(|fault| {
                file_name += &format!(" (not read: {fault})");
                // The variables alone are a whole configuration, so a missing file is no news.
                if !text.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
                    setup.warn(
                        "The Crusoe profiles are ignored",
                        format!("They are in {file_name}."),
                    );
                }
                DeTable::default()
            });
        let argument = &|name: &str| setup.config.text(name).map(str::to_owned);
        let variable = &|name: &str| setup.env(name);
        let settings =
            Sources { argument, variable, file: &file, file_name: &file_name }.settings()?;
        let profile = settings.profile.as_str();
        if profile != DEFAULT_PROFILE && file.get(profile).is_none() {
            let detail = format!(
                "{file_name} has no profile {profile:?}, so the keys are those of the environment."
            );
            setup.warn("No such Crusoe profile", detail);
        }
        Ok(settings)
    }
}

/// The fault names a line, and quotes nothing, because the file holds secrets.
fn parse(text: &str) -> Result<DeTable<'_>, String> {
    DeTable::parse(text).map(|table| table.into_inner()).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {} is not valid TOML", before.matches('\n').count() + 1)
    })
}

fn entry(table: &DeTable, key: &str) -> Option<String> {
    Some(table.get(key)?.get_ref().as_str()?.to_owned())
}

fn first<const N: usize>(candidates: [Option<String>; N]) -> Option<String> {
    candidates.into_iter().flatten().find(|text| !text.is_empty())
}

impl Sources<'_> {
    fn settings(&self) -> Result<Settings> {
        let Self { argument, variable, file, file_name } = self;
        let profile =
            first([argument("profile"), variable("CRUSOE_PROFILE"), entry(file, "profile")]);
        let profile = profile.unwrap_or_else(|| DEFAULT_PROFILE.into());
        let table = file.get(profile.as_str()).and_then(|table| table.get_ref().as_table());
        let stored = |key| entry(table?, key);

        let key = |what, name, key| {
            first([variable(name), stored(key)]).ok_or_else(|| {
                let detail = format!(
                    "It is not in the variable {name}, nor is there {key} in the profile {profile:?} \
                     of {file_name}. Set one of them."
                );
                Error::new(detail).titled(format!("No Crusoe {what}"))
            })
        };
        let access_key = key("access key", "CRUSOE_ACCESS_KEY_ID", "access_key_id");
        let (access_key, secret) =
            match (access_key, key("secret key", "CRUSOE_SECRET_KEY", "secret_key")) {
                (Err(first), Err(second)) => return Err(first.and(second)),
                (access_key, secret) => (access_key?, secret?.into()),
            };

        let project = first([
            argument("project"),
            variable("CRUSOE_DEFAULT_PROJECT"),
            stored("default_project"),
        ]);
        let endpoint = first([
            argument("api_endpoint"),
            variable("CRUSOE_API_ENDPOINT"),
            stored("api_endpoint"),
        ]);
        let endpoint = endpoint.filter(|url| !FORMER_ENDPOINTS.contains(&url.as_str()));
        let endpoint = endpoint.unwrap_or_else(|| DEFAULT_ENDPOINT.into());
        Ok(Settings { profile, access_key, secret, project, endpoint })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "\u{feff}profile = 'top'\r\n\
        top = { access_key_id = 'top-key', secret_key = 's', default_project = 'top-project' }\r\n\
        [other]\r\naccess_key_id = 'other-key'\r\nsecret_key = 's'\r\napi_endpoint = 'other-url'\r\n";

    /// The key, project and endpoint. Lower-case names are arguments, and others are variables.
    fn chosen(file: &str, given: &[(&str, &str)]) -> String {
        let look = &|name: &str| Some(given.iter().find(|it| it.0 == name)?.1.to_owned());
        let sources =
            Sources { argument: look, variable: look, file: &parse(file).unwrap(), file_name: "" };
        let it = sources.settings().unwrap();
        format!("{} {} {}", it.access_key, it.project.unwrap_or_default(), it.endpoint)
    }

    #[test]
    fn arguments_outrank_variables_which_outrank_the_profile() {
        let usual = format!("top-key top-project {DEFAULT_ENDPOINT}");
        let other = ("CRUSOE_PROFILE", "other");
        let variables = [
            other,
            ("CRUSOE_ACCESS_KEY_ID", "env-key"),
            ("CRUSOE_DEFAULT_PROJECT", "env-project"),
            ("CRUSOE_API_ENDPOINT", "env-url"),
        ];
        let arguments = [("project", "my-project"), ("api_endpoint", "my-url")];
        assert_eq!(chosen(FILE, &[]), usual);
        assert_eq!(chosen(FILE, &[other, ("profile", "")]), "other-key  other-url");
        assert_eq!(chosen(FILE, &[other, ("profile", "top")]), usual);
        assert_eq!(chosen(FILE, &variables), "env-key env-project env-url");
        assert_eq!(
            chosen(FILE, &[&variables[..], &arguments].concat()),
            "env-key my-project my-url"
        );
        assert!(chosen("[default]\naccess_key_id = 'k'\nsecret_key = 's'", &[]).starts_with("k "));
    }

    #[test]
    fn only_the_exact_former_endpoints_are_replaced() {
        for former in FORMER_ENDPOINTS {
            assert!(chosen(FILE, &[("api_endpoint", former)]).ends_with(DEFAULT_ENDPOINT));
            let longer = format!("{former}/");
            assert!(chosen(FILE, &[("api_endpoint", &longer)]).ends_with(&longer));
        }
    }
}
