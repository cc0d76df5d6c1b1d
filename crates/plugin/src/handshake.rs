//! The line by which a plugin says where it listens, and the connection that follows from it.

use std::net::SocketAddr;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

use crate::error::AnyError;
use crate::grpc::Channel;
use crate::tls;
use crate::wire::Protocol;

/// The variable that tells a plugin that it was started by a host, not by a person, and its value.
pub const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
pub const CLIENT_CERTIFICATE: &str = "PLUGIN_CLIENT_CERT";
pub const PROTOCOL_VERSIONS: &str = "PLUGIN_PROTOCOL_VERSIONS";
pub const SOCKET_DIR: &str = "PLUGIN_UNIX_SOCKET_DIR";

const QUOTED_CHARACTERS: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Handshake {
    pub protocol: Protocol,
    address: Address,
    certificate: Option<Vec<u8>>,
    /// Whether we started the plugin.
    is_ours: bool,
}

#[derive(Debug, PartialEq)]
enum Address {
    Unix(PathBuf),
    Loopback(SocketAddr),
}

impl Handshake {
    /// Reads `1|PROTOCOL|NETWORK|ADDRESS|grpc|CERTIFICATE`.
    pub fn parse(line: &str, wants_tls: bool) -> Result<Self, AnyError> {
        let fields: Vec<_> = line.trim().split('|').collect();
        let ["1", version, network, address, rest @ ..] = fields.as_slice() else {
            let start: String = line.trim().chars().take(QUOTED_CHARACTERS).collect();
            return Err(format!("its first line is not a plugin's handshake: {start:?}").into());
        };
        let plain = Self { is_ours: true, ..Self::given(version, network, address)? };
        let certificate = match rest {
            ["grpc", ..] if !wants_tls => return Ok(plain),
            ["grpc", certificate, ..] => {
                STANDARD_NO_PAD.decode(certificate.trim_end_matches('=')).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        if certificate.is_empty() {
            return Err("it does not offer gRPC with a TLS certificate".into());
        }
        Ok(Self { certificate: Some(certificate), ..plain })
    }

    /// For a plugin that is already running.
    pub fn given(version: &str, network: &str, address: &str) -> Result<Self, AnyError> {
        let protocol = version.parse().ok().and_then(Protocol::from_number).ok_or_else(|| {
            format!("it speaks plugin protocol {version:?}, not 5 or 6; choose another version of the provider")
        })?;
        let address = match (network, address.parse::<SocketAddr>()) {
            ("unix", _) => Address::Unix(address.into()),
            ("tcp", Ok(address)) if address.ip().is_loopback() => Address::Loopback(address),
            _ => {
                return Err(
                    format!("it listens at {address:?}, which is not a local socket").into()
                );
            }
        };
        Ok(Self { protocol, address, certificate: None, is_ours: false })
    }

    pub async fn connect(self) -> Result<Channel, AnyError> {
        match &self.address {
            Address::Unix(path) => {
                let stream = UnixStream::connect(path).await;
                if self.is_ours {
                    // We connect only once, and a plugin that is killed cannot tidy up.
                    terrane_os::socket::unlink(path);
                }
                self.open(stream?).await
            }
            Address::Loopback(address) => {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                self.open(stream).await
            }
        }
    }

    async fn open(
        self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Channel, AnyError> {
        Ok(match self.certificate {
            Some(certificate) => Channel::open(tls::connect(stream, certificate).await?).await?,
            None => Channel::open(stream).await?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_kinds_of_address() {
        let unix = Handshake {
            protocol: Protocol::V5,
            address: Address::Unix("/t/p".into()),
            certificate: Some(b"a".into()),
            is_ours: true,
        };
        assert_eq!(Handshake::parse("1|5|unix|/t/p|grpc|YQ\n", true).unwrap(), unix);
        let plain = Handshake { certificate: None, ..unix };
        assert_eq!(Handshake::parse("1|5|unix|/t/p|grpc|\n", false).unwrap(), plain);
        let tcp = Handshake::parse("1|6|tcp|127.0.0.1:10000|grpc|YQ==|true\r\n", true).unwrap();
        assert_eq!(
            (tcp.protocol, tcp.address),
            (Protocol::V6, Address::Loopback(([127, 0, 0, 1], 10000).into()))
        );
    }

    #[test]
    fn says_what_is_wrong_with_a_line() {
        for (line, expected) in [
            ("hello", "not a plugin's handshake"),
            ("2|5|unix|/t/p|grpc|YQ", "not a plugin's handshake"),
            ("1|4|unix|/t/p|netrpc|", "protocol \"4\""),
            ("1|5|tcp|192.0.2.1:1|grpc|YQ", "not a local socket"),
            ("1|5|unix|/t/p|grpc|", "TLS certificate"),
            ("1|5|unix|/t/p|grpc|!", "TLS certificate"),
        ] {
            let error = Handshake::parse(line, true).unwrap_err().to_string();
            assert!(error.contains(expected), "{line}: {error}");
        }
    }
}
