//! Each way to authenticate, against a fake that stands in for every server.

mod aws;
mod azure;
mod google;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rcgen::KeyPair;
use serde_json::Value;
use tempfile::TempDir;
use terrane_cloud_auth::Environment;
use terrane_net::{Request, parse_url};
use terrane_testkit::http::{Received, Reply, Server};

/// A home folder, and an environment in which each metadata service and API is the fake.
struct Machine {
    server: Server,
    home: TempDir,
    variables: BTreeMap<String, String>,
}

impl Machine {
    fn new(handler: impl FnMut(&Received) -> Reply + Send + 'static) -> Self {
        let (server, home) = (Server::start(handler), TempDir::new().unwrap());
        let mut machine = Self { server, home, variables: BTreeMap::new() };
        machine.set(
            "HOME=<home> PATH=<home> AWS_REGION=eu-west-1 AWS_ENDPOINT_URL=<url> \
             AWS_EC2_METADATA_SERVICE_ENDPOINT=<url> GCE_METADATA_HOST=<host> \
             GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT=<url>/v1/ MSI_ENDPOINT=<url>/identity",
        );
        machine
    }

    fn fill(&self, text: &str) -> String {
        text.replace("<home>", &self.home.path().to_string_lossy())
            .replace("<url>", &self.server.url(""))
            .replace("<host>", &self.server.host())
    }

    fn set(&mut self, assignments: &str) {
        for (name, value) in assignments.split_whitespace().filter_map(|it| it.split_once('=')) {
            self.variables.insert(name.to_owned(), self.fill(value));
        }
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, self.fill(content)).unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
    }

    fn environment(&self) -> Environment {
        let variables = self.variables.clone();
        Environment::new(move |name| variables.get(name).cloned())
    }

    fn request(&self) -> Request {
        Request::get(parse_url(&self.server.url("/data")).unwrap())
    }

    fn last(&self) -> Received {
        self.server.received().pop().unwrap()
    }

    /// The requests whose path holds this text.
    fn requests(&self, path: &str) -> Vec<Received> {
        self.server.received().into_iter().filter(|it| it.path().contains(path)).collect()
    }
}

fn rsa_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap()
}

/// The header and claims of a web token that this key has signed.
fn verified(token: &str, key: &KeyPair) -> (Value, Value) {
    let decode = |text| BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
    let (signed, signature) = token.rsplit_once('.').unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key_raw());
    public.verify(signed.as_bytes(), &decode(signature)).unwrap();
    let (header, claims) = signed.split_once('.').unwrap();
    [header, claims].map(|part| serde_json::from_slice(&decode(part)).unwrap()).into()
}

fn bearer(request: &Received) -> &str {
    request.header("authorization").unwrap_or_default().trim_start_matches("Bearer ")
}

/// Checks a token, or else part of an error's message.
#[track_caller]
fn expect(outcome: terrane_cloud_auth::Result<String>, expected: &str, case: &str) {
    match (outcome, expected.strip_prefix("error: ")) {
        (Ok(found), _) => assert_eq!(found, expected, "{case}"),
        (Err(error), Some(part)) if error.message.contains(part) => {
            assert!(!error.message.contains("hush"), "{case}: a secret is in: {error}");
        }
        (Err(error), _) => panic!("{case}: {error}"),
    }
}
