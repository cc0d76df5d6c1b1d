//! What a `connection` block asks for. Reading it touches no file and parses no key.

use std::fmt::{self, Display};
use std::time::Duration;

use terrane_provider::Problem;
use terrane_value::{Marks, Value};

use crate::arguments::{Arguments, Text, without_effect};

const INVALID: &str = "Invalid connection configuration";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

pub struct Connection<'a> {
    pub target: Login<'a>,
    pub bastion: Option<Login<'a>>,
    pub proxy: Option<Proxy<'a>>,
    /// `None` means to use an agent if there is one.
    pub agent: Option<bool>,
    pub agent_identity: Option<Text<'a>>,
    pub platform: Platform,
    pub script_path: Text<'a>,
    pub timeout: Duration,
}

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub host: Text<'a>,
    pub port: u16,
}

#[derive(Clone, Copy)]
pub struct Login<'a> {
    /// What the names of its arguments start with.
    pub prefix: &'static str,
    pub address: Address<'a>,
    pub user: Text<'a>,
    pub password: Option<Text<'a>>,
    pub private_key: Option<Text<'a>>,
    pub certificate: Option<Text<'a>>,
    pub host_key: Option<Text<'a>>,
}

pub struct Proxy<'a> {
    pub scheme: Scheme,
    pub address: Address<'a>,
    pub user: Option<Text<'a>>,
    pub password: Option<Text<'a>>,
}

#[derive(Clone, Copy)]
pub enum Scheme {
    Http,
    Socks5,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Unix,
    Windows,
}

impl<'a> Connection<'a> {
    pub fn read(block: Option<&'a Value>) -> Result<Self, Vec<Problem>> {
        let Some(block) = block else {
            return Err(vec![Problem::error(
                "Missing connection block",
                "This provisioner works on another machine. Add a `connection` block with its \
                 `host`, here or in the resource.",
            )]);
        };
        let mut arguments = Arguments::new(block, INVALID);
        require_ssh(&mut arguments);
        let target = Login::target(&mut arguments);
        let platforms = [("unix", Platform::Unix), ("windows", Platform::Windows)];
        let platform = arguments.choice("target_platform", &platforms).unwrap_or(Platform::Unix);
        let script_path = Text::plain(match platform {
            Platform::Unix => "/tmp/terraform_%RAND%.sh",
            Platform::Windows => "C:/windows/temp/terraform_%RAND%.cmd",
        });
        let connection = Self {
            target,
            bastion: Login::bastion(&mut arguments, target),
            proxy: Proxy::read(&mut arguments),
            agent: arguments.known("agent").and_then(Value::as_bool),
            agent_identity: arguments.text("agent_identity"),
            platform,
            script_path: arguments.text("script_path").unwrap_or(script_path),
            timeout: timeout(&arguments).unwrap_or(DEFAULT_TIMEOUT),
        };
        arguments.finish(connection)
    }

    /// The block's faults or, if it has none, the settings in it that have no effect.
    pub fn check(block: Option<&'a Value>) -> Vec<Problem> {
        let unused = |block| unused_settings(&Arguments::new(block, INVALID));
        Self::read(block).err().or(block.map(unused)).unwrap_or_default()
    }
}

fn require_ssh(arguments: &mut Arguments) {
    if arguments.text("type").is_some_and(|kind| kind.raw == "winrm") {
        return arguments.fault(
            "type",
            "asks for WinRM, which terrane does not support. Enable the OpenSSH server of Windows, \
             then set `type = \"ssh\"` and `target_platform = \"windows\"`.",
        );
    }
    arguments.choice("type", &[("ssh", ())]);
}

fn timeout(arguments: &Arguments) -> Option<Duration> {
    terrane_value::parse_duration(arguments.text("timeout")?.raw).filter(|it| !it.is_zero())
}

fn unused_settings(arguments: &Arguments) -> Vec<Problem> {
    let is_set = |name| {
        arguments.text(name).is_some()
            || arguments.known(name).and_then(Value::as_bool) == Some(true)
    };
    let winrm = "is for WinRM and means nothing to SSH. Remove it.";
    let keyless = "is not used without the private key that it was issued for.";
    let lacks_key = arguments.lacks("private_key");
    let settings = [
        ("cacert", true, winrm),
        ("https", true, winrm),
        ("insecure", true, winrm),
        ("use_ntlm", true, winrm),
        ("certificate", lacks_key, keyless),
        ("bastion_certificate", lacks_key && arguments.lacks("bastion_private_key"), keyless),
        (
            "timeout",
            timeout(arguments).is_none(),
            "needs a unit, as in \"30s\". The default of five minutes applies.",
        ),
        (
            "proxy_scheme",
            arguments.text("proxy_scheme").is_some_and(|it| it.raw == "https"),
            "does not encrypt the link to the proxy, as in Terraform and OpenTofu. The SSH \
             session inside it is encrypted. Write \"http\".",
        ),
    ];
    let unused = settings.into_iter().filter(|&(name, unused, _)| unused && is_set(name));
    unused.map(|(name, _, reason)| without_effect(name, reason)).collect()
}

impl<'a> Address<'a> {
    fn read(arguments: &mut Arguments<'a>, prefix: &str, default_port: u16) -> Self {
        let (host_name, port_name) = (format!("{prefix}host"), format!("{prefix}port"));
        let mut host = arguments.required(&host_name);
        if host.raw.contains(|c: char| c.is_whitespace() || c.is_control()) {
            arguments.fault(&host_name, "holds a space or a line break. Try `trimspace`.");
        }
        host.raw = host.raw.trim_start_matches('[').trim_end_matches(']');
        let number = arguments.known(&port_name).and_then(Value::as_number);
        let port = match number.map(|number| u16::try_from(number.to_i64()?).ok()) {
            None | Some(Some(0)) => default_port,
            Some(Some(port)) => port,
            Some(None) => {
                arguments.fault(&port_name, "must be a whole number from 1 to 65535.");
                default_port
            }
        };
        // The two are shown together.
        host.marks |= arguments.known(&port_name).map_or(Marks::empty(), Value::marks);
        Self { host, port }
    }

    /// Host and port as in a URL, even if they are secret.
    pub fn authority(&self) -> String {
        let Self { host: Text { raw: host, .. }, port } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

impl Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Text { raw: &self.authority(), ..self.host }.fmt(f)
    }
}

impl<'a> Login<'a> {
    fn target(arguments: &mut Arguments<'a>) -> Self {
        Self {
            prefix: "",
            address: Address::read(arguments, "", 22),
            user: arguments.text("user").unwrap_or(Text::plain("root")),
            password: arguments.text("password"),
            private_key: arguments.text("private_key"),
            certificate: arguments.text("certificate"),
            host_key: arguments.text("host_key"),
        }
    }

    fn bastion(arguments: &mut Arguments<'a>, target: Self) -> Option<Self> {
        arguments.text("bastion_host")?;
        let (key, certificate) =
            (arguments.text("bastion_private_key"), arguments.text("bastion_certificate"));
        let same_key = key.is_none_or(|key| target.private_key.is_some_and(|it| it.raw == key.raw));
        Some(Self {
            prefix: "bastion_",
            address: Address::read(arguments, "bastion_", target.address.port),
            user: arguments.text("bastion_user").unwrap_or(target.user),
            password: arguments.text("bastion_password").or(target.password),
            private_key: key.or(target.private_key),
            certificate: certificate.or(target.certificate.filter(|_| same_key)),
            host_key: arguments.text("bastion_host_key").or(target.host_key),
        })
    }
}

impl<'a> Proxy<'a> {
    fn read(arguments: &mut Arguments<'a>) -> Option<Self> {
        arguments.text("proxy_host")?;
        if arguments.lacks("proxy_port") {
            arguments.fault("proxy_host", "needs a `proxy_port`.");
        }
        let schemes = [
            ("http", Scheme::Http),
            ("https", Scheme::Http),
            ("socks5", Scheme::Socks5),
            ("socks5h", Scheme::Socks5),
        ];
        Some(Self {
            scheme: arguments.choice("proxy_scheme", &schemes).unwrap_or(Scheme::Http),
            address: Address::read(arguments, "proxy_", 0),
            user: arguments.text("proxy_user_name"),
            password: arguments.text("proxy_user_password"),
        })
    }
}

impl Platform {
    /// Makes a path one word for the remote shell, and never an option. Only `~` is expanded.
    pub fn quote(self, path: &str) -> String {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        match self {
            Self::Unix if path == "~" => path,
            Self::Unix => {
                let (home, rest) = path.split_at(if path.starts_with("~/") { 2 } else { 0 });
                format!("{home}'{}'", rest.replace('\'', r"'\''"))
            }
            // PowerShell takes a quoted command for a string, so quotes go only where needed.
            Self::Windows if !path.contains(|c| " \t\"&()^|<>;,='`".contains(c)) => path,
            Self::Windows => format!("\"{}\"", path.replace('\\', "/").replace('"', "\"\"")),
        }
    }

    /// The folder and the last name of a remote path. The name is empty after a final separator.
    pub fn split(self, path: &str) -> (&str, &str) {
        let Some(last) = path.rfind(|c| c == '/' || (c == '\\' && self == Self::Windows)) else {
            return (".", path);
        };
        let is_root = last == 0 || path[..last].ends_with(':');
        (&path[..last + usize::from(is_root)], &path[last + 1..])
    }
}
