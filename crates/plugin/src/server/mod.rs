//! Serves a provider over plugin protocol 6, as the program that a host starts.

mod calls;
mod listen;
pub(crate) mod schema;

use std::sync::Arc;

use terrane_os::process::exit;
use terrane_provider::{Provider, ProviderSchema};

use crate::error::AnyError;
use crate::handshake::{CLIENT_CERTIFICATE, COOKIE, PROTOCOL_VERSIONS};
use crate::tls;

/// Handlers mostly wait for an API, so more threads would only cost memory.
const MOST_THREADS: usize = 4;
/// Decoding recurses as deeply as a value nests, up to a stated limit.
const STACK_SIZE: usize = 64 << 20;

/// A provider to serve.
pub struct Server {
    pub schema: Arc<ProviderSchema>,
    /// Makes an instance that is not configured yet.
    pub start: Box<dyn Fn() -> Arc<dyn Provider> + Send + Sync>,
}

/// Who the server is for.
enum Audience {
    /// The one host that started it. With a certificate, nobody else can connect.
    Host { certificate: Option<String> },
    /// Any number of runs that are told where it listens, under any of these addresses.
    Debugger { addresses: Vec<String> },
}

impl Server {
    /// Whether a host started this process, and not a person.
    pub fn is_wanted() -> bool {
        variable(COOKIE.0).as_deref() == Some(COOKIE.1)
    }

    /// Gives the host its handshake, and serves until the host has finished or is gone. Then ends the process.
    pub fn serve(self) -> ! {
        let offered = variable(PROTOCOL_VERSIONS).unwrap_or_default();
        if !offered.split(',').any(|version| version.trim() == "6") {
            finish(Err("this provider needs plugin protocol 6 (Terraform 1.0 or later)".into()));
        }
        self.run(Audience::Host { certificate: variable(CLIENT_CERTIFICATE) })
    }

    /// Prints the value of `TF_REATTACH_PROVIDERS` that leads here, and serves until it is interrupted.
    pub fn debug(self, addresses: Vec<String>) -> ! {
        self.run(Audience::Debugger { addresses })
    }

    fn run(self, audience: Audience) -> ! {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads.min(MOST_THREADS)).thread_stack_size(STACK_SIZE);
        finish(builder.enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(listen::run(self, audience));
            runtime.shutdown_background();
            outcome
        }))
    }
}

impl Audience {
    /// The line that says where to connect.
    fn announcement(&self, socket: &str) -> Result<String, AnyError> {
        match self {
            Self::Host { certificate: None } => Ok(format!("1|6|unix|{socket}|grpc|")),
            Self::Host { .. } => {
                Ok(format!("1|6|unix|{socket}|grpc|{}", tls::certificate_base64()?))
            }
            Self::Debugger { addresses } => {
                let entry = serde_json::json!({
                    "Protocol": "grpc",
                    "ProtocolVersion": 6,
                    "Pid": std::process::id(),
                    // Keeps the host from ending this process after its run.
                    "Test": true,
                    "Addr": { "Network": "unix", "String": socket },
                });
                let all: serde_json::Value =
                    addresses.iter().map(|it| (it, entry.clone())).collect();
                let quoted = all.to_string().replace('\'', r"'\''");
                Ok(format!("export TF_REATTACH_PROVIDERS='{quoted}'"))
            }
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}

/// Ends the process, since the threads of abandoned calls may still run.
fn finish(outcome: Result<(), AnyError>) -> ! {
    if let Err(error) = &outcome {
        eprintln!("Error: cannot serve: {error}.");
    }
    exit(outcome.is_err().into())
}
