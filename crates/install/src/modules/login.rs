//! The login in a Git source's address. Git puts an address on the command lines of its helper
//! programs, where any user can read it, so the login travels in the environment.

use terrane_net::encode;
use tokio::process::Command;

use super::source::decode;

/// A credential helper that stores nothing. `printf` is part of the shell, and starts no process.
const HELPER: &str = r#"!f() { test "$1" != get ||
    printf 'username=%s\npassword=%s\n' "$TERRANE_GIT_USER" "$TERRANE_GIT_PASSWORD"; }; f"#;

pub(super) struct Login {
    /// `SCHEME://HOST`, to which alone the login is offered.
    site: String,
    /// The address without the login.
    pub url: String,
    user: String,
    password: Option<String>,
}

/// Where Git gets the password.
#[derive(Clone, Copy)]
pub(super) enum Password {
    /// Empty if the address has none, as when its user is a token.
    Written,
    /// From the user's credential helpers, or the terminal.
    Asked,
}

impl Login {
    pub fn of(url: &str) -> Option<Self> {
        let is_web = |scheme: &str| matches!(&*scheme.to_lowercase(), "http" | "https");
        let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| is_web(scheme))?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (login, host) = authority.rsplit_once('@')?;
        let (user, password) = login.split_once(':').map_or((login, None), |it| (it.0, Some(it.1)));
        let site = format!("{scheme}://{host}");
        let url = format!("{site}{path}");
        Some(Self { site, url, user: decode(user), password: password.map(decode) })
    }

    pub fn lacks_password(&self) -> bool {
        self.password.is_none()
    }

    /// Adds options, which go before Git's subcommand.
    pub fn offer(&self, password: Password, git: &mut Command) {
        // The user's rewriting of the bare address is not meant for one with its own login.
        let start = self.url.split('=').next().unwrap_or_default();
        git.arg("-c").arg(format!("url.{start}.insteadOf={start}"));
        let key = format!("credential.{}", self.site);
        // The failure to sign in is known by its English words.
        git.env("TERRANE_GIT_USER", &self.user).env("LANGUAGE", "en");
        match password {
            Password::Written => {
                git.env("TERRANE_GIT_PASSWORD", self.password.as_deref().unwrap_or_default());
                // An empty value puts the user's helpers aside.
                git.args(["-c", &format!("{key}.helper=")]);
                git.args(["-c", &format!("{key}.helper={HELPER}")])
            }
            Password::Asked => git.arg(format!("--config-env={key}.username=TERRANE_GIT_USER")),
        };
    }

    /// Git names the user whose password it could not ask for.
    pub fn cut_from(&self, said: &str) -> String {
        let cut = |text: &str, user: &str| text.replace(&format!("//{user}@"), "//");
        cut(&cut(said, &self.user), &encode(&self.user))
    }
}
