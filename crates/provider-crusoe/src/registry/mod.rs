//! The container registry.

pub mod contents;
pub mod repository;
pub mod token;

use std::collections::BTreeMap;

use terrane_sdk::Endpoint;
use terrane_sdk::prelude::*;

use crate::Cx;
use crate::api::project;
use crate::fields::{items, text};

fn at<'a>(cx: &'a Cx, below: &[&str]) -> Endpoint<'a> {
    cx.api.in_project(project(cx), "ccr/repositories", below)
}

/// Every page, with no item twice. The API does not say whether pages are counted from 0 or from 1,
/// nor which is the last. So the first is asked for without a number, page 1 may repeat it, and
/// any other that brings nothing new is the end.
async fn all_pages(endpoint: Endpoint<'_>, identity: &[&str]) -> Result<Json> {
    let (endpoint, mut found) = (endpoint.query("page_size", "100"), BTreeMap::new());
    for number in 0.. {
        let numbered = if number == 0 {
            endpoint.clone()
        } else {
            endpoint.clone().query("page", number.to_string())
        };
        let (page, before) = (items(&numbered.get().await?["items"]).to_vec(), found.len());
        let may_repeat = number == 1 && !page.is_empty();
        let key =
            |item: &Json| identity.iter().map(|&it| text(&item[it]).to_owned()).collect::<Vec<_>>();
        found.extend(page.into_iter().map(|item| (key(&item), item)));
        if found.len() == before && !may_repeat {
            break;
        }
    }
    Ok(json!({"items": found.into_values().collect::<Json>()}))
}
