//! Every relative link must lead to a file and a heading, and some link must lead to each page.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use pulldown_cmark::{Event, Tag, TagEnd};
use terrane_testkit::Result;

use super::page::Page;

pub fn check(pages: &[Page]) -> Result<()> {
    let mut faults = Vec::new();
    let mut linked = BTreeSet::new();
    let mut known_anchors = BTreeMap::new();
    for page in pages {
        for (event, offset) in page.events() {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let Some(target) = target(page, file) else {
                faults.push(format!("{}: there is no file {file}", page.place(offset)));
                continue;
            };
            if !anchor.is_empty() {
                if !known_anchors.contains_key(&target) {
                    known_anchors.insert(target.clone(), anchors(&Page::read(&target)?));
                }
                if !known_anchors[&target].contains(anchor) {
                    faults.push(format!("{}: there is no heading {dest_url}", page.place(offset)));
                }
            }
            if target != page.path {
                linked.insert(target);
            }
        }
    }
    let lost = pages.iter().filter(|page| page.name != "README.md" && !linked.contains(&page.path));
    faults.extend(lost.map(|page| format!("{}: no other page links to it", page.name)));
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

fn target(page: &Page, file: &str) -> Option<PathBuf> {
    match file {
        "" => Some(page.path.clone()),
        _ => page.path.parent()?.join(file).canonicalize().ok(),
    }
}

/// The names that GitHub gives to a page's headings.
fn anchors(page: &Page) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    let mut heading = String::new();
    for (event, _) in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut name = heading.to_lowercase().replace(' ', "-");
                name.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
                let mut anchor = name.clone();
                let mut repeats = 0;
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{name}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}
