//! Modules in S3 and Google Cloud Storage: one archive, or every object under a prefix.

use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use terrane_cloud_auth::aws::{self, Aws, Service};
use terrane_cloud_auth::google::{self, Google};
use terrane_cloud_auth::{Environment, accepted, parse_endpoint, xml};
use terrane_net::{Request, Url, all_pages, join, parse_url};

use super::fetch::{Fetcher, Package};
use super::source::{Getter, Remote, decode};
use crate::archive::{Rules, check_totals, within};
use crate::error::{Error, Result, refuse};
use crate::files;

const OBJECTS_AT_ONCE: usize = 8;

struct Bucket {
    cloud: Cloud,
    /// For S3 the bucket, and for Google its list of objects.
    url: Url,
}

enum Cloud {
    Aws(Box<Aws>),
    Google(Box<Google>),
}

/// A name and a size.
type Object = (String, u64);

impl Fetcher<'_> {
    pub(super) async fn bucket(&self, remote: &Remote) -> Result<Package> {
        let url = parse_url(&remote.url)?;
        let (bucket, name) = match remote.getter {
            Getter::S3 => Bucket::in_s3(remote, &url).await?,
            _ => self.in_google(&url)?,
        };
        let Some(format) = remote.format()? else { return self.prefix(&bucket, &name).await };
        let request = match (&bucket.cloud, remote.argument("version"), url.fragment()) {
            (Cloud::Aws(_), Some(version), _) => bucket.object(&name)?.query("versionId", version),
            (Cloud::Google(_), _, Some(number)) => {
                bucket.object(&name)?.query("generation", number)
            }
            _ => bucket.object(&name)?,
        };
        self.archive(remote, format, request, async |request| bucket.sign(request).await).await
    }

    async fn prefix(&self, bucket: &Bucket, name: &str) -> Result<Package> {
        let prefix = if name.is_empty() {
            String::new()
        } else {
            format!("{}/", name.trim_end_matches('/'))
        };
        let mut objects = all_pages(|marker| bucket.page(&prefix, marker)).await?;
        objects.retain(|(name, _)| !name.ends_with('/'));
        if objects.is_empty() {
            refuse!("it is not an archive, and the bucket has no objects under {prefix:?}");
        }
        check_totals(
            objects.len(),
            objects.iter().map(|it| u128::from(it.1)).sum(),
            Rules::MODULE,
        )?;
        let folder = self.installer.store()?.temp_dir()?;
        let save = |object| self.save(bucket, object, &prefix, folder.path());
        let saves = stream::iter(&objects).map(save).buffer_unordered(OBJECTS_AT_ONCE);
        saves.try_collect::<()>().await?;
        self.keep_folder(folder.path()).await
    }

    async fn save(
        &self,
        bucket: &Bucket,
        (name, size): &Object,
        prefix: &str,
        folder: &Path,
    ) -> Result<()> {
        let path = folder.join(within(name.strip_prefix(prefix).unwrap_or(name))?);
        let request = bucket.sign(bucket.object(name)?.limit(*size)).await?;
        let (response, file) = self.installer.download(request, name).await?;
        accepted(response)?;
        files::make_parent(&path)?;
        Ok(file.persist(path).map(drop)?)
    }

    /// The token goes to Google's own API, whichever of its names the source uses.
    fn in_google(&self, url: &Url) -> Result<(Bucket, String)> {
        let is_google = url.host_str().is_some_and(|host| host.ends_with(".googleapis.com"));
        let (["", "storage", _, bucket, name], true) =
            (&url.path().splitn(5, '/').collect::<Vec<_>>()[..], is_google)
        else {
            refuse!("a GCS source is gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH")
        };
        let environment = Environment::of_process();
        let access_token = environment.get("GOOGLE_OAUTH_ACCESS_TOKEN").map(Into::into);
        let settings = google::Settings { access_token, ..Default::default() };
        let google = Google::new(settings, &environment, self.installer.hosts().client().clone());
        let api = match environment.get("GOOGLE_STORAGE_CUSTOM_ENDPOINT") {
            Some(custom) => parse_endpoint(&custom)?,
            None => google.endpoint("storage", "storage/v1")?,
        };
        let url = join(&api, ["b", bucket, "o"])?;
        Ok((Bucket { cloud: Cloud::Google(google.into()), url }, decode(name)))
    }
}

impl Bucket {
    /// Also returns the object's key.
    async fn in_s3(remote: &Remote, url: &Url) -> Result<(Self, String)> {
        let on_aws = split_aws_host(url.host_str().unwrap_or_default());
        let path = decode(url.path().trim_start_matches('/'));
        let (bucket, key) = match on_aws {
            Some((Some(bucket), _)) => (bucket, path.as_str()),
            _ => path.split_once('/').unwrap_or((&path, "")),
        };
        let region = match on_aws {
            Some((_, endpoint)) => region_of(endpoint).map(String::from),
            None => remote.argument("region"),
        };
        let profile = remote.argument("aws_profile");
        let keys = remote.argument("aws_access_key_id").filter(|_| profile.is_none()).map(|id| {
            let secret = remote.argument("aws_access_key_secret").unwrap_or_default().into();
            aws::Keys { id, secret, token: remote.argument("aws_access_token").map(Into::into) }
        });
        let region = region.or_else(|| Some("us-east-1".into()));
        let settings = aws::Settings { region, profile, keys, ..Default::default() };
        let aws = Aws::new(settings, &Environment::of_process()).await?;
        let url = match on_aws {
            Some(_) => aws.bucket_url(bucket, aws.has_custom_endpoint(Service::S3))?,
            None => join(&url.join("/")?, [bucket])?,
        };
        Ok((Self { cloud: Cloud::Aws(aws.into()), url }, key.to_owned()))
    }

    fn object(&self, name: &str) -> Result<Request> {
        Ok(match self.cloud {
            Cloud::Aws(_) => Request::get(join(&self.url, name.split('/'))?),
            Cloud::Google(_) => Request::get(join(&self.url, [name])?).query("alt", "media"),
        })
    }

    async fn sign(&self, request: Request) -> Result<Request> {
        Ok(match &self.cloud {
            Cloud::Aws(aws) => aws.sign(Service::S3, request).await?,
            Cloud::Google(google) => google.authorize(request).await?,
        })
    }

    async fn page(
        &self,
        prefix: &str,
        marker: Option<String>,
    ) -> Result<(Vec<Object>, Option<String>)> {
        let request = |marker_name| {
            let first = Request::get(self.url.clone()).query("prefix", prefix);
            marker.iter().fold(first, |request, marker| request.query(marker_name, marker))
        };
        let page: Page = match &self.cloud {
            Cloud::Aws(aws) => {
                let request = request("continuation-token").query("list-type", "2");
                xml(&accepted(aws.send(Service::S3, request).await?)?)?
            }
            Cloud::Google(google) => accepted(google.send(request("pageToken")).await?)?.json()?,
        };
        let object = |it: Listed| Ok::<_, Error>((it.name, it.size.parse()?));
        Ok((page.items.into_iter().map(object).collect::<Result<_>>()?, page.next))
    }
}

/// A listing in Google's names, or in those of S3.
#[derive(Deserialize)]
struct Page {
    #[serde(default, alias = "Contents")]
    items: Vec<Listed>,
    #[serde(rename = "nextPageToken", alias = "NextContinuationToken")]
    next: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "Key")]
    name: String,
    #[serde(alias = "Size")]
    size: String,
}

/// Splits one of AWS's names for S3 into the bucket that it may start with, and the endpoint.
pub(super) fn split_aws_host(host: &str) -> Option<(Option<&str>, &str)> {
    let start = [".s3.", ".s3-"].iter().filter_map(|label| host.rfind(label)).max();
    let is_aws = host.ends_with(".amazonaws.com") || host.ends_with(".amazonaws.com.cn");
    is_aws.then(|| start.map_or((None, host), |at| (Some(&host[..at]), &host[at + 1..])))
}

/// Reads `s3-REGION.amazonaws.com` and `s3.REGION.amazonaws.com`.
fn region_of(endpoint: &str) -> Option<&str> {
    let last = endpoint.split(".amazonaws.").next()?.rsplit('.').next()?;
    Some(last.strip_prefix("s3-").unwrap_or(last)).filter(|region| *region != "s3")
}
