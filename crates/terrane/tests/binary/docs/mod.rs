//! Runs the commands that the manual shows, and follows its links. `docs/contributing.md` says how
//! to mark a block.

mod block;
mod links;
mod output;
mod page;
mod session;

use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use terrane_testkit::Result;

use page::Page;
use session::Session;

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn trials() -> Result<Vec<Trial>> {
    let pages = Page::all()?;
    let mut trials = vec![Trial::test("docs/a-difference-in-output-is-noticed", || {
        output::check_examples();
        Ok(())
    })];
    for page in &pages {
        let name = format!("docs/{}", page.name.trim_start_matches("docs/"));
        match block::read(page) {
            Ok(blocks) => trials.extend(Session::gather(blocks).into_iter().map(|session| {
                let needs_lab = session.scene.needs_lab();
                Trial::test(format!("{name}/{}", session.scene), move || Ok(session.run()?))
                    .with_ignored_flag(needs_lab)
            })),
            Err(error) => trials.push(Trial::test(name, move || Err(error.into()))),
        }
    }
    trials.push(Trial::test("docs/links", move || Ok(links::check(&pages)?)));
    Ok(trials)
}
