//! Whether a command printed what a page shows.

use serde_json::Value;

/// On a line of its own, an ellipsis stands for any lines. Elsewhere it stands for part of a line.
/// JSON may be laid out in any way.
pub fn agrees(shown: &str, printed: &str) -> bool {
    if let Ok(document) = serde_json::from_str::<Value>(shown) {
        return serde_json::from_str(printed).is_ok_and(|printed: Value| printed == document);
    }
    let letters = |line: &str| Vec::from_iter(line.chars());
    let line_fits = |shown: &&str, printed: &&str| {
        fits(&letters(shown), &letters(printed), &|letter| *letter == '…', &char::eq)
    };
    fits(&lines(shown), &lines(printed), &|line| matches!(line.trim(), "…" | "..."), &line_fits)
}

fn lines(text: &str) -> Vec<&str> {
    text.trim_matches('\n').lines().map(str::trim_end).collect()
}

fn fits<T>(
    shown: &[T],
    printed: &[T],
    is_gap: &dyn Fn(&T) -> bool,
    same: &dyn Fn(&T, &T) -> bool,
) -> bool {
    match (shown, printed) {
        ([gap, rest @ ..], _) if is_gap(gap) => {
            (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..], is_gap, same))
        }
        ([a, shown @ ..], [b, printed @ ..]) => same(a, b) && fits(shown, printed, is_gap, same),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

pub fn check_examples() {
    for (shown, printed, expected) in [
        ("a\nb\n", "\na \nb\n", true),
        ("a\n", "a\nb\n", false),
        ("", "a\n", false),
        ("a\n…\nd\n", "a\nb\nc\nd\n", true),
        ("…\nb\n…\na\n…\n", "a\nb\n", false),
        ("[id=…]\n", "[id=7]\n", true),
        ("a…d\n", "ab\ncd\n", false),
        ("{\"a\":\n 1}\n", "{\"a\":1}\n", true),
        ("{\"a\":\n 1}\n", "{\"a\":2}\n", false),
    ] {
        assert_eq!(agrees(shown, printed), expected, "{shown:?} for {printed:?}");
    }
}
