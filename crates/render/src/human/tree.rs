//! A tree of names, as `providers` and `modules` print it.

use crate::text::Text;

pub struct Branch {
    pub label: String,
    pub children: Vec<Branch>,
}

pub fn tree(branches: &[Branch]) -> String {
    let mut out = Text::new(false);
    write(out.push(".\n"), branches, "");
    out.finish()
}

fn write(out: &mut Text, branches: &[Branch], margin: &str) {
    for (index, branch) in branches.iter().enumerate() {
        let is_last = index + 1 == branches.len();
        // The peers put two no-break spaces after a line.
        let (fork, below) =
            if is_last { ("└── ", "    ") } else { ("├── ", "│\u{a0}\u{a0} ") };
        out.push(margin).push(fork).foreign(&branch.label).push("\n");
        write(out, &branch.children, &format!("{margin}{below}"));
    }
}
