//! Random expressions, drawn from the typed rules in `grammar.txt`.

use std::collections::BTreeMap;

use fastrand::Rng;
use regex::Regex;

const RULES: &str = include_str!("grammar.txt");

/// How often an operand is made null, unknown, marked or of the wrong kind.
const TWIST_PERCENT: u8 = 17;

pub struct Sample {
    pub text: String,
    /// The expressions inside it that stand alone, innermost first, and then itself.
    pub parts: Vec<String>,
}

/// A variable of a `for`, and the kind of value that it holds.
type Binding = (&'static str, &'static str);

#[derive(Default)]
struct Kind {
    /// A piece of syntax such as an operator, which is not an expression.
    is_fragment: bool,
    leaves: Vec<&'static str>,
    branches: Vec<&'static str>,
}

pub struct Generator {
    kinds: BTreeMap<&'static str, Kind>,
    hole: Regex,
}

struct Draw<'a> {
    random: &'a mut Rng,
    bindings: Vec<Binding>,
    /// How many times a variable has been used.
    uses: usize,
    parts: Vec<String>,
}

impl Generator {
    pub fn new() -> Self {
        let hole = Regex::new(r"<([a-z0-9]+)((?: \w+=\w+)*)>").expect("a valid pattern");
        let mut kinds = BTreeMap::<_, Kind>::new();
        for section in RULES.split("\n== ").skip(1) {
            let mut lines = section.lines().filter(|line| !line.is_empty());
            let heading = lines.next().unwrap_or_default();
            let kind = kinds.entry(heading.trim_end_matches(" fragment")).or_default();
            kind.is_fragment = heading.ends_with(" fragment");
            for rule in lines.flat_map(|line| line.split(" ;; ")) {
                let is_leaf = hole.find(rule).is_none_or(|hole| hole.len() == rule.len());
                if is_leaf || kind.is_fragment { &mut kind.leaves } else { &mut kind.branches }
                    .push(rule);
            }
        }
        Self { kinds, hole }
    }

    /// Every rule with operands is as likely as any other to be outermost.
    pub fn samples(&self, seed: u64, count: usize) -> Vec<Sample> {
        let rules = self.kinds.values().flat_map(|kind| &kind.branches);
        let rules: Vec<_> = rules.copied().collect();
        let mut random = Rng::with_seed(seed);
        let sample = |_| {
            let (rule, depth) = (pick(&mut random, &rules), pick(&mut random, &[0, 0, 1, 1, 2, 3]));
            let same = pick(&mut random, &["any", "string", "number", "sequence", "mapping"]);
            let mut draw =
                Draw { random: &mut random, bindings: Vec::new(), uses: 0, parts: Vec::new() };
            let text = self.fill(&mut draw, rule, same, depth);
            draw.parts.push(text.clone());
            Sample { text, parts: draw.parts }
        };
        (0..count).map(sample).collect()
    }

    fn operand(&self, draw: &mut Draw, name: &'static str, depth: u8) -> String {
        let kind = &self.kinds[name];
        if kind.is_fragment {
            let rule = pick(draw.random, &kind.leaves);
            return self.fill(draw, rule, name, depth);
        }
        let fitting = draw.bindings.iter().filter(|(_, bound)| *bound == name || name == "any");
        let variables: Vec<_> = fitting.map(|(variable, _)| *variable).collect();
        let (rules, depth) = match draw.random.u8(..100) {
            ..TWIST_PERCENT => (&self.kinds["twist"].leaves, depth),
            ..70 if !variables.is_empty() => (&variables, 0),
            ..28 if depth > 0 => (&self.kinds["generic"].branches, depth - 1),
            ..75 if depth > 0 && !kind.branches.is_empty() => (&kind.branches, depth - 1),
            _ => (&kind.leaves, depth),
        };
        let (rule, uses) = (pick(draw.random, rules), draw.uses);
        draw.uses += usize::from(variables.contains(&rule));
        let text = self.fill(draw, rule, name, depth);
        let stands_alone = draw.bindings.is_empty() || draw.uses == uses;
        if stands_alone && draw.parts.last() != Some(&text) {
            draw.parts.push(text.clone());
        }
        text
    }

    fn fill(&self, draw: &mut Draw, rule: &'static str, same: &'static str, depth: u8) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for found in self.hole.captures_iter(rule) {
            let (hole, (_, [kind, bound])) = (found.get_match(), found.extract());
            let outer = draw.bindings.len();
            draw.bindings.extend(bound.split(' ').filter_map(|pair| pair.split_once('=')));
            text += &rule[done..hole.start()];
            text += &self.operand(draw, if kind == "same" { same } else { kind }, depth);
            draw.bindings.truncate(outer);
            done = hole.end();
        }
        text + &rule[done..]
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_every_function_of_terraform() {
        let only_in_opentofu = ["base64gunzip", "cidrcontains", "urldecode"];
        let samples = Generator::new().samples(1, 5000);
        let missing: Vec<_> = terrane_expr::function_names()
            .filter(|name| !samples.iter().any(|sample| sample.text.contains(&format!("{name}("))))
            .collect();
        assert_eq!(missing, only_in_opentofu);
    }

    #[test]
    fn a_seed_fixes_the_expressions() {
        let texts = |seed| Generator::new().samples(seed, 50).into_iter().map(|sample| sample.text);
        assert!(texts(7).eq(texts(7)));
        assert!(texts(7).ne(texts(8)));
    }
}
