//! `login` and `logout`.

mod callback;
mod oauth;

use std::process::{Command, Stdio};

use serde::Deserialize;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_hosts::{Host, Hosts, TokenPlace, tokens_in_environment};
use terrane_net::{Request, Secret, Url, is_loopback, join, printable, redact};
use terrane_os::desktop::OPENER;
use terrane_syntax::Dialect;

use crate::context::{Context, OrReport};
use crate::providers;
use crate::ui::prompt::Question;

const OAUTH_SERVICE: &str = "login.v1";
/// HCP Terraform and its relatives make tokens on a web page.
const API_SERVICE: &str = "tfe.v2";

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub async fn login(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (hosts, host, place) = subject(context, diags)?;
    if !context.allows_input() {
        let detail = "Logging in needs a person. In automation, set a TF_TOKEN_ variable instead.";
        return Err(diags.fail(Diagnostic::error("Input is disabled", detail)));
    }
    context.begin_operation(diags)?;
    let token = context.interrupts.stop.run_until_cancelled(obtain(context, &hosts, &host, &place));
    let token = token.await.unwrap_or_else(|| Err("it was interrupted".into())).map_err(|reason| {
        Diagnostic::error("Login failed", format!("No token for {host} was kept: {reason}."))
    });
    hosts.store_token(&host, &token.or_report(diags)?).await.or_report(diags)?;
    context.view.say(&format!("\nSuccess! The token for {host} is in {place}."));
    Ok(())
}

pub async fn logout(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (hosts, host, place) = subject(context, diags)?;
    hosts.forget_token(&host).await.or_report(diags)?;
    context.view.say(&format!("Success! There is no token for {host} in {place} now."));
    context.view.advise("A token stays valid until you revoke it at its host.");
    Ok(())
}

/// The host, and where its token is kept, in words.
fn subject(context: &Context, diags: &mut Diagnostics) -> Result<(Hosts, Host, String), Reported> {
    let name = match (context.args.operands.first(), context.dialect()) {
        (Some(name), _) => name,
        (None, Dialect::Terraform) => "app.terraform.io",
        (None, Dialect::OpenTofu) => {
            let detail = format!("Name the host: terrane {} HOST.", context.args.name);
            return Err(diags.fail(Diagnostic::error("Missing operand", detail)));
        }
    };
    let host = Host::parse(name).or_report(diags)?;
    let hosts = providers::project(context, diags)?.cli.hosts;
    if tokens_in_environment(std::env::vars_os()).contains_key(&host) {
        let detail = format!("A TF_TOKEN_ variable is set for {host}, and wins over a kept token.");
        diags.push(Diagnostic::warning("The environment has a token", detail));
    }
    let place = match hosts.token_place(&host).or_report(diags)? {
        TokenPlace::File(path) => format!("{path:?}"),
        TokenPlace::Helper(name) => format!("the credentials helper {name:?}"),
        TokenPlace::Configuration(path) => {
            let detail = format!("{path:?} has a credentials block for {host}. Remove that first.");
            return Err(diags.fail(Diagnostic::error("The token is set by hand", detail)));
        }
    };
    Ok((hosts, host, place))
}

async fn obtain(context: &Context<'_>, hosts: &Hosts, host: &Host, place: &str) -> Outcome<Secret> {
    let services = hosts.services(host).await?;
    if let Some(settings) = services.raw(OAUTH_SERVICE) {
        let server = oauth::Server::new(settings, &services)?;
        get_consent(context, host, place).await?;
        return server.authorize(hosts.client(), |url| browse(context, url)).await;
    }
    if services.raw(API_SERVICE).is_none() {
        return Err("it offers no way to log in. Put its token in a TF_TOKEN_ variable".into());
    }
    let api = private(services.url(API_SERVICE)?)?;
    get_consent(context, host, place).await?;
    browse(context, &api.join("/app/settings/tokens?source=terraform-login")?);
    let question = Question {
        title: &format!("Token for {host}:"),
        explanation: "Make a token on that page, and paste it here.",
        secret: true,
        color: context.view.style.color,
    };
    let token = Secret::new(question.ask(&context.interrupts.stop).await?.trim());
    context.view.say(&format!("The token belongs to {}.", owner(hosts, &api, &token).await?));
    Ok(token)
}

async fn get_consent(context: &Context<'_>, host: &Host, place: &str) -> Outcome<()> {
    let question = Question {
        title: "Do you want to proceed?",
        explanation: &format!(
            "Your browser will open to get a token for {host}.\nIt will be kept in {place}.\n\
             Only 'yes' will be accepted to confirm."
        ),
        secret: false,
        color: context.view.style.color,
    };
    match question.ask(&context.interrupts.stop).await?.trim().eq_ignore_ascii_case("yes") {
        true => Ok(()),
        false => Err("the answer was not \"yes\"".into()),
    }
}

fn browse(context: &Context, url: &Url) {
    context.view.say(&format!("If no browser opens, go to:\n    {url}\n"));
    let mut opener = Command::new(OPENER);
    // The address has been shown, so a machine with no browser is no obstacle.
    let _ = opener
        .arg(url.as_str())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}

/// Refuses an address to which a token would travel in the clear.
fn private(url: Url) -> Outcome<Url> {
    match url.scheme() == "https" || is_loopback(&url) {
        true => Ok(url),
        false => Err(format!("{} does not use HTTPS", redact(&url)).into()),
    }
}

/// Checks a pasted token, by asking whose it is.
async fn owner(hosts: &Hosts, api: &Url, token: &Secret) -> Outcome<String> {
    #[derive(Deserialize)]
    struct Account {
        data: serde_json::Value,
    }
    if token.is_empty() {
        return Err("none was entered".into());
    }
    let request = Request::get(join(api, ["account", "details"])?).bearer(token);
    let response = hosts.client().send(request).await?;
    if response.status == 401 {
        return Err("the host does not accept it".into());
    }
    let Account { data } = response.success()?.json()?;
    Ok(printable(data["attributes"]["username"].as_str().unwrap_or("an account with no name")))
}
