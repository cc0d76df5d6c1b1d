//! The formatter, against recorded answers and generated files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use terrane_diag::Diagnostics;

use crate::{formatted, parse};

/// Each row holds a file, then what Terraform 1.15.5's `fmt` made of it or the lines of its errors.
#[test]
fn odd_files_are_formatted_or_refused_as_recorded() {
    for row in include_str!("data/files.jsonl").lines() {
        let (text, recorded): (String, serde_json::Value) = serde_json::from_str(row).unwrap();
        let ours = formatted(&text).map_or_else(
            |mut lines| {
                lines.dedup();
                serde_json::Value::from(lines)
            },
            serde_json::Value::from,
        );
        assert_eq!(ours, recorded, "{text:?}");
    }
}

#[test]
fn what_the_peers_would_break_stays_valid() {
    for (text, expected) in [
        ("a = x.0 .1\n", "a = x.0. 1\n"),
        ("a = x.0 .e5 + x.0 .E-5 + x.0 .e\n", "a = x.0. e5 + x.0. E-5 + x.0.e\n"),
        ("a = \"${(b)\n+(c)}\"\n", "a = ((b)\n+ (c))\n"),
        ("a = \"${b + # c\nd}\"\n", "a = \"${b + # c\nd}\"\n"),
        ("a = \"${<<E\nb\nE\n}\"\n", "a = \"${<<E\nb\nE\n}\"\n"),
        ("a \"100%\" {}\n", "a \"100%\" {}\n"),
    ] {
        assert_eq!(formatted(text).unwrap(), expected);
        parse("main.tf", expected);
    }
}

/// Expressions in which `·` is optional space, and `¶` is space where a line may also break.
fn expression() -> impl Strategy<Value = String> {
    let leaves = ["a", "a·.·b", "1", "2.5", "true", "\"s  t\"", "é_b", "x·[·0·]·.·*·.·y", "{·}"];
    let forms = [
        "@·+·@",
        "@ -·@",
        "-·@",
        "!·@·&&·@",
        "@·==·@·?·@·:·@",
        "(¶@¶)",
        "[¶@¶,¶@¶]",
        "f·(¶@¶,¶[@]·...¶)",
        "p·::·q·(·)·[¶@¶]",
        "{¶k·=·@·,·(@)·:·@¶}",
        "{\n·k·=·@·# c\n·longer·=·@\n·}",
        "[¶for v in @¶:¶@ if @¶]",
        "{¶for k·,·v in @¶:¶k·=>·@ ...¶}",
        "\" ${¶@¶~} %{·if @·} y%{~·endif·}\"",
        "(<<-E\n   h ${·@·}\n  E\n¶)",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(String::from).prop_recursive(
        4,
        24,
        4,
        move |inner| {
            (
                prop::sample::select(forms.to_vec()),
                [inner.clone(), inner.clone(), inner.clone(), inner],
            )
                .prop_map(|(form, parts)| {
                    let mut parts = parts.into_iter();
                    form.chars()
                        .map(|c| if c == '@' { parts.next().unwrap() } else { c.into() })
                        .collect()
                })
        },
    )
}

fn file() -> impl Strategy<Value = String> {
    (expression(), expression(), prop::collection::vec(0..6usize, 1..40)).prop_map(
        |(a, b, choices)| {
            let gaps = ["", " ", "\t  ", "\n", " /* c */ ", " # c\n"];
            let mut choices = choices.into_iter().cycle();
            let text = format!("·a·=·{a}·\n\n·bb·=·{b}·// end\n");
            text.chars()
                .map(|c| match c {
                    '·' => gaps[choices.next().unwrap() % 3].to_owned(),
                    '¶' => gaps[choices.next().unwrap()].to_owned(),
                    _ => c.into(),
                })
                .collect()
        },
    )
}

/// The trees of a file's arguments, without their spans.
fn meaning(text: &str) -> String {
    let tree = format!("{:?}", parse("main.tf", text).attributes(&mut Diagnostics::default()));
    tree.split("Span {").map(|part| part.split_once("end: ").map_or(part, skip_number)).collect()
}

fn skip_number<'a>((_, rest): (&str, &'a str)) -> &'a str {
    rest.trim_start_matches(|c: char| c.is_ascii_digit())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn formatting_keeps_the_meaning_and_settles_at_once(text in file()) {
        let once = formatted(&text).unwrap();
        prop_assert_eq!(meaning(&once), meaning(&text));
        prop_assert_eq!(once.matches("# c").count(), text.matches("# c").count());
        prop_assert_eq!(formatted(&once).unwrap(), once);
    }

    #[test]
    fn a_damaged_file_is_formatted_or_refused_with_an_error(
        text in file(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), "[\"{}\\[\\]()$%~<\\\\\n\r=,.é]{0,2}"), 1..4),
    ) {
        let mut text = text;
        for (place, insert) in damage {
            let at = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(at..text.ceil_char_boundary(at + 1), &insert);
        }
        match formatted(&text) {
            Ok(once) => prop_assert!(formatted(&once).is_ok()),
            Err(lines) => prop_assert!(!lines.is_empty()),
        }
    }
}
