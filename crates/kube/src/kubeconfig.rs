//! kubeconfig files. Where several define a name, the first wins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use terrane_net::{Secret, encode};

use crate::{Access, Error, Exec, Result, read, yaml};

/// Overrides for the files' current context, and for that context's parts.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    #[serde(skip)]
    folder: PathBuf,
    current_context: String,
    contexts: Vec<Named<Context>>,
    clusters: Vec<Named<ClusterEntry>>,
    users: Vec<Named<User>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    #[serde(default, alias = "context", alias = "cluster", alias = "user")]
    entry: T,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    cluster: String,
    user: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct ClusterEntry {
    server: String,
    certificate_authority: String,
    certificate_authority_data: String,
    insecure_skip_tls_verify: bool,
    tls_server_name: String,
    proxy_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct User {
    token: String,
    #[serde(rename = "tokenFile")]
    token_file: String,
    username: String,
    password: String,
    client_certificate: String,
    client_certificate_data: String,
    client_key: String,
    client_key_data: String,
    exec: Option<Exec>,
    auth_provider: Option<AuthProvider>,
    r#as: String,
    as_uid: String,
    as_groups: Vec<String>,
    as_user_extra: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AuthProvider {
    name: String,
    config: BTreeMap<String, String>,
}

impl Access {
    /// Files that do not exist are passed over. If none is left, nothing is set.
    pub fn from_files(paths: &[PathBuf], selection: &Selection) -> Result<Self> {
        let existing = paths.iter().filter(|path| path.exists());
        let files = existing.map(|path| File::load(path)).collect::<Result<Vec<_>>>()?;
        let mut access = Self::default();
        if files.is_empty() {
            return Ok(access);
        }
        let current = || files.iter().find_map(|file| given(&file.current_context));
        let name = selection.context.clone().or_else(current);
        let context = find(&files, "context", name, |file| &file.contexts)?.map(|(it, _)| it);

        let name = selection.cluster.clone().or_else(|| given(&context?.cluster));
        if let Some((cluster, folder)) = find(&files, "cluster", name, |file| &file.clusters)? {
            cluster.fill(&mut access, folder)?;
        }
        let name = selection.user.clone().or_else(|| given(&context?.user));
        // As with kubectl, a file's credentials are never sent in the clear.
        if !access.server.as_ref().is_some_and(|server| server.starts_with("http://"))
            && let Some((user, folder)) = find(&files, "user", name, |file| &file.users)?
        {
            user.fill(&mut access, folder)?;
        }
        Ok(access)
    }
}

fn given<T: for<'a> From<&'a str>>(text: &str) -> Option<T> {
    (!text.is_empty()).then(|| text.into())
}

/// The entry, with the folder that its paths start from.
fn find<'a, T>(
    files: &'a [File],
    what: &str,
    name: Option<String>,
    list: fn(&File) -> &Vec<Named<T>>,
) -> Result<Option<(&'a T, &'a Path)>> {
    let Some(name) = name else { return Ok(None) };
    let found = files.iter().find_map(|file| {
        let named = list(file).iter().find(|named| named.name == name)?;
        Some((&named.entry, file.folder.as_path()))
    });
    found.map(Some).ok_or_else(|| Error::Setup(format!("The kubeconfig has no {what} {name:?}.")))
}

impl File {
    fn load(path: &Path) -> Result<Self> {
        let json = yaml::to_json(read(path)?.trim_start_matches('\u{feff}'));
        // The parsers' own messages may quote a credential.
        let file = json.and_then(|json| Self::deserialize(json).ok()).ok_or_else(|| {
            let path = path.display();
            Error::Setup(format!(
                "{path} is not a valid kubeconfig. Check it with `kubectl config view`."
            ))
        })?;
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..file })
    }
}

/// PEM text that is given in base64 or by a path.
fn pem(what: &str, data: &str, path: &str, folder: &Path) -> Result<Option<String>> {
    if data.is_empty() {
        return given::<PathBuf>(path).map(|path| read(&folder.join(path))).transpose();
    }
    let bytes = BASE64_STANDARD.decode(data.replace(char::is_whitespace, "")).ok();
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    let invalid =
        || Error::Setup(format!("The kubeconfig's {what}-data is not PEM text in base64."));
    text.map(Some).ok_or_else(invalid)
}

impl ClusterEntry {
    fn fill(&self, access: &mut Access, folder: &Path) -> Result<()> {
        let (data, path) = (&self.certificate_authority_data, &self.certificate_authority);
        access.authority = pem("certificate-authority", data, path, folder)?;
        access.server = given(&self.server);
        access.is_insecure = self.insecure_skip_tls_verify;
        access.server_name = given(&self.tls_server_name);
        access.proxy = given(&self.proxy_url);
        Ok(())
    }
}

impl User {
    fn fill(&self, access: &mut Access, folder: &Path) -> Result<()> {
        let (data, path) = (&self.client_certificate_data, &self.client_certificate);
        access.certificate = pem("client-certificate", data, path, folder)?;
        access.key =
            pem("client-key", &self.client_key_data, &self.client_key, folder)?.map(Secret::new);
        access.token = given(&self.token);
        access.token_file = given::<PathBuf>(&self.token_file).map(|path| folder.join(path));
        access.username = given(&self.username);
        access.password = given(&self.password);
        access.exec = self.exec.clone().map(|exec| exec.relative_to(folder));
        if let Some(provider) = &self.auth_provider {
            let token = provider.config.get("id-token").filter(|_| provider.name == "oidc");
            access.token = Some(token.map(Secret::new).ok_or_else(|| {
                Error::Setup(format!(
                    "The kubeconfig's auth-provider {:?} is not supported. Use its exec plugin.",
                    provider.name
                ))
            })?);
        }

        let mut impersonate = |what: &str, value: &str| {
            let header = given(value).map(|value| (format!("impersonate-{what}"), value));
            access.impersonation.extend(header);
        };
        impersonate("user", &self.r#as);
        impersonate("uid", &self.as_uid);
        self.as_groups.iter().for_each(|group| impersonate("group", group));
        for (key, values) in &self.as_user_extra {
            values.iter().for_each(|value| impersonate(&format!("extra-{}", encode(key)), value));
        }
        Ok(())
    }
}
