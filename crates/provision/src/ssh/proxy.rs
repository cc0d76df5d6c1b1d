//! Asks an HTTP or SOCKS5 proxy for a tunnel. The proxy resolves the name.

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_socks::tcp::Socks5Stream;

use super::Failure;
use crate::connection::{Address, Proxy, Scheme};

const LONGEST_REPLY: usize = 64 * 1024;

pub async fn tunnel(
    stream: TcpStream,
    proxy: &Proxy<'_>,
    to: Address<'_>,
) -> Result<TcpStream, Failure> {
    let [user, password] = [proxy.user, proxy.password].map(|it| it.map_or("", |text| text.raw));
    let account = (!user.is_empty() || !password.is_empty()).then_some((user, password));
    let target = (to.host.raw, to.port);
    let socks = match (proxy.scheme, account) {
        (Scheme::Http, _) => return http(stream, &to.authority(), account).await,
        (Scheme::Socks5, None) => Socks5Stream::connect_with_socket(stream, target).await,
        (Scheme::Socks5, Some(_)) => {
            Socks5Stream::connect_with_password_and_socket(stream, target, user, password).await
        }
    };
    socks.map(Socks5Stream::into_inner).map_err(|error| Failure::new(error.to_string()))
}

async fn http(
    mut stream: TcpStream,
    authority: &str,
    account: Option<(&str, &str)>,
) -> Result<TcpStream, Failure> {
    let mut request = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n");
    if let Some((user, password)) = account {
        let token = BASE64_STANDARD.encode(format!("{user}:{password}"));
        request += &format!("Proxy-Authorization: Basic {token}\r\n");
    }
    stream.write_all((request + "\r\n").as_bytes()).await?;
    // A byte at a time, because the server's greeting follows at once and is not ours to take.
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") && head.len() < LONGEST_REPLY {
        head.push(stream.read_u8().await?);
    }
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut response = httparse::Response::new(&mut headers);
    let is_whole = response.parse(&head).is_ok_and(|status| status.is_complete());
    Err(Failure::new(match response.code.filter(|_| is_whole) {
        Some(200..300) => return Ok(stream),
        Some(407) => "status 407; check `proxy_user_name` and `proxy_user_password`".into(),
        Some(status) => format!("status {status}"),
        None => "its answer is not HTTP; check `proxy_scheme` and `proxy_port`".into(),
    }))
}
