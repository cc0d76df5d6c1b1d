//! A plan as one web page that needs nothing else.
//!
//! The plan travels as JSON, and the page's script builds only the rows that are near the screen.
//! It sets text and never markup, and the page's policy allows no other script and no request.

mod order;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Serialize;
use sha2::{Digest, Sha256};
use terrane_config::Schemas;
use terrane_diag::Diagnostic;
use terrane_plan::Plan;
use terrane_plan::explanation::Explanations;

use self::order::Order;
use crate::Style;
use crate::explain::Story;
use crate::review::{Entry, Kind, Listing, Review, losses};

/// The more changes there are, the sooner each one's explanation is cut off.
const STEPS_IN_ALL: usize = 100_000;
const FEWEST_STEPS: usize = 12;
const MOST_STEPS: usize = 60;

const STYLE: &str = include_str!("page.css");
const CONTROLS: &str = include_str!("controls.html");
const SCRIPT: &str = concat!(
    include_str!("model.js"),
    include_str!("list.js"),
    include_str!("graph.js"),
    include_str!("page.js"),
);

#[derive(Serialize)]
struct Data<'a> {
    workspace: &'a str,
    groups: Vec<Group<'a>>,
    order: Order,
}

#[derive(Serialize)]
struct Group<'a> {
    kind: Kind,
    title: &'static str,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    module: String,
    r#type: &'a str,
    gist: &'a str,
    diff: &'a Listing,
    why: Vec<(usize, String, String)>,
}

impl<'a> Row<'a> {
    fn of(entry: &'a Entry, story: &Story, most_steps: usize) -> Self {
        Self {
            name: &entry.name,
            module: entry.addr.map(|addr| addr.module.to_string()).unwrap_or_default(),
            r#type: entry.addr.map_or("", |addr| &addr.resource.type_name),
            gist: &entry.gist,
            diff: &entry.diff,
            why: entry.why(|topic| story.lines(topic, most_steps)),
        }
    }
}

pub fn plan(
    plan: &Plan,
    schemas: &Schemas,
    explanations: &Explanations,
    workspace: &str,
    style: Style,
) -> Result<String, Diagnostic> {
    let Review { headline, caveats, entries } = Review::of(plan, schemas, style)?;
    let story = Story::new(plan, explanations, Style { show_sensitive: false, ..style });
    let most_steps = (STEPS_IN_ALL / entries.len().max(1)).clamp(FEWEST_STEPS, MOST_STEPS);
    let groups = entries.chunk_by(|a, b| a.kind == b.kind).map(|entries| Group {
        kind: entries[0].kind,
        title: entries[0].kind.title(),
        rows: entries.iter().map(|entry| Row::of(entry, &story, most_steps)).collect(),
    });
    let data = Data { workspace, groups: groups.collect(), order: Order::of(plan, &entries) };
    // Only `<` can end a script element or start a comment in one.
    let data = serde_json::to_string(&data).expect("the keys are strings").replace('<', "\\u003c");
    let losses = losses(plan).map(|losses| format!("<p class=\"notice grave\">{losses}.</p>\n"));
    let caveats = caveats.iter().map(|caveat| format!("<p class=\"notice\">{caveat}</p>\n"));
    let notices: String = losses.into_iter().chain(caveats).collect();
    let [style_hash, script_hash] =
        [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let (time, readable_time) = (plan.timestamp, plan.timestamp.strftime("%Y-%m-%d %H:%M UTC"));
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{headline}</title>
<style>{STYLE}</style>
<header>
<p class="origin"><b>terrane</b> <span id="workspace"></span> <time datetime="{time}">{readable_time}</time></p>
<h1>{headline}</h1>
{notices}</header>
{CONTROLS}<script type="application/json" id="data">{data}</script>
<script type="module">{SCRIPT}</script>
</html>
"#
    ))
}
