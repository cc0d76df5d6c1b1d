//! The way to a machine: perhaps a proxy, perhaps a bastion, then the machine itself.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use russh::client::{self, ChannelOpenHandle, Config, Handle, Msg, Session};
use russh::keys::PublicKeyOrCertificate;
use russh::{Channel, Preferred};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::agent::Agent;
use super::host_key::Trust;
use super::login::Credentials;
use super::{Failure, proxy};
use crate::arguments::Text;
use crate::connection::{Address, Connection, Login, Platform};

/// A machine that is starting may drop packets, and is better asked again than waited for.
const DIAL_TIMEOUT: Duration = Duration::from_secs(15);
/// Leaves time for a person to touch a security key.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(120);
/// A server that is silent for two minutes is taken to be gone.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEPALIVES_MISSED: usize = 24;

pub struct Route<'a> {
    pub connection: &'a Connection<'a>,
    target: Hop<'a>,
    bastion: Option<Hop<'a>>,
    agent: Option<Agent>,
}

/// Dropping it closes the connections.
pub struct Link {
    pub target: Handle<Client>,
    _bastion: Option<Handle<Client>>,
}

impl<'a> Route<'a> {
    pub async fn prepare(
        connection: &'a Connection<'a>,
        agent_socket: Option<&Path>,
    ) -> Result<Self, Failure> {
        Ok(Self {
            connection,
            target: Hop::prepare(&connection.target)?,
            bastion: connection.bastion.as_ref().map(Hop::prepare).transpose()?,
            agent: Agent::find(connection, agent_socket).await?,
        })
    }

    pub fn forwards_agent(&self) -> bool {
        self.agent.is_some()
    }

    pub fn first_stop(&self) -> Address<'a> {
        self.bastion.as_ref().unwrap_or(&self.target).login.address
    }

    pub async fn open(&self) -> Result<Link, Failure> {
        let (first, agent) = (self.first_stop(), self.agent.as_ref());
        let stream = within(DIAL_TIMEOUT, self.dial(first)).await;
        let stream = stream.map_err(|it| it.during(format!("cannot reach {first}")))?;
        let Some(bastion) = &self.bastion else {
            let target = self.target.log_in(stream, agent, agent.cloned()).await?;
            return Ok(Link { target, _bastion: None });
        };
        let bastion = bastion.log_in(stream, agent, None).await?;
        let address = self.target.login.address;
        let (host, port) = (address.host.raw, address.port.into());
        let tunnel =
            async { Ok(bastion.channel_open_direct_tcpip(host, port, "0.0.0.0", 0).await?) };
        let tunnel = within(DIAL_TIMEOUT, tunnel).await;
        let tunnel =
            tunnel.map_err(|it| it.during(format!("the bastion cannot reach {address}")))?;
        let target = self.target.log_in(tunnel.into_stream(), agent, agent.cloned()).await?;
        Ok(Link { target, _bastion: Some(bastion) })
    }

    async fn dial(&self, address: Address<'_>) -> Result<TcpStream, Failure> {
        let Some(proxy) = &self.connection.proxy else { return connect(address).await };
        let tunnel = async { proxy::tunnel(connect(proxy.address).await?, proxy, address).await };
        tunnel.await.map_err(|it| it.during(format!("proxy {}", proxy.address)))
    }

    /// The lines that people and log filters know from Terraform.
    pub fn description(&self) -> String {
        let describe = |hop: &Hop| {
            let login = hop.login;
            format!(
                "  Host: {}\n  User: {}\n  Password: {}\n  Private key: {}\n  Certificate: {}\n  \
                 SSH Agent: {}\n  Checking Host Key: {}\n",
                login.address.host,
                login.user,
                login.password.is_some(),
                login.private_key.is_some(),
                login.certificate.is_some(),
                self.agent.is_some(),
                login.host_key.is_some(),
            )
        };
        let platform = match self.connection.platform {
            Platform::Unix => "unix",
            Platform::Windows => "windows",
        };
        let mut text = format!(
            "Connecting to remote host via SSH...\n{}  Target Platform: {platform}\n",
            describe(&self.target)
        );
        if let Some(bastion) = &self.bastion {
            text += &format!("Using configured bastion host...\n{}", describe(bastion));
        }
        if let Some(proxy) = &self.connection.proxy {
            text += &format!(
                "Using configured proxy host...\n  ProxyHost: {}\n  ProxyPort: {}\n  \
                 ProxyUserName: {}\n  ProxyUserPassword: {}\n",
                proxy.address.host,
                Text { raw: &proxy.address.port.to_string(), ..proxy.address.host },
                proxy.user.unwrap_or(Text::plain("")),
                proxy.password.is_some(),
            );
        }
        text
    }
}

async fn connect(address: Address<'_>) -> Result<TcpStream, Failure> {
    let stream = TcpStream::connect((address.host.raw, address.port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let outcome = timeout(limit, work).await;
    outcome.map_err(|_| Failure::new(format!("no answer in {} seconds", limit.as_secs())))?
}

/// One SSH server, with its keys parsed.
struct Hop<'a> {
    login: &'a Login<'a>,
    credentials: Credentials<'a>,
    trust: Option<Trust>,
}

impl<'a> Hop<'a> {
    fn prepare(login: &'a Login<'a>) -> Result<Self, Failure> {
        Ok(Self { login, credentials: Credentials::parse(login)?, trust: Trust::parse(login)? })
    }

    async fn log_in(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        agent: Option<&Agent>,
        forwarded: Option<Agent>,
    ) -> Result<Handle<Client>, Failure> {
        let mut config = Config::default();
        config.preferred = self.trust.as_ref().map_or(Preferred::DEFAULT, Trust::preferences);
        config.keepalive_interval = Some(KEEPALIVE_INTERVAL);
        config.keepalive_max = KEEPALIVES_MISSED;
        let client = Client { trust: self.trust.clone(), forwarded };
        let work = async {
            let mut session = client::connect_stream(Arc::new(config), stream, client).await?;
            self.credentials.present(&mut session, agent).await?;
            Ok(session)
        };
        let Login { user, address, .. } = self.login;
        let outcome = within(LOGIN_TIMEOUT, work).await;
        outcome.map_err(|it| it.during(format!("SSH login failed ({user}@{address})")))
    }
}

/// Answers what a server asks of us.
pub struct Client {
    trust: Option<Trust>,
    forwarded: Option<Agent>,
}

impl client::Handler for Client {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        self.trust.as_ref().map_or(Ok(()), |trust| trust.check(shown)).map(|()| true)
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Failure> {
        // Dropping the reply refuses the channel.
        if let Some(agent) = self.forwarded.clone() {
            reply.accept().await;
            tokio::spawn(agent.serve(channel));
        }
        Ok(())
    }
}
