//! The user's SSH agent, which signs for us and for the scripts that we run.

use std::path::{Path, PathBuf};
use std::{fs, io};

use russh::Channel;
use russh::client::Msg;
use russh::keys::PublicKey;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use tokio::net::UnixStream;

use super::Failure;
use super::login::parse_private_key;
use crate::connection::Connection;

#[derive(Clone)]
pub struct Agent {
    socket: PathBuf,
    /// A key's comment, the end of one, or the path of its file.
    favourite: Option<String>,
}

impl Agent {
    /// A missing agent is a failure only if the configuration asks for one.
    pub async fn find(
        connection: &Connection<'_>,
        socket: Option<&Path>,
    ) -> Result<Option<Self>, Failure> {
        if connection.agent == Some(false) {
            return Ok(None);
        }
        let favourite = connection.agent_identity.map(|text| text.raw.to_owned());
        let absence = match socket.map(|socket| Self { socket: socket.into(), favourite }) {
            None => "SSH_AUTH_SOCK is not set".to_owned(),
            Some(agent) => match agent.client().await {
                Ok(_) => return Ok(Some(agent)),
                Err(error) => format!("no agent answers at SSH_AUTH_SOCK: {error}"),
            },
        };
        connection
            .agent
            .map_or(Ok(None), |_| Err(Failure::new(format!("`agent` is true, but {absence}."))))
    }

    pub async fn client(&self) -> io::Result<AgentClient<UnixStream>> {
        UnixStream::connect(&self.socket).await.map(AgentClient::connect)
    }

    /// The favourite comes first, since a server allows only a few attempts. An agent that fails
    /// has no keys, which leaves the other ways to log in.
    pub async fn identities(&self) -> Vec<AgentIdentity> {
        let Ok(mut client) = self.client().await else { return Vec::new() };
        let mut identities = client.request_identities().await.unwrap_or_default();
        if let Some(favourite) = &self.favourite {
            let filed = key_in(favourite).or_else(|| key_in(&format!("{favourite}.pub")));
            identities.sort_by_key(|it| {
                let is_filed =
                    filed.as_ref().is_some_and(|key| key.key_data() == it.public_key().key_data());
                (!is_filed && it.comment() != favourite, !it.comment().ends_with(favourite))
            });
        }
        identities
    }

    /// Joins a forwarding channel to the agent until either closes.
    pub async fn serve(self, channel: Channel<Msg>) -> io::Result<()> {
        let mut remote = channel.into_stream();
        let mut local = UnixStream::connect(&self.socket).await?;
        tokio::io::copy_bidirectional(&mut remote, &mut local).await.map(drop)
    }
}

fn key_in(path: &str) -> Option<PublicKey> {
    let text = fs::read_to_string(terrane_expr::functions::from_home(path)).ok()?;
    let private = || parse_private_key(&text).ok().map(|key| key.public_key().clone());
    PublicKey::from_openssh(&text).ok().or_else(private)
}
