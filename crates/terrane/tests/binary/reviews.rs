//! `show -markdown`, as a CommonMark parser reads it, and the data in `show -html`.
//! `.ci/page` tries the page in a browser.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::Value as Json;
use terrane_testkit::{Result, Sandbox};

use crate::processes::{Scenario, project, scenarios};

pub const SCENARIOS: &[(&str, Scenario)] = scenarios![
    markdown_keeps_users_text_in_code_blocks,
    markdown_cuts_destructive_changes_last,
    the_page_holds_the_plan_as_data,
    no_view_shows_a_secret,
];

fn planned(options: &str) -> Result<Sandbox> {
    let sandbox = project(include_str!("../review/main.tf"))?;
    let plan = "plan -out=saved -var step=2 -var password=hunter2-second";
    output(&sandbox, &format!("apply -auto-approve && $TF {plan} {options}"))?;
    Ok(sandbox)
}

fn output(sandbox: &Sandbox, command: &str) -> Result<String> {
    let finished = sandbox.run(&format!("$TF {command}"))?;
    assert_eq!(finished.status, Some(0), "{command}: {}", finished.stderr);
    Ok(finished.stdout)
}

/// What is outside code blocks, and what is inside.
fn prose_and_code(markdown: &str) -> [String; 2] {
    let (mut parts, mut is_code) = ([String::new(), String::new()], false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                parts[usize::from(is_code)] += &text;
            }
            _ => {}
        }
    }
    parts
}

fn markdown_keeps_users_text_in_code_blocks() -> Result<()> {
    let markdown = output(&planned("")?, "show -markdown saved")?;
    assert!(markdown.starts_with("### Plan: 2 to add, 2 to change, 2 to destroy.\n"), "{markdown}");
    assert!(!markdown.contains(['\x1b', '\r']) && !markdown.contains("was cut"), "{markdown}");
    let [prose, code] = prose_and_code(&markdown);
    for text in ["@team", "<img", "terraform_data", "```"] {
        assert!(code.contains(text) && !prose.contains(text), "{text}\n{prose}");
    }
    let titles = ["Destroy (1)", "Replace (1)", "Update (2)", "Create (1)", "Outputs (2)"];
    let places = titles.map(|title| prose.find(title));
    assert!(places[0].is_some() && places.is_sorted(), "{prose}");
    assert!(code.contains("# terraform_data.database\n#   why: var.step"), "{code}");
    // A line of the string that only looks removed must not be coloured so.
    for line in ["\n          - kept\n", "\n-         step: 1\n", "\n+         step: 2\n"] {
        assert!(code.contains(line), "{line}\n{code}");
    }
    Ok(())
}

fn markdown_cuts_destructive_changes_last() -> Result<()> {
    let sandbox = planned("-var extra=600")?;
    let show = |options: &str, limit: usize| {
        let markdown = output(&sandbox, &format!("show -markdown {options} saved"))?;
        assert!((limit / 2..=limit).contains(&markdown.len()), "{options}: {}", markdown.len());
        assert_eq!(markdown.matches("<details>").count(), markdown.matches("\n</details>").count());
        assert!(markdown.contains("This plan was cut"), "{markdown}");
        Result::Ok(markdown)
    };
    assert!(show("", 60_000)?.contains("*Left out: the details of "));
    let small = show("-markdown-limit=4000", 4_000)?;
    for kept in ["- resource \"terraform_data\" \"retired\"", "-> \"version 2\"", "Create (601)"] {
        assert!(small.contains(kept), "{kept}\n{small}");
    }
    let listed = small.matches("\n+ terraform_data.added[").count();
    assert!(small.contains(&format!("*Left out: {} more changes", 601 - listed)), "{small}");

    output(&sandbox, "apply saved && $TF plan -out=saved -var step=3")?;
    let crowded = show("-markdown-limit=4000", 4_000)?;
    assert!(crowded.contains("\n-/+ terraform_data.database"), "{crowded}");

    output(&sandbox, "plan -destroy -out=saved")?;
    let doomed = show("-markdown-limit=4000", 4_000)?;
    assert!(doomed.contains("destroys 604 objects") && !doomed.contains("output."), "{doomed}");
    Ok(())
}

fn the_page_holds_the_plan_as_data() -> Result<()> {
    let page = output(&planned("")?, "show -html saved")?;
    assert_eq!((page.matches("</script").count(), page.matches("<img").count()), (2, 0));
    let (_, data) = page.split_once(r#"id="data">"#).ok_or("no data")?;
    let data: Json = serde_json::from_str(data.split_once("</script>").ok_or("no end")?.0)?;
    let [destroyed, replaced] = [0, 1].map(|group| &data["groups"][group]["rows"][0]);
    assert!(destroyed["name"].to_string().contains("</script></details><img"), "{destroyed}");
    assert_eq!(replaced["gist"], "forced by triggers_replace");

    let order = &data["order"];
    let vertex = |name: &str| {
        let mut names = order["names"].as_array().into_iter().flatten();
        names.position(|it| it == &format!("terraform_data.{name}")).ok_or("no vertex")
    };
    for (later, earlier) in [("app", vec![vertex("database")?]), ("retired", Vec::new())] {
        assert_eq!(order["waits"][vertex(later)?], Json::from(earlier), "{later}");
    }
    Ok(())
}

fn no_view_shows_a_secret() -> Result<()> {
    let sandbox = planned("")?;
    assert!(output(&sandbox, "show -show-sensitive saved")?.contains("hunter2"));
    for view in ["", "-markdown", "-html"] {
        for detail in ["", "-summary", "-show-unchanged"] {
            let text = output(&sandbox, &format!("show {view} {detail} saved"))?;
            assert!(text.contains("terraform_data.database"), "{view} {detail}");
            assert!(!text.contains("hunter2"), "{view} {detail}: {text}");
            assert_eq!(text.contains("version 2"), detail != "-summary", "{view} {detail}");
        }
    }
    Ok(())
}
