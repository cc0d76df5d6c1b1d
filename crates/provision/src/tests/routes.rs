//! Sessions through proxies and bastions.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::servers::{Policy, key, listen, splice};
use super::*;

const HIDDEN: &str = "hidden.localhost";

async fn http_proxy(_: usize, stream: TcpStream) -> io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    if !head.contains("\r\nProxy-Authorization: Basic bWU6cHc=\r\n") {
        return stream.write_all(b"HTTP/1.1 407 Who are you\r\n\r\n").await;
    }
    let rest = head.strip_prefix(&format!("CONNECT {HIDDEN}:")).unwrap();
    stream.write_all(b"HTTP/1.1 200 OK\r\nVia: test\r\n\r\n").await?;
    splice(stream, rest.split(' ').next().unwrap().parse().unwrap()).await
}

async fn socks_proxy(_: usize, mut stream: TcpStream) -> io::Result<()> {
    let request = [&[5, 1, 0, 3, HIDDEN.len() as u8], HIDDEN.as_bytes()].concat();
    let dialogue: [(&[u8], &[u8]); 3] =
        [(&[5, 2, 0, 2], &[5, 2]), (b"\x01\x02me\x02pw", &[1, 0]), (&request, &[])];
    for (expected, answer) in dialogue {
        let mut heard = vec![0; expected.len()];
        stream.read_exact(&mut heard).await?;
        assert_eq!(heard, expected);
        stream.write_all(answer).await?;
    }
    let port = stream.read_u16().await?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    splice(stream, port).await
}

fn through(scheme: &str, port: u16, password: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("host", text(HIDDEN)),
        ("proxy_scheme", text(scheme)),
        ("proxy_host", text("127.0.0.1")),
        ("proxy_port", text(port)),
        ("proxy_user_name", text("me")),
        ("proxy_user_password", text(password)),
    ]
}

#[tokio::test]
async fn proxies_carry_the_session() {
    let server = Server::start(Policy::default()).await;
    let (http, socks) = (listen(http_proxy).await, listen(socks_proxy).await);
    for (scheme, port) in [("", http), ("socks5", socks)] {
        assert_eq!(greet(&server, &through(scheme, port, "pw")).await.output(), ["hello"]);
    }
    let wrong = [through("http", http, "wrong"), vec![("timeout", text("2s"))]].concat();
    greet(&server, &wrong).await.assert_error("status 407");
}

#[tokio::test]
async fn a_bastion_behind_a_proxy_has_its_own_user_and_host_key() {
    let (target, bastion) =
        (Server::start(Policy::default()).await, Server::start(Policy::default()).await);
    let mut settings = through("http", listen(http_proxy).await, "pw");
    settings.extend([
        ("host", text("inner.localhost")),
        ("bastion_host", text(HIDDEN)),
        ("bastion_port", text(bastion.port)),
        ("bastion_user", text("guard")),
        ("bastion_host_key", text(key(0).public_key().to_openssh().unwrap())),
    ]);
    assert_eq!(greet(&target, &settings).await.output(), ["hello"]);
    assert_eq!(bastion.log(), ["password guard", "tunnel inner.localhost"]);
    settings.push(("bastion_host_key", text(key(5).public_key().to_openssh().unwrap())));
    greet(&target, &settings).await.assert_error("neither in `bastion_host_key`");
}
