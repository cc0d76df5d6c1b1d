//! Writes block style, laid out as the peers and their providers do.

use std::cmp::Ordering;

use terrane_value::{Data, MAX_DEPTH, Value, normalize};

use crate::{Error, Outcome};

/// A string folds at the first lone space past this column.
const WIDTH: usize = 80;
/// In bytes. A longer key needs a `?`.
const MAX_SIMPLE_KEY: usize = 128;

const MAX_TEXT: usize = 256 << 20;

#[derive(Clone, Copy)]
pub struct Writing {
    /// Whether this string, written bare, would be read back as itself. If not, it gets double quotes.
    pub is_unambiguous: fn(&str) -> bool,
    pub key_order: fn(&str, &str) -> Ordering,
}

/// The value must be wholly known.
pub fn encode(value: &Value, writing: Writing) -> Outcome<String> {
    let mut writer = Writer { writing, out: String::new(), column: 0, only_indentation: true };
    writer.node(value, 0)?;
    writer.start_line(0);
    if matches!(value.data(), Data::Null(_) | Data::Bool(_) | Data::Number(_)) {
        writer.out += "...\n";
    }
    Ok(writer.out)
}

/// Every string is normalised, which would merge the `n` of `\n` with an accent after it. Where
/// that threatens the double-quoted text (YAML, JSON or HCL) from
/// `start` on, this escapes the accents too.
pub fn protect_escapes(out: &mut String, start: usize) {
    let is_accent = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
    let quoted = &out[start..];
    if quoted.is_ascii() || !quoted.contains(is_accent) || normalize(quoted.into()) == quoted {
        return;
    }
    for c in out.split_off(start).chars() {
        if is_accent(c) {
            *out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
}

pub(crate) fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Tabs and everything past U+FFFF, emoji included, are left out.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn suits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && text.chars().all(is_printable)
        && !text.split(is_break).any(|line| line.ends_with(' '))
}

/// Whether YAML's syntax lets a line of printable text stand without quotes.
fn suits_no_quotes(text: &str) -> bool {
    let starts_with_mark = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|mark| text.starts_with(mark))
        || matches!(text, "-" | "?");
    !starts_with_mark && !text.ends_with([' ', ':']) && !text.contains(": ") && !text.contains(" #")
}

fn escape(c: char) -> String {
    let short = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}".chars();
    match (short.zip("0abtnvfre\"\\N_LP".chars()).find(|pair| pair.0 == c), u32::from(c)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}

struct Writer {
    writing: Writing,
    out: String,
    column: usize,
    /// The line holds only spaces and marks such as `-`, after which a block may start.
    only_indentation: bool,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.out += text;
        self.column += text.chars().count();
        self.only_indentation = false;
    }

    /// Writes after a space, unless the line has one there already.
    fn word(&mut self, text: &str) {
        if self.column > 0 && !self.out.ends_with(' ') {
            self.write(" ");
        }
        self.write(text);
    }

    fn line_break(&mut self, c: char) {
        self.out.push(c);
        (self.column, self.only_indentation) = (0, true);
    }

    fn start_line(&mut self, indent: usize) {
        if !self.only_indentation || self.column > indent {
            self.line_break('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent - self.column));
        self.column = indent;
    }

    /// `-`, `?` or `:` at the start of a line, and then the node that it introduces.
    fn marked(&mut self, mark: &str, value: &Value, indent: usize) -> Outcome<()> {
        self.start_line(indent);
        self.write(mark);
        self.only_indentation = true;
        self.node(value, indent + 2)
    }

    fn node(&mut self, value: &Value, indent: usize) -> Outcome<()> {
        if self.out.len() > MAX_TEXT {
            return Err(Error::new("the text would be over the limit of 256 MiB"));
        }
        if indent > 2 * MAX_DEPTH {
            return Err(Error::new("the value nests more than 512 levels deep"));
        }
        match (value.data(), value.as_seq(), value.as_fields()) {
            (_, Some([]), _) => self.word("[]"),
            (_, Some(items), _) => {
                // Straight after `key:`, the dashes line up with the key.
                let indent = if self.only_indentation { indent } else { indent - 2 };
                items.iter().try_for_each(|item| self.marked("-", item, indent))?;
            }
            (_, _, Some(fields)) if fields.is_empty() => self.word("{}"),
            (_, _, Some(fields)) => {
                let mut entries: Vec<_> = fields.iter().collect();
                entries.sort_by(|a, b| (self.writing.key_order)(a.0, b.0));
                entries.into_iter().try_for_each(|(key, value)| self.entry(key, value, indent))?;
            }
            (Data::String(text), ..) if suits_literal_block(text) => {
                self.literal(text, indent.max(2))
            }
            (Data::String(text), ..) => self.string(text, Some(indent.max(2))),
            (Data::Number(number), ..) => self.word(&number.to_string()),
            (Data::Bool(truth), ..) => self.word(&truth.to_string()),
            _ => self.word("null"),
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Outcome<()> {
        if key.len() > MAX_SIMPLE_KEY || key.contains(is_break) {
            self.marked("?", &Value::string(key), indent)?;
            return self.marked(":", value, indent);
        }
        self.start_line(indent);
        self.string(key, None);
        self.write(":");
        self.node(value, indent + 2)
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.word(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.write(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.line_break('\n');
        for c in text.chars() {
            if is_break(c) {
                self.line_break(c);
                continue;
            }
            if self.column == 0 {
                self.start_line(indent);
            }
            self.write(c.encode_utf8(&mut [0; 4]));
        }
    }

    /// Folds long lines when there is an indent to fold to.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        let is_simple = |c| is_printable(c) && !is_break(c);
        if !(self.writing.is_unambiguous)(text) || !text.chars().all(is_simple) {
            return self.quoted(text, indent);
        }
        let quote = if suits_no_quotes(text) { "" } else { "'" };
        self.word(quote);
        let words: Vec<_> = text.split(' ').collect();
        for (at, word) in words.iter().enumerate() {
            if at > 0 {
                let folds = self.column > WIDTH && !word.is_empty() && !words[at - 1].is_empty();
                match indent.filter(|_| folds) {
                    Some(indent) => self.start_line(indent),
                    None => self.write(" "),
                }
            }
            self.write(&word.replace('\'', &format!("'{quote}")));
        }
        self.write(quote);
    }

    fn quoted(&mut self, text: &str, indent: Option<usize>) {
        // The peers escape every character of a string that starts with a byte-order mark.
        let escapes_all = text.starts_with('\u{feff}');
        self.word("\"");
        let start = self.out.len();
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            let is_inside = !before.is_empty() && !after.is_empty();
            let folds = c == ' ' && self.column > WIDTH && is_inside && !before.ends_with(' ');
            if escapes_all || !is_printable(c) || is_break(c) || matches!(c, '"' | '\\') {
                self.write(&escape(c));
            } else if let Some(indent) = indent.filter(|_| folds) {
                self.start_line(indent);
                self.write(if after.starts_with(' ') { "\\" } else { "" });
            } else {
                self.write(c.encode_utf8(&mut [0; 4]));
            }
        }
        protect_escapes(&mut self.out, start);
        self.write("\"");
    }
}
