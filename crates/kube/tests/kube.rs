//! Signing in to a fake cluster, by each way that a kubeconfig offers.

use tempfile::TempDir;
use terrane_kube::{Access, Cluster, Result, Selection};
use terrane_net::{Request, Retry};
use terrane_testkit::http::{Received, Reply, Server};

struct Home {
    folder: TempDir,
    server: Server,
}

impl Home {
    /// The cluster refuses the token `revoked`.
    fn new() -> Self {
        let server = Server::start_tls(|request| {
            Reply::status(if request.header("authorization") == Some("Bearer revoked") {
                401
            } else {
                200
            })
        });
        let home = Self { folder: TempDir::new().unwrap(), server };
        home.write("ca.pem", home.server.certificate());
        let cluster =
            format!("{{server: '{}', certificate-authority: ca.pem}}", home.server.url(""));
        home.write(
            "first",
            &format!(
                "\u{feff}current-context: 1.20\r\nclusters:\r\n- name: c\r\n  cluster: {cluster}\r\n\
                 contexts:\r\n- name: 1.20\r\n  context: {{cluster: c, user: u}}\r\nusers: null\r\n"
            ),
        );
        home
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Sends two requests as `user`, which is defined in a second file.
    async fn visit(&self, user: &str) -> Result<Vec<Received>> {
        self.write(
            "second",
            &format!("current-context: other\nusers:\n- name: u\n  user: {user}\n"),
        );
        let paths = ["absent", "first", "second"].map(|name| self.folder.path().join(name));
        let cluster =
            Cluster::new(Access::from_files(&paths, &Selection::default())?, Retry::NEVER)?;
        for _ in 0..2 {
            cluster.send(Request::get(cluster.server().clone())).await?.success()?;
        }
        Ok(self.server.received())
    }
}

#[tokio::test]
async fn stored_credentials() {
    for (user, header, value) in [
        ("{token: 123}", "authorization", "Bearer 123"),
        ("{tokenFile: token}", "authorization", "Bearer filed"),
        ("{username: a, password: b}", "authorization", "Basic YTpi"),
        ("{auth-provider: {name: oidc, config: {id-token: id}}}", "authorization", "Bearer id"),
        ("{token: t, as: jo, as-groups: [g]}", "impersonate-group", "g"),
    ] {
        let home = Home::new();
        home.write("token", "filed\n");
        assert_eq!(home.visit(user).await.unwrap()[0].header(header), Some(value));
    }
}

#[tokio::test]
async fn a_plugin_runs_again_only_when_its_token_is_refused_or_expired() {
    for (expiry, last) in [("2999", "Bearer x2"), ("2000", "Bearer x3")] {
        let home = Home::new();
        let status = format!(
            r#"{{\"token\":\"$token\",\"expirationTimestamp\":\"{expiry}-01-01T00:00:00Z\"}}"#
        );
        let script = format!(
            "echo >>$0.runs; token=$P$(wc -l <$0.runs); [ $token != x1 ] || token=revoked\n\
             case $KUBERNETES_EXEC_INFO in *ExecCredential*) echo \"{{\\\"status\\\":{status}}}\"; esac"
        );
        home.write("plugin", &script);
        let user = format!(
            "{{exec: {{apiVersion: client.authentication.k8s.io/v1, command: sh, args: ['{}/plugin'], \
             env: [{{name: P, value: x}}]}}}}",
            home.folder.path().display()
        );
        let seen = home.visit(&user).await.unwrap();
        let tokens: Vec<_> = seen.iter().filter_map(|it| it.header("authorization")).collect();
        assert_eq!(tokens, ["Bearer revoked", "Bearer x2", last]);
    }
}

#[tokio::test]
async fn mistakes_are_explained_without_quoting_credentials() {
    for (user, complaint) in [
        ("{token: [s3cret]}", "not a valid kubeconfig"),
        ("&a {token: s3cret, more: *a}", "not a valid kubeconfig"),
        ("{client-key-data: 's3cret!'}", "base64"),
        ("{client-key: ca.pem}", "together"),
        ("{auth-provider: {name: gcp}}", "exec plugin"),
        (
            "{exec: {apiVersion: client.authentication.k8s.io/v1, command: echo, args: [s3cret]}}",
            "did not print",
        ),
    ] {
        let error = Home::new().visit(user).await.unwrap_err().to_string();
        assert!(error.contains(complaint) && !error.contains("s3cret"), "{error}");
    }
}
