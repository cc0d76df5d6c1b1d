//! The arguments of `backend "remote"` and of the `cloud` block.

use std::collections::BTreeMap;

use terrane_hosts::Host;
use terrane_net::Retry;
use terrane_syntax::Dialect::{OpenTofu, Terraform};

use super::api::Api;
use super::{Flavor, Hosted, Mapping, Tags};
use crate::access::retry::patiently;
use crate::settings::argument::{any, block, set, text};
use crate::{Argument, Arguments, Fault, Kind, Service};

pub const REMOTE: Kind = Kind {
    name: "remote",
    arguments: &[
        text("hostname"),
        text("organization").required(),
        text("token"),
        block("workspaces", &[text("name"), text("prefix")]),
    ],
    connect: |arguments| Box::pin(connect(Flavor::Remote, arguments)),
};

pub const CLOUD: Kind = Kind {
    name: "cloud",
    arguments: &[
        text("hostname").env(&["TF_CLOUD_HOSTNAME"]),
        text("organization").required().env(&["TF_CLOUD_ORGANIZATION"]),
        text("token"),
        block("workspaces", CLOUD_WORKSPACES),
    ],
    connect: |arguments| Box::pin(connect(Flavor::Cloud, arguments)),
};

const CLOUD_WORKSPACES: &[Argument] =
    &[text("name"), text("project"), any("tags").only(Terraform), set("tags").only(OpenTofu)];

fn refuse<T>(message: &str) -> Result<T, Fault> {
    Err(Fault::Refused(message.to_owned()))
}

async fn connect(flavor: Flavor, arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    let surroundings = &arguments.surroundings;
    let (mapping, project) = match flavor {
        Flavor::Remote => (remote_mapping(arguments)?, None),
        Flavor::Cloud => {
            let project = arguments.nested("workspaces").and_then(|block| block.text("project"));
            let project = project.map(str::to_owned).or(surroundings.variable("TF_CLOUD_PROJECT"));
            (cloud_mapping(arguments)?, project)
        }
    };
    let host = match (arguments.text("hostname"), surroundings.dialect) {
        (Some(name), _) => Host::parse(name)?,
        (None, Terraform) => Host::parse("app.terraform.io")?,
        (None, OpenTofu) => return refuse("hostname must be set, as OpenTofu has no default."),
    };
    let hosts = (surroundings.hosts)()?;
    let token = match arguments.secret("token") {
        None => hosts.token(&host).await?,
        given => given,
    };
    let Some(token) = token else {
        return refuse(&format!("There is no token for {host}. Run \"terrane login {host}\"."));
    };
    // Some servers only keep states, and offer no runs.
    let services = hosts.services(&host).await?;
    let (base, has_runs) = match services.url("tfe.v2") {
        Ok(base) => (base, true),
        Err(error) => (services.url("state.v2").map_err(|_| error)?, false),
    };
    let mut headers = vec![("terraform-version", surroundings.dialect.version())];
    headers.extend((flavor == Flavor::Cloud).then_some(("x-terraform-integration", "cloud")));
    let client = super::api::client(Retry::NEVER)?;
    let hosted = Hosted {
        api: Api { client, base, token, headers },
        flavor,
        host,
        organization: arguments.string("organization"),
        mapping,
        project,
        may_run_remotely: has_runs && surroundings.variable("TF_FORCE_LOCAL_BACKEND").is_none(),
        surroundings: surroundings.clone(),
    };
    if let (Mapping::Tags(_), Some(name)) = (&hosted.mapping, surroundings.variable("TF_WORKSPACE"))
        && !patiently!(hosted.patience(), hosted.workspaces())?.contains(&name)
        && patiently!(hosted.patience(), hosted.find_workspace(&name))?.is_some()
    {
        return refuse(
            "TF_WORKSPACE names a workspace that lacks the tags, or is in another project.",
        );
    }
    Ok(Box::new(hosted))
}

fn remote_mapping(arguments: &Arguments) -> Result<Mapping, Fault> {
    let text = |name| arguments.nested("workspaces")?.owned(name);
    match (text("name"), text("prefix")) {
        (Some(name), None) => Ok(Mapping::Default(name)),
        (None, Some(prefix)) => Ok(Mapping::Prefix(prefix)),
        _ => refuse("The workspaces block needs either name or prefix."),
    }
}

fn cloud_mapping(arguments: &Arguments) -> Result<Mapping, Fault> {
    let block = arguments.nested("workspaces");
    let name = block.and_then(|block| block.text("name")).map(str::to_owned);
    let tags = block.map(tags).transpose()?.flatten();
    match (name, tags, arguments.surroundings.variable("TF_WORKSPACE")) {
        (Some(_), Some(_), _) => refuse("The workspaces block cannot have both name and tags."),
        (Some(name), _, Some(chosen)) if name != chosen => {
            refuse("TF_WORKSPACE names another workspace than the workspaces block does.")
        }
        (_, Some(tags), _) => Ok(Mapping::Tags(tags)),
        (Some(name), ..) | (.., Some(name)) => Ok(Mapping::Name(name)),
        _ => refuse("The workspaces block needs name or tags, unless TF_WORKSPACE is set."),
    }
}

fn tags(block: &Arguments) -> Result<Option<Tags>, Fault> {
    let value = block.value("tags");
    let is_collection = value.as_seq().is_some() || value.as_fields().is_some();
    let is_strings = is_collection && value.children().iter().all(|it| it.as_str().is_some());
    if !value.is_null() && !is_strings {
        return refuse("tags must be a list of strings, or a map of strings.");
    }
    let pairs: BTreeMap<_, _> = block.map("tags");
    Ok(match block.texts("tags") {
        names if names.is_empty() => None,
        names if pairs.is_empty() => Some(Tags::Names(names)),
        _ => Some(Tags::Pairs(pairs)),
    })
}

impl From<terrane_hosts::Error> for Fault {
    fn from(error: terrane_hosts::Error) -> Self {
        Self::Refused(error.to_string())
    }
}
