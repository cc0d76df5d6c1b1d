//! Modules over HTTP: archives, and pages that point to another source.

use std::path::Path;

use tempfile::NamedTempFile;
use terrane_net::{Request, StatusCode, parse_url, redact};

use super::fetch::{Fetcher, Package};
use super::source::{Getter, Remote, Source, join_subdirs};
use crate::archive::{Format, Rules};
use crate::error::{Result, refuse};
use crate::files::blocking;
use crate::hash::digest_file;

/// The arguments that are for us, not for the server.
const OURS: [&str; 2] = ["archive", "checksum"];
const MAX_POINTERS: usize = 10;

impl Fetcher<'_> {
    pub(super) async fn web(&self, remote: &Remote) -> Result<Package> {
        let (mut remote, mut root) = (remote.clone(), String::new());
        for _ in 0..MAX_POINTERS {
            if remote.getter != Getter::Http {
                return Ok(Package { root, ..self.package(&remote).await? });
            }
            let request = self.installer.file_request(parse_url(&remote.url_without(&OURS))?);
            if let Some(format) = remote.format()? {
                let package = self.archive(&remote, format, request, async |it| Ok(it)).await?;
                return Ok(Package { root, ..package });
            }
            let response =
                self.installer.send(request.query("terraform-get", "1")).await?.success()?;
            let in_page = || pointer_in(&String::from_utf8_lossy(&response.body));
            let Some(next) = response.header("x-terraform-get").map(String::from).or_else(in_page)
            else {
                refuse!(
                    "{} names no source in an X-Terraform-Get header. If it is an archive, add \
                     ?archive=zip or its like; if it is a repository, put git:: before it",
                    redact(&response.url)
                )
            };
            let (next, subdir) = Source::parse_location(&next, &response.url)?;
            (remote, root) = (next, join_subdirs(&subdir, &root)?);
        }
        refuse!("it leads through more than {MAX_POINTERS} other addresses")
    }

    /// Downloads an archive, unless its checksum or the server says that the store has it.
    pub(super) async fn archive(
        &self,
        remote: &Remote,
        format: Format,
        request: Request,
        sign: impl AsyncFn(Request) -> Result<Request>,
    ) -> Result<Package> {
        let store = self.installer.store()?;
        let key = format!("archive {}", remote.url_without(&[]));
        let _lock = store.lock(&key).await;
        let known = self.recall(&key).await?;
        if let Some(known) = known.as_ref().filter(|_| remote.argument("checksum").is_some()) {
            return Ok(known.clone());
        }
        let mut request = request.limit(Rules::MODULE.max_bytes);
        if let Some(etag) = known.as_ref().and_then(|known| known.etag.as_ref()) {
            request = request.header("if-none-match", etag);
        }
        let label = remote.url.rsplit('/').next().unwrap_or_default();
        let (response, file) = self.installer.download(sign(request).await?, label).await?;
        if let Some(known) = known.filter(|_| response.status == StatusCode::NOT_MODIFIED) {
            return Ok(known);
        }
        let etag = response.success()?.header("etag").map(String::from);
        let package = Package { etag, ..self.keep_checked(remote, file, format).await? };
        store.remember(&key, &package);
        Ok(package)
    }

    /// Holds the file against the source's `checksum` argument, if it has one.
    pub(super) async fn keep_checked(
        &self,
        remote: &Remote,
        file: NamedTempFile,
        format: Format,
    ) -> Result<Package> {
        if let Some(checksum) = remote.argument("checksum") {
            let path = file.path().to_owned();
            blocking(move || check(&path, &checksum.to_lowercase())).await?;
        }
        self.keep(file, format).await
    }
}

/// `checksum` is `KIND:HEX`, or only the digits, whose number then gives the kind.
fn check(path: &Path, checksum: &str) -> Result<()> {
    let (kind, wanted) = checksum.split_once(':').unwrap_or(("", checksum));
    let found = match (kind, wanted.len()) {
        ("md5" | "", 32) => digest_file::<md5::Md5>(path),
        ("sha1" | "", 40) => digest_file::<sha1::Sha1>(path),
        ("sha256" | "", 64) => digest_file::<sha2::Sha256>(path),
        ("sha512" | "", 128) => digest_file::<sha2::Sha512>(path),
        _ => refuse!("its checksum must be md5:, sha1:, sha256: or sha512: and the digits"),
    }?;
    if found != wanted {
        refuse!("the archive's checksum is {found}, not the one in the source");
    }
    Ok(())
}

/// The content of `<meta name="terraform-get" content="...">`.
pub(super) fn pointer_in(page: &str) -> Option<String> {
    let attribute = |tag: &str, name: &str| {
        let rest = &tag[tag.to_ascii_lowercase().find(&format!("{name}="))? + name.len() + 1..];
        let quote = rest.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
        Some(rest[1..].split(quote).next()?.replace("&amp;", "&"))
    };
    let is_meta = |tag: &&str| tag.get(..4).is_some_and(|name| name.eq_ignore_ascii_case("meta"));
    let is_pointer = |tag: &&str| {
        matches!(attribute(tag, "name").as_deref(), Some("terraform-get" | "tofu-get"))
    };
    attribute(page.split('<').filter(is_meta).find(is_pointer)?, "content")
}
