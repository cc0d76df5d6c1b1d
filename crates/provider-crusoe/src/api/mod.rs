//! The `provider` block, and the client that it becomes.

mod collection;
mod settings;
mod signing;

use terrane_sdk::net::{Client, Options, Response, Retry};
use terrane_sdk::prelude::*;
use terrane_sdk::{Api, Endpoint};

pub use self::collection::{Collection, Place};
use self::settings::Settings;
use self::signing::Signer;
use crate::Cx;
use crate::fields::{is_uuid, text};

pub struct Crusoe {
    rest: Rest,
    default_project: String,
}

impl Api for Crusoe {
    fn schema() -> Schema {
        Schema::new([
            string("profile")
                .doc("The table of `~/.crusoe/config` to use. Outranks `CRUSOE_PROFILE`."),
            string("project")
                .doc("The name or ID of the default project. Outranks `CRUSOE_DEFAULT_PROJECT`."),
            string("api_endpoint")
                .doc("The URL of the API, with its `/v1`. Outranks `CRUSOE_API_ENDPOINT`."),
        ])
        .doc(
            "Crusoe Cloud. The keys come from `CRUSOE_ACCESS_KEY_ID` and `CRUSOE_SECRET_KEY`, or \
             from a profile.",
        )
    }

    async fn configure(setup: &Setup) -> Result<Self> {
        let settings = Settings::gather(setup)?;
        let signer = Signer::new(settings.access_key.trim().into(), &settings.secret)?;
        let rest = Rest::new(&settings.endpoint).map_err(|error| {
            Error::new(format!("The api_endpoint or CRUSOE_API_ENDPOINT cannot be used: {error}."))
        })?;
        let rest = rest
            .client(Client::new(Options { retry: Retry::times(2), ..Options::default() })?)
            .authorize(move |request| signer.sign(request, jiff::Timestamp::now()))
            .explain(explain);
        let api = Self { rest, default_project: String::new() };
        match api.choose_project(setup, settings.project.as_deref()).await {
            Ok(default_project) => Ok(Self { default_project, ..api }),
            Err(error) => {
                let user = api.at("users/identities", &[]).get().await.unwrap_or_default();
                let hint = match user["identity"]["email"].as_str() {
                    Some(email) => format!(
                        "The keys are those of {email}. Name a project of theirs by the project \
                         argument, CRUSOE_DEFAULT_PROJECT or the profile's default_project."
                    ),
                    None => format!(
                        "Check the endpoint and the keys, in the environment and in the profile {:?}.",
                        settings.profile
                    ),
                };
                Err(Error::new(format!("{error}\n\n{hint}"))
                    .titled("Cannot find the Crusoe project"))
            }
        }
    }
}

impl Crusoe {
    /// A fixed path, then names that each stay one segment.
    pub fn at(&self, path: &str, names: &[&str]) -> Endpoint<'_> {
        self.rest.at(path.split('/').chain(names.iter().copied()))
    }

    pub fn in_project(&self, project: &str, path: &str, names: &[&str]) -> Endpoint<'_> {
        let below = path.split('/').chain(names.iter().copied());
        self.rest.at(["projects", project].into_iter().chain(below))
    }

    pub async fn projects(&self) -> Result<Vec<Json>> {
        list(self.at(PROJECTS, &[])).await
    }

    /// The ID of the user's only organization.
    pub async fn organization(&self) -> Result<String> {
        match &list(self.at("organizations/entities", &[])).await?[..] {
            [only] => Ok(text(&only["id"]).to_owned()),
            all => Err(Error::new(format!(
                "The user is in {} organizations, so it is not clear which is meant.",
                all.len()
            ))),
        }
    }

    async fn choose_project(&self, setup: &Setup, wanted: Option<&str>) -> Result<String> {
        let found = match wanted {
            Some(id) if is_uuid(id) => vec![having("id", self.at(PROJECTS, &[id]).get().await?)?],
            Some(name) => list(self.at(PROJECTS, &[]).query("project_name", name)).await?,
            None => self.projects().await?,
        };
        match (&found[..], wanted) {
            ([only], _) => {
                if wanted.is_none() {
                    let detail =
                        format!("None is set, so the only project, {}, is used.", only["name"]);
                    setup.warn("No default project", detail);
                }
                Ok(text(&only["id"]).to_owned())
            }
            ([], Some(name)) => Err(Error::new(format!("There is no project named {name:?}."))),
            ([], None) => Err(Error::new("There are no projects.")),
            (several, _) => {
                let mut names: Vec<_> = several.iter().map(|it| text(&it["name"])).collect();
                names.sort_unstable();
                let (count, some) = (names.len(), names[..names.len().min(5)].join(", "));
                Err(Error::new(format!("{count} projects could be meant, such as {some}.")))
            }
        }
    }
}

pub const PROJECTS: &str = "organizations/projects";

/// The object's project, or else the default one, which is then stored.
pub fn project(cx: &Cx) -> &str {
    let project = named_project(cx).unwrap_or(&cx.api.default_project);
    cx.set("project_id", project);
    project
}

fn named_project(cx: &Cx) -> Option<&str> {
    cx.text("project_id").ok()
}

/// Every page of a listing. An answer without `items` must not pass for proof that a thing is gone.
pub async fn list(endpoint: Endpoint<'_>) -> Result<Vec<Json>> {
    const NEXT: &str = "next_page_token";
    let items_of = |mut page: Json| match page.get_mut("items").map(Json::take) {
        Some(Json::Array(items)) => Ok(items),
        Some(Json::Null) => Ok(Vec::new()),
        _ => Err(lacking("items")),
    };
    endpoint.list_with(&items_of, NEXT, NEXT).await
}

/// The answer, unless it lacks what identifies it. An empty one must not pass for an object.
pub fn having(key: &str, answer: Json) -> Result<Json> {
    match text(&answer[key]) {
        "" => Err(lacking(key)),
        _ => Ok(answer),
    }
}

fn lacking(key: &str) -> Error {
    Error::new(format!("The API's answer is not what was expected: it has no {key}."))
}

fn explain(response: &Response) -> Error {
    match message(&response.json().unwrap_or_default()) {
        Some(message) => Error::new(format!("{message}\n\n{}", response.error())),
        None => response.error().into(),
    }
}

/// What an error's body says, without the gRPC status in front.
fn message(body: &Json) -> Option<String> {
    let whole = body["message"].as_str().filter(|message| !message.is_empty())?;
    let message = whole.split_once(" desc = ").map_or(whole, |(_, after)| after);
    Some(match (text(&body["code"]), body["error_id"].as_str()) {
        ("internal_error", Some(id)) => format!("{message} (error ID {id})"),
        _ => message.to_owned(),
    })
}
