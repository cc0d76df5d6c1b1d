//! Where each service is.

use terrane_net::{Url, join, parse_url};

use super::Aws;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    DynamoDb,
    Kms,
    S3,
    Sso,
    Sts,
}

impl Service {
    pub const ALL: [Self; 5] = [Self::DynamoDb, Self::Kms, Self::S3, Self::Sso, Self::Sts];

    pub fn name(self) -> &'static str {
        match self {
            Self::DynamoDb => "dynamodb",
            Self::Kms => "kms",
            Self::S3 => "s3",
            Self::Sso => "sso",
            Self::Sts => "sts",
        }
    }
}

/// How a partition's regions start, its domain, and its domain for IPv4 and IPv6 together.
const PARTITIONS: [(&str, &str, &str); 6] = [
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];

impl Aws {
    pub fn has_custom_endpoint(&self, service: Service) -> bool {
        self.settings.endpoints.contains_key(&service)
    }

    pub fn endpoint(&self, service: Service) -> Result<Url> {
        if let Some(url) = self.custom_url(service) {
            return url;
        }
        let (name, region) = (service.name(), self.region_of(service));
        if !is_label(region) {
            return Err(Error::refused(format!("{region:?} is not the name of a region")));
        }
        let partition = PARTITIONS.into_iter().find(|(start, ..)| region.starts_with(start));
        let (_, domain, dual_domain) = partition.unwrap_or(("", "amazonaws.com", "api.aws"));
        let is_dual = self.settings.uses_dual_stack;
        // In GovCloud these two are validated under their usual names.
        let is_validated = region.starts_with("us-gov-")
            && matches!(service, Service::DynamoDb | Service::Sts)
            && !is_dual;
        let fips = if self.settings.uses_fips && !is_validated { "-fips" } else { "" };
        Ok(parse_url(&match (service, is_dual) {
            (Service::S3, true) => format!("https://s3{fips}.dualstack.{region}.{domain}"),
            (_, true) => format!("https://{name}{fips}.{region}.{dual_domain}"),
            (_, false) => format!("https://{name}{fips}.{region}.{domain}"),
        })?)
    }

    /// The bucket's name goes in the host, unless it must or should go in the path.
    pub fn bucket_url(&self, bucket: &str, in_path: bool) -> Result<Url> {
        let mut url = self.endpoint(Service::S3)?;
        // A certificate's wildcard covers one label.
        let fits = is_label(bucket) || (url.scheme() == "http" && bucket.split('.').all(is_label));
        match url.domain().filter(|_| fits && !in_path) {
            Some(domain) => {
                url.set_host(Some(&format!("{bucket}.{domain}")))
                    .map_err(|_| Error::refused(format!("{bucket:?} is not a bucket's name")))?;
                Ok(url)
            }
            None => Ok(join(&url, [bucket])?),
        }
    }
}

fn is_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
