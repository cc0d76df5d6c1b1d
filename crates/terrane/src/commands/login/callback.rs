//! The listener on loopback to which the browser brings the host's answer.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use terrane_net::{Url, printable};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::Outcome;

const PATH: &str = "/login";
/// Browsers send every cookie of `localhost`, whatever its port.
const REQUEST_LIMIT: u64 = 1 << 20;

pub struct Callback {
    listener: TcpListener,
    pub url: String,
}

impl Callback {
    /// On the first free port of the range, or on any.
    pub async fn listen(ports: Option<(u16, u16)>) -> Outcome<Self> {
        let (first, last) = ports.unwrap_or_default();
        for port in first..=last {
            if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
                let url = format!("http://localhost:{}{PATH}", listener.local_addr()?.port());
                return Ok(Self { listener, url });
            }
        }
        Err(format!("no port from {first} to {last} is free for the browser's answer").into())
    }

    /// Waits for the request that has this `state`. Browsers also make idle connections and ask
    /// for icons, and any page can send one here, so other requests change nothing.
    pub async fn code(&self, state: &str) -> Outcome<String> {
        let mut visits = FuturesUnordered::new();
        let mut answer = loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.push(serve(accepted?.0, state)),
                Some(visit) = visits.next() => if let Some(answer) = visit {
                    break answer;
                },
            }
        };
        answer.remove("code").ok_or_else(|| {
            let reason = answer.get("error_description").or(answer.get("error"));
            format!("the host refused ({})", printable(reason.map_or("no code", |it| it))).into()
        })
    }
}

/// Answers one visit, and gives its [`awaited_fields`].
async fn serve(mut stream: TcpStream, state: &str) -> Option<HashMap<String, String>> {
    let mut lines = BufReader::new((&mut stream).take(REQUEST_LIMIT)).lines();
    let request = lines.next_line().await.ok()??;
    // Closing with headers unread would reset the connection before the browser has our page.
    while !lines.next_line().await.ok()??.is_empty() {}
    let fields = awaited_fields(&request, state);
    let (status, text) = match fields {
        Some(_) => {
            ("200 OK", "The host has answered. Close this page and go back to the terminal.")
        }
        None => ("400 Bad Request", "This is not the answer that terrane is waiting for."),
    };
    let head =
        format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len());
    // The answer counts even if the browser has gone.
    let _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}").as_bytes()).await;
    fields
}

/// The fields of the query, if this request line is the one that is awaited.
pub fn awaited_fields(request: &str, state: &str) -> Option<HashMap<String, String>> {
    let url = Url::parse(&format!("http://localhost{}", request.split(' ').nth(1)?)).ok()?;
    let fields: HashMap<_, _> = url.query_pairs().into_owned().collect();
    (url.path() == PATH && fields.get("state")? == state).then_some(fields)
}
