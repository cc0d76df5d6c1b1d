//! The syntax of CLI configuration files: the first version of HCL, or JSON.
//!
//! Today's HCL would refuse the quoted keys of `dev_overrides` and misread `${HOME}`.

use terrane_diag::{Diagnostic, SourceFile, Span, did_you_mean, stray};

const MAX_NESTING: usize = 32;

#[derive(Clone)]
pub(super) enum Node {
    /// A string, or a bare word such as `true`.
    Text(String),
    List(Vec<Node>),
    /// Each label of a block makes one more level, as it does in JSON.
    Object(Vec<Item>),
}

#[derive(Clone)]
pub(super) struct Item {
    pub key: String,
    pub span: Span,
    pub value: Node,
}

impl Node {
    /// The bodies of a block, which JSON may repeat as a list.
    fn bodies(&self) -> Vec<&[Item]> {
        match self {
            Self::Object(items) => vec![items],
            Self::List(nodes) => nodes.iter().flat_map(Self::bodies).collect(),
            Self::Text(_) => Vec::new(),
        }
    }
}

impl Item {
    pub fn invalid(&self, detail: impl ToString) -> Diagnostic {
        Diagnostic::error("Invalid CLI configuration", detail.to_string()).at(self.span)
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            Node::Text(text) => Ok(text),
            _ => Err(self.invalid("This takes a single value, not a list or a block.")),
        }
    }

    pub fn count(&self) -> Result<u32, Diagnostic> {
        self.text()?.parse().map_err(|_| self.invalid("This must be a whole number, 0 or more."))
    }

    pub fn flag(&self) -> Result<bool, Diagnostic> {
        self.text()?.parse().map_err(|_| self.invalid("This must be true or false."))
    }

    pub fn texts(&self) -> Result<Vec<&str>, Diagnostic> {
        let wrong = || self.invalid("This must be a list of strings, such as [\"a\", \"b\"].");
        let Node::List(nodes) = &self.value else { return Err(wrong()) };
        let texts = nodes.iter().map(|node| match node {
            Node::Text(text) => Ok(text.as_str()),
            _ => Err(wrong()),
        });
        texts.collect()
    }

    /// One item for each body of this block.
    pub fn blocks(&self) -> Vec<Self> {
        match &self.value {
            Node::List(nodes) => {
                nodes.iter().map(|node| Self { value: node.clone(), ..self.clone() }).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// What the block holds: its arguments, or one item for each of its labels.
    pub fn members(&self) -> Result<Vec<&Self>, Diagnostic> {
        let bodies = Some(self.value.bodies()).filter(|bodies| !bodies.is_empty());
        let bodies = bodies.ok_or_else(|| self.invalid("This must be a block."))?;
        Ok(bodies.into_iter().flatten().collect())
    }

    pub fn find(&self, key: &str) -> Result<Option<&Self>, Diagnostic> {
        Ok(self.members()?.into_iter().find(|item| item.key == key))
    }

    pub fn allow_only(&self, keys: &[&str]) -> Result<(), Diagnostic> {
        let stray = self.members()?.into_iter().find(|item| !keys.contains(&item.key.as_str()));
        stray.map_or(Ok(()), |item| {
            let hint = did_you_mean(&item.key, keys);
            Err(item.invalid(format!("A {} block takes {}.{hint}", self.key, keys.join(", "))))
        })
    }
}

pub(super) fn parse(file: &SourceFile) -> Result<Vec<Item>, Diagnostic> {
    let mut parser = Parser { file, rest: file.text.trim_start_matches('\u{feff}') };
    let is_json = parser.take('{');
    let items = parser.items(is_json, 0)?;
    if parser.at_end() { Ok(items) } else { Err(parser.expected("the end of the file")) }
}

struct Parser<'a> {
    file: &'a SourceFile,
    rest: &'a str,
}

impl Parser<'_> {
    fn here(&self) -> Span {
        let start = (self.file.text.len() - self.rest.len()) as u32;
        Span { file: self.file.id, start, end: start }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let detail = format!("Expected {what} here.{}", stray::sentence(self.rest));
        Diagnostic::error("Invalid CLI configuration", detail).at(self.here())
    }

    /// Skips white space and comments.
    fn at_end(&mut self) -> bool {
        loop {
            self.rest = self.rest.trim_start();
            let after = match self.rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => {
                    Some(self.rest.split_once(['\n', '\r']).unwrap_or_default().1)
                }
                [b'/', b'*', ..] => self.rest[2..].split_once("*/").map(|(_, after)| after),
                _ => None,
            };
            let Some(after) = after else { return self.rest.is_empty() };
            self.rest = after;
        }
    }

    fn take(&mut self, sign: char) -> bool {
        !self.at_end() && self.rest.strip_prefix(sign).inspect(|rest| self.rest = rest).is_some()
    }

    fn items(&mut self, braced: bool, depth: usize) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        while !(if braced { self.take('}') } else { self.at_end() }) {
            items.push(self.item(depth + 1)?);
            self.take(',');
        }
        Ok(items)
    }

    fn item(&mut self, depth: usize) -> Result<Item, Diagnostic> {
        self.check_depth(depth)?;
        self.at_end();
        let start = self.here();
        let key = self.text("a name or a closing brace")?;
        let span = start.to(self.here());
        let value = if self.take('=') || self.take(':') || self.rest.starts_with('{') {
            self.value(depth)?
        } else {
            Node::Object(vec![self.item(depth + 1)?])
        };
        Ok(Item { key, span, value })
    }

    fn value(&mut self, depth: usize) -> Result<Node, Diagnostic> {
        self.check_depth(depth)?;
        if self.take('{') {
            return self.items(true, depth).map(Node::Object);
        }
        if !self.take('[') {
            return self.text("a value").map(Node::Text);
        }
        let mut nodes = Vec::new();
        while !self.take(']') {
            nodes.push(self.value(depth + 1)?);
            self.take(',');
        }
        Ok(Node::List(nodes))
    }

    fn text(&mut self, what: &str) -> Result<String, Diagnostic> {
        if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
            let text = strings.next().and_then(Result::ok);
            let text = text.ok_or_else(|| {
                self.expected("a string that ends on its line, with each backslash doubled")
            })?;
            self.rest = &self.rest[strings.byte_offset()..];
            return Ok(text);
        }
        let after =
            self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
        let word = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        if word.is_empty() { Err(self.expected(what)) } else { Ok(word.into()) }
    }

    fn check_depth(&self, depth: usize) -> Result<(), Diagnostic> {
        if depth > MAX_NESTING {
            return Err(self.expected(&format!("no more than {MAX_NESTING} levels of nesting")));
        }
        Ok(())
    }
}
