//! What the downloads of one run share.
//!
//! Requests are boxed here. Their futures are large, and each caller would hold several copies.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use tempfile::NamedTempFile;
use terrane_addr::ProviderAddr;
use terrane_hosts::{Host, Hosts};
use terrane_net::{Request, Response, StatusCode, Url};
use terrane_syntax::Dialect;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::{Result, refuse};
use crate::netrc::Netrc;
use crate::store::Store;
use crate::{Event, News, Observer, Project, oci};

/// An SSH server starts to drop connections when more than ten are logging in.
const AT_ONCE: usize = 8;

pub struct Installer<'a> {
    pub(crate) project: &'a Project,
    pub(crate) observer: &'a dyn Observer,
    /// By repository.
    pub(crate) oci_access: RefCell<BTreeMap<String, oci::Access>>,
    store: OnceCell<Result<Store>>,
    netrc: OnceCell<Netrc>,
    turns: Semaphore,
}

impl<'a> Installer<'a> {
    /// Touches neither the disk nor the network.
    pub fn new(project: &'a Project, observer: &'a dyn Observer) -> Self {
        let (oci_access, store, netrc) = Default::default();
        Self { project, observer, oci_access, store, netrc, turns: Semaphore::new(AT_ONCE) }
    }

    pub(crate) fn tell(&self, addr: &ProviderAddr, news: News) {
        self.observer.observe(Event::Provider(addr, news));
    }

    pub(crate) fn hosts(&self) -> &Hosts {
        &self.project.cli.hosts
    }

    pub(crate) fn store(&self) -> Result<Store> {
        let open = || Ok(Store::open(self.project.cache_dir.as_deref(), &self.project.data_dir)?);
        self.store.get_or_init(open).clone()
    }

    /// Held while one package is worked on.
    pub(crate) async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("it is never closed")
    }

    /// The host that answers for a registry's name, and the URL of one of its services. The terms
    /// of Terraform's registry are for Terraform alone, so OpenTofu's stands in for it.
    pub(crate) async fn service(&self, registry: &str, service: &str) -> Result<(Host, Url)> {
        let stand_in = self.is_terraforms(registry).then(|| Dialect::OpenTofu.default_host());
        let host = Host::parse(stand_in.unwrap_or(registry))?;
        let url = Box::pin(self.hosts().services(&host)).await?.url(service)?;
        Ok((host, url))
    }

    /// Whether a name means Terraform's own registry, and no `host` block sends it elsewhere.
    pub(crate) fn is_terraforms(&self, registry: &str) -> bool {
        registry == Dialect::Terraform.default_host()
            && !Host::parse(registry).is_ok_and(|host| self.hosts().is_redirected(&host))
    }

    /// Asks a registry or a mirror, with the token of `host`. `None` if it has no such thing.
    pub(crate) async fn ask(&self, host: &Host, url: Url) -> Result<Option<Response>> {
        let request = Box::pin(self.hosts().request(host, url)).await?;
        let has_token = request.headers.contains_key("authorization");
        let version = self.project.dialect.version();
        let response = self.send(request.header("x-terraform-version", version)).await?;
        if matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            let token = if has_token { "It turned down the token" } else { "There is no token" };
            let variable = host.as_str().replace('-', "__").replace('.', "_");
            refuse!(
                "{}. {token} for {host}: run \"terrane login {host}\", or set TF_TOKEN_{variable}",
                response.error()
            );
        }
        Ok(response.found()?)
    }

    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        Ok(Box::pin(self.hosts().client().send(request)).await?)
    }

    /// A GET of a package or of its checksums. No registry's token goes with it.
    pub(crate) fn file_request(&self, url: Url) -> Request {
        let netrc = self.netrc.get_or_init(|| Netrc::read(self.project.cli.netrc.as_deref()));
        netrc.sign(Request::get(url))
    }

    pub(crate) async fn small_file(&self, url: Url) -> Result<terrane_net::Bytes> {
        Ok(self.send(self.file_request(url)).await?.success()?.body)
    }

    /// The file has content only if the answer is a success.
    pub(crate) async fn download(
        &self,
        request: Request,
        label: &str,
    ) -> Result<(Response, NamedTempFile)> {
        let file = self.store()?.temp_file()?;
        let request = request.on_progress(self.observer.transfer(label));
        Ok((Box::pin(self.hosts().client().download(request, file.as_file())).await?, file))
    }
}

/// Reads a link in an answer, which may be relative to it.
pub(crate) fn link_in(response: &Response, link: &str) -> Result<Url> {
    match response.url.join(link) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(response.malformed("one of its links is not an http or https URL").into()),
    }
}
