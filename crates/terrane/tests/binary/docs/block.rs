//! Reading a page's code blocks, and the words on their fences, as steps to take.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use terrane_testkit::Result;

use super::page::Page;
use super::session::{Expected, Scene, Step};

/// Written from the command table. Its only blocks are the commands' synopses.
const REFERENCE: &str = "docs/commands/reference.md";

pub struct Block {
    pub scene: Scene,
    pub steps: Vec<Step>,
}

/// The blocks that are to be run. It is an error if one could hold a command and goes unchecked.
pub fn read(page: &Page) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    let mut fence = String::new();
    let mut body = String::new();
    for (event, offset) in page.events().filter(|_| page.name != REFERENCE) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                body.clear();
                fence = match kind {
                    CodeBlockKind::Fenced(words) => words.into_string(),
                    CodeBlockKind::Indented => String::new(),
                };
            }
            Event::Text(text) => body += &text,
            Event::End(TagEnd::CodeBlock) => {
                let place = page.place(offset);
                let advice = |error| format!("{place}: {error}. See docs/contributing.md.");
                blocks.extend(parse(&fence, &body, &place).map_err(advice)?);
            }
            _ => {}
        }
    }
    Ok(blocks)
}

fn parse(fence: &str, body: &str, place: &str) -> Result<Option<Block>> {
    let words = shlex::split(fence).ok_or("the fence has an open quote")?;
    let (language, words) = words.split_first().ok_or("the block must name its language")?;
    let (mut scene, mut file, mut varies) = (None, None, false);
    for word in words {
        match word.split_once('=') {
            Some(("skip", reason)) if !reason.is_empty() => return Ok(None),
            Some(("in", name)) => scene = Some(Scene::named(name)?),
            Some(("file", name)) => file = Some(name),
            Some(("output", "varies")) => varies = true,
            _ => return Err(format!("{word} means nothing on a fence").into()),
        }
    }
    let step = |script, expected| Step { place: place.to_owned(), script, expected };
    let steps = match (language.as_str(), file) {
        (_, Some(name)) => {
            let write = format!("mkdir -p \"$(dirname {name})\"; cat >{name} <<'EOF'\n{body}EOF");
            vec![step(write, Expected::Success)]
        }
        ("sh", _) => vec![step(body.to_owned(), Expected::Success)],
        ("console", _) => {
            let expected = |shown| if varies { Expected::Success } else { Expected::Output(shown) };
            let exchanges = exchanges(body)?.into_iter();
            exchanges.map(|(command, shown)| step(command, expected(shown))).collect()
        }
        ("bash" | "shell" | "zsh", _) => return Err("commands go in an sh block".into()),
        _ if scene.is_some() => return Err("a block with in= needs commands or file=".into()),
        _ => return Ok(None),
    };
    Ok(Some(Block { scene: scene.ok_or("the fence needs in=SCENE or skip=\"REASON\"")?, steps }))
}

/// Each command of a `console` block, and the output that is shown for it.
fn exchanges(body: &str) -> Result<Vec<(String, String)>> {
    let mut exchanges: Vec<(String, String)> = Vec::new();
    for line in body.split_inclusive('\n') {
        match (line.strip_prefix("$ "), exchanges.last_mut()) {
            (Some(command), _) => exchanges.push((command.to_owned(), String::new())),
            (None, Some((command, _))) if command.ends_with("\\\n") => *command += line,
            (None, Some((_, shown))) => *shown += line,
            (None, None) => return Err("a console block starts with $ and a command".into()),
        }
    }
    Ok(exchanges)
}
