//! The socket, its connections, and when to end.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::Request;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::RwLock;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::calls::Service;
use super::{Audience, Server};
use crate::error::AnyError;
use crate::grpc::{self, CallError};
use crate::socket_dir::SocketDir;
use crate::{tls, wire};

const SHUT_DOWN: &str = "/plugin.GRPCController/Shutdown";
const HEALTH: &str = "/grpc.health.v1.Health/Check";
/// Streams that a host opens and keeps. We have nothing to send on them.
const SILENT: [&str; 2] = [wire::STDIO_STREAM, "/plugin.GRPCBroker/StartStream"];

struct Shared {
    server: Server,
    /// A host has one instance. A debugger's runs each get their own, with their connection.
    hosted: Option<Arc<Service>>,
    acceptor: Option<TlsAcceptor>,
    finished: CancellationToken,
    /// Each call in flight holds this for reading.
    calls: Arc<RwLock<()>>,
}

pub(super) async fn run(server: Server, audience: Audience) -> Result<(), AnyError> {
    let (hosted, acceptor) = match &audience {
        Audience::Host { certificate } => {
            (Some(Service::new(&server)), certificate.as_deref().map(tls::acceptor).transpose()?)
        }
        Audience::Debugger { .. } => (None, None),
    };
    let (finished, calls) = (CancellationToken::new(), Arc::default());
    let shared = Arc::new(Shared { server, hosted, acceptor, finished, calls });
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);

    let folder = SocketDir::for_host().ok_or("no folder can be made for the socket")?;
    let socket = folder.path().join("plugin");
    let listener = UnixListener::bind(&socket)?;
    writeln!(std::io::stdout(), "{}", audience.announcement(&socket.to_string_lossy())?)?;
    let accept = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(shared.clone().admit(stream))),
                Err(error) => break error,
            }
        }
    };
    tokio::select! {
        error = accept => return Err(error.into()),
        () = shared.finished.cancelled() => {}
        _ = terminate.recv() => {}
        // Ctrl-C reaches the host too, which decides what becomes of the calls in flight.
        _ = interrupt.recv(), if shared.hosted.is_none() => {}
    }
    folder.remove();
    if let Some(service) = &shared.hosted {
        service.provider.stop().await;
        drop(shared.calls.write().await);
    }
    Ok(())
}

impl Shared {
    async fn admit(self: Arc<Self>, stream: UnixStream) {
        let Some(acceptor) = &self.acceptor else { return self.converse(stream).await };
        match acceptor.accept(stream).await {
            Ok(stream) => self.converse(stream).await,
            Err(error) => eprintln!("[WARN] a connection was refused: {error}"),
        }
    }

    async fn converse(self: &Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        // Hosts connect and hang up, to see whether a plugin is there.
        let Ok(mut connection) = grpc::accept(stream).await else { return };
        let service = self.hosted.clone().unwrap_or_else(|| Service::new(&self.server));
        let mut silent = Vec::new();
        while let Some(Ok((request, mut respond))) = connection.accept().await {
            match request.uri().path() {
                path if SILENT.contains(&path) => silent.push((request, respond)),
                SHUT_DOWN => {
                    grpc::answer(&mut respond, grpc::frame(&()));
                    silent.clear();
                    // The connection ends once the calls in flight have been answered.
                    connection.graceful_shutdown();
                    service.provider.stop().await;
                }
                _ => {
                    let (service, in_flight) =
                        (service.clone(), self.calls.clone().try_read_owned());
                    tokio::spawn(async move {
                        call(service, request, respond).await;
                        drop(in_flight);
                    });
                }
            }
        }
        service.provider.stop().await;
        // A host that was killed cannot ask us to end.
        if self.hosted.is_some() {
            self.finished.cancel();
        }
    }
}

async fn call(
    service: Arc<Service>,
    request: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
) {
    let (head, mut body) = request.into_parts();
    let outcome = async {
        let message = grpc::only_message(grpc::whole_body(&mut body).await?)?;
        match head.uri.path() {
            HEALTH => grpc::frame(&wire::Health { status: wire::SERVING }),
            path => service.answer(path, message).await,
        }
    };
    let outcome: Result<_, CallError> = outcome.await;
    grpc::answer(&mut respond, outcome);
}
