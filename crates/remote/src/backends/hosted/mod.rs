//! `backend "remote"` and the `cloud` block: workspaces on a server that may also run them.

mod api;
pub mod run;
mod settings;
mod state;

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::{Value, json};
use terrane_hosts::Host;
use terrane_net::Method;

use self::api::{Api, Resource, checked, document, link};
pub(crate) use self::settings::{CLOUD, REMOTE};
use crate::{Fault, Naming, Service, Slot, Surroundings};

#[derive(Clone, Copy, PartialEq)]
pub enum Flavor {
    /// `backend "remote"`, which is older and has no run variables or saved plans.
    Remote,
    Cloud,
}

#[derive(Clone)]
pub struct Hosted {
    api: Api,
    pub flavor: Flavor,
    pub host: Host,
    organization: String,
    mapping: Mapping,
    project: Option<String>,
    may_run_remotely: bool,
    surroundings: Surroundings,
}

/// Which of the organization's workspaces are ours, and what they are called here.
#[derive(Clone)]
enum Mapping {
    /// One, as `default`.
    Default(String),
    /// Those with this prefix, without it.
    Prefix(String),
    /// One, by its own name.
    Name(String),
    Tags(Tags),
}

#[derive(Clone)]
enum Tags {
    Names(Vec<String>),
    Pairs(BTreeMap<String, String>),
}

impl Tags {
    fn filters(&self) -> Vec<(String, String)> {
        match self {
            Self::Names(names) => vec![("search[tags]".into(), names.join(","))],
            Self::Pairs(pairs) => (pairs.iter().enumerate())
                .flat_map(|(index, (key, value))| {
                    [("key", key), ("value", value)].map(|(part, text)| {
                        (format!("filter[tagged][{index}][{part}]"), text.clone())
                    })
                })
                .collect(),
        }
    }

    /// The name of the relationship, and its body.
    fn relationship(&self) -> (&'static str, Value) {
        let (kind, all): (_, Vec<_>) = match self {
            Self::Names(names) => {
                ("tags", names.iter().map(|name| json!({ "name": name })).collect())
            }
            Self::Pairs(pairs) => {
                let pair = |(key, value)| json!({ "key": key, "value": value });
                ("tag-bindings", pairs.iter().map(pair).collect())
            }
        };
        let all =
            all.into_iter().map(|attributes| json!({ "type": kind, "attributes": attributes }));
        (kind, json!({ "data": all.collect::<Vec<_>>() }))
    }
}

fn runs_locally(workspace: &Resource) -> bool {
    workspace.text("execution-mode") == "local" || workspace.get("operations") == false
}

impl Hosted {
    /// The server's name for a workspace.
    pub fn full_name(&self, workspace: &str) -> String {
        match &self.mapping {
            Mapping::Default(name) => name.clone(),
            Mapping::Prefix(prefix) if !workspace.starts_with(prefix) => {
                format!("{prefix}{workspace}")
            }
            _ => workspace.to_owned(),
        }
    }

    async fn find_workspace(&self, full_name: &str) -> Result<Option<Resource>, Fault> {
        self.api.find(&["organizations", &self.organization, "workspaces", full_name]).await
    }

    async fn workspace(&self, full_name: &str) -> Result<Resource, Fault> {
        self.find_workspace(full_name).await?.ok_or_else(|| {
            Fault::Refused(format!(
                "{} has no workspace {full_name:?} in the organization {:?}, or the token may not \
                 see it. Check the names, or make it with \"terrane init\" or \"terrane \
                 workspace new\".",
                self.host, self.organization
            ))
        })
    }

    async fn find_project(&self, name: &str) -> Result<Option<Resource>, Fault> {
        let path = ["organizations", &self.organization, "projects"];
        let found = self.api.list(&path, &[("filter[names]".into(), name.into())]).await?;
        Ok(found.into_iter().find(|project| project.text("name") == name))
    }

    async fn create(&self, full_name: &str) -> Result<(), Fault> {
        let mut relationships = json!({});
        if let Mapping::Tags(tags) = &self.mapping {
            let (name, body) = tags.relationship();
            relationships[name] = body;
        }
        if let Some(name) = &self.project {
            let project = match self.find_project(name).await? {
                Some(project) => project,
                None => {
                    let body = document("projects", json!({ "name": name }), json!({}));
                    self.api.post(&["organizations", &self.organization, "projects"], &body).await?
                }
            };
            relationships["project"] = link("projects", project.id());
        }
        let body = document("workspaces", json!({ "name": full_name }), relationships);
        let created =
            self.api.post(&["organizations", &self.organization, "workspaces"], &body).await?;
        // A server that lacks this version refuses it, and the workspace keeps the default one.
        let version = json!({ "terraform-version": self.surroundings.dialect.version() });
        let body = document("workspaces", version, json!({}));
        self.api.send(Method::PATCH, &["workspaces", created.id()], &body).await.map(drop)
    }

    async fn add_tags(&self, workspace: &Resource, tags: &Tags) -> Result<(), Fault> {
        let (id, (_, body)) = (workspace.id(), tags.relationship());
        let (method, path) = match tags {
            Tags::Names(_) => (Method::POST, vec!["workspaces", id, "relationships", "tags"]),
            Tags::Pairs(_) => (Method::PATCH, vec!["workspaces", id, "tag-bindings"]),
        };
        checked(self.api.send(method, &path, &body).await?).map(drop)
    }
}

#[async_trait]
impl Service for Hosted {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(state::Versions::new(self.clone(), self.full_name(workspace))))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let (mut filters, prefix) = match &self.mapping {
            Mapping::Prefix(prefix) => {
                (vec![("search[name]".into(), prefix.clone())], prefix.as_str())
            }
            Mapping::Tags(tags) => (tags.filters(), ""),
            Mapping::Default(_) | Mapping::Name(_) => return Ok(Vec::new()),
        };
        if let Some(name) = &self.project {
            let Some(project) = self.find_project(name).await? else { return Ok(Vec::new()) };
            filters.push(("filter[project][id]".into(), project.id().into()));
        }
        let found =
            self.api.list(&["organizations", &self.organization, "workspaces"], &filters).await?;
        Ok(found
            .iter()
            .filter_map(|it| it.text("name").strip_prefix(prefix))
            .map(Into::into)
            .collect())
    }

    async fn create_workspace(&self, name: &str) -> Result<(), Fault> {
        let full_name = self.full_name(name);
        match (self.find_workspace(&full_name).await?, &self.mapping) {
            (None, _) => self.create(&full_name).await,
            (Some(workspace), Mapping::Tags(tags)) => self.add_tags(&workspace, tags).await,
            (Some(_), _) => Ok(()),
        }
    }

    fn naming(&self) -> Naming {
        match &self.mapping {
            Mapping::Default(_) => Naming::OnlyDefault,
            Mapping::Name(name) => Naming::Only(name.clone()),
            Mapping::Prefix(_) | Mapping::Tags(_) => Naming::NoDefault,
        }
    }

    fn hosted(&self) -> Option<&Hosted> {
        Some(self)
    }
}
