//! Connecting to PostgreSQL, with the peers' defaults.

use std::error::Error as _;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use terrane_net::{Identity, Roots, Tls, Verify, printable};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::{self, Parameters};
use crate::settings::arguments::read_file;
use crate::{Fault, Surroundings};

/// What the driver reads by itself. Like the peers, we hand any unknown key to the server as a setting.
const DRIVER_KEYS: &[&str] = &[
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "host",
    "hostaddr",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "load_balance_hosts",
    "options",
    "password",
    "port",
    "sslnegotiation",
    "target_session_attrs",
    "user",
];

const UNSUPPORTED_KEYS: &[&str] = &["krbspn", "krbsrvname", "service", "sslcrl", "sslpassword"];

/// These keep a dead link from hanging a run, and an idle one from losing its lock to a firewall.
const DEFAULTS: &[(&str, &str)] = &[
    ("host", "localhost"),
    ("port", "5432"),
    ("application_name", "terrane"),
    ("connect_timeout", "30"),
    ("keepalives_idle", "30"),
];

pub(super) struct Database {
    config: Config,
    tls: MakeRustlsConnect,
    location: String,
    /// A connection that holds no lock, kept for the next user.
    idle: Mutex<Option<Client>>,
}

impl Database {
    pub fn new(conn_str: &str, surroundings: &Surroundings) -> Result<Self, Fault> {
        let mut given = parameters::read(conn_str, surroundings)?;
        if let Some(key) = UNSUPPORTED_KEYS.iter().find(|key| given.contains_key(**key)) {
            return Err(Fault::Refused(format!(
                "The connection parameter {key} is not supported."
            )));
        }
        for (key, value) in DEFAULTS {
            given.entry(key.to_string()).or_insert_with(|| value.to_string());
        }
        let user = given.get("user").cloned().or_else(|| surroundings.variable("USER"));
        let user = user.unwrap_or_default();
        let database = given.get("dbname").unwrap_or(&user).clone();
        let location = format!("postgres://{}:{}/{database}", given["host"], given["port"]);

        let home = PathBuf::from(surroundings.variable("HOME").unwrap_or_default());
        let passfile = given.remove("passfile").map_or_else(|| home.join(".pgpass"), PathBuf::from);
        // As with libpq, a file that others can read is not used.
        if !given.contains_key("password")
            && passfile.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 == 0)
        {
            let host = if given["host"].starts_with('/') { "localhost" } else { &given["host"] };
            let wanted = [host, &given["port"], &database, &user];
            let password = parameters::stored_password(&read_file(&passfile)?, wanted);
            given.extend(password.map(|password| ("password".to_owned(), password)));
        }

        let sends_name = given.remove("sslsni").is_none_or(|flag| flag != "0");
        let (mode, tls) = take_tls(&mut given, home.join(".postgresql"))?;
        let mut tls = tls.config()?;
        tls.enable_sni = sends_name;
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        let mut config = configure(given)?;
        config.ssl_mode(mode).tcp_user_timeout(Duration::from_secs(120));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), location, idle: Mutex::default() })
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    pub async fn connect(&self) -> Result<Client, Fault> {
        let idle = self.idle.lock().take();
        if let Some(client) = idle.filter(|client| !client.is_closed()) {
            return Ok(client);
        }
        Ok(self.open().await?)
    }

    /// Makes a run's first connection. Silence then is a wrong address rather than a passing fault,
    /// and nothing is at stake yet. A server that says it is busy is left to the next attempt.
    pub async fn reach(&self) -> Result<(), Fault> {
        match self.open().await {
            Ok(client) => self.keep(client),
            Err(error) => match (error.as_db_error().is_some(), error.into()) {
                (true, Fault::Transient { .. }) => {}
                (_, fault) => return Err(fault),
            },
        }
        Ok(())
    }

    async fn open(&self) -> Result<Client, tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    pub fn keep(&self, client: Client) {
        *self.idle.lock() = Some(client);
    }
}

/// `folder` has the files that are used when none is named.
fn take_tls(given: &mut Parameters, folder: PathBuf) -> Result<(SslMode, Tls), Fault> {
    let mode = given.remove("sslmode");
    let is_inline = given.remove("sslinline").is_some_and(|flag| flag == "true");
    let [root, certificate, key] =
        ["sslrootcert", "sslcert", "sslkey"].map(|key| given.remove(key));
    if mode.as_deref() == Some("disable") || given["host"].starts_with('/') {
        return Ok((SslMode::Disable, Tls::default()));
    }
    let pem = |given: Option<String>, usual| match given {
        Some(text) if is_inline => Ok(Some(text)),
        Some(path) => read_file(path.as_ref()).map(Some),
        None => {
            // To pass over an unreadable root would be to trust any server.
            let path = folder.join::<&str>(usual);
            path.exists().then(|| read_file(&path)).transpose()
        }
    };
    let wants_system = root.as_deref() == Some("system");
    let root = if wants_system { None } else { pem(root, "root.crt")? };
    let if_rooted = if root.is_some() { Verify::Issuer } else { Verify::Nothing };
    let (mode, verify) = match mode.as_deref() {
        Some("verify-full") => (SslMode::Require, Verify::Full),
        _ if wants_system => (SslMode::Require, Verify::Full),
        Some("verify-ca") => (SslMode::Require, Verify::Issuer),
        Some("require") | None => (SslMode::Require, if_rooted),
        Some("prefer" | "allow") => (SslMode::Prefer, if_rooted),
        Some(_) => {
            return Err(Fault::Refused(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full.".into(),
            ));
        }
    };
    let identity = match pem(certificate, "postgresql.crt")? {
        Some(certificate) => {
            let key = pem(key, "postgresql.key")?.unwrap_or_default().into();
            Some(Identity { certificate, key })
        }
        None => None,
    };
    let roots = root.map_or(Roots::System, Roots::Only);
    Ok((mode, Tls { roots, identity, verify, server_name: None }))
}

fn configure(given: Parameters) -> Result<Config, Fault> {
    let (mut known, settings): (Parameters, Parameters) =
        given.into_iter().partition(|(key, _)| DRIVER_KEYS.contains(&key.as_str()));
    let escape = |text: &str, special: char| {
        text.replace('\\', r"\\").replace(special, &format!("\\{special}"))
    };
    for (key, value) in settings {
        match key.as_str() {
            // These only tune the peers' driver.
            "binary_parameters"
            | "disable_prepared_binary_result"
            | "fallback_application_name" => {}
            _ => {
                let setting = format!(" -c {}", escape(&format!("{key}={value}"), ' '));
                known.entry("options".into()).or_default().push_str(&setting);
            }
        }
    }
    let pairs = known.iter().map(|(key, value)| format!("{key}='{}' ", escape(value, '\'')));
    Ok(pairs.collect::<String>().parse::<Config>()?)
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server error's detail may quote the row, and so the state.
        if let Some(error) = error.as_db_error() {
            let message = format!("PostgreSQL answered: {}.", printable(error.message()));
            // Two first runs can race to create the table.
            let races = [
                SqlState::UNIQUE_VIOLATION,
                SqlState::DUPLICATE_TABLE,
                SqlState::DUPLICATE_SCHEMA,
                SqlState::DUPLICATE_OBJECT,
            ];
            // Connection faults, rollbacks, exhausted resources, shutdowns.
            let classes = ["08", "40", "53", "57"];
            let is_passing = races.contains(error.code())
                || classes.iter().any(|class| error.code().code().starts_with(class));
            return if is_passing { Self::transient(message) } else { Self::Refused(message) };
        }
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        let message = format!("Cannot use PostgreSQL: {error}{cause}.");
        let io = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        // A refused certificate arrives as invalid data.
        if error.is_closed() || io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData) {
            Self::transient(message)
        } else {
            Self::Refused(message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_certificate_that_cannot_be_read_is_not_taken_for_absent() {
        let folder = tempfile::tempdir().unwrap();
        let take = || {
            let mut given = Parameters::from([("host".into(), "db".into())]);
            take_tls(&mut given, folder.path().into()).map(|(mode, _)| mode)
        };
        assert!(matches!(take(), Ok(SslMode::Require)));
        // How a certificate starts in DER, which is not text.
        std::fs::write(folder.path().join("root.crt"), b"\x30\x82").unwrap();
        assert!(matches!(take(), Err(Fault::Refused(reason)) if reason.contains("root.crt")));
    }
}
