//! JSON text with Go's white space and escapes.

use terrane_value::json::write_safe_for_html;

use crate::raw::tokens;

pub(crate) struct Layout {
    text: String,
    indented: bool,
    depth: usize,
    /// The first byte of the latest token.
    previous: u8,
}

impl Layout {
    pub fn new(indented: bool, capacity: usize) -> Self {
        Self { text: String::with_capacity(capacity), indented, depth: 0, previous: 0 }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn token(&mut self, token: &str) {
        self.make_room_for(token.as_bytes()[0]);
        write_safe_for_html(&mut self.text, token);
    }

    pub fn key(&mut self, quoted: &str) {
        self.separate();
        self.token(quoted);
        self.token(":");
    }

    /// Writes a comma, unless an array or an object has just been opened.
    pub fn separate(&mut self) {
        if !matches!(self.previous, b'{' | b'[') {
            self.token(",");
        }
    }

    /// Writes a whole value. An object that is already indented for this place is only copied.
    pub fn value(&mut self, json: &str) {
        let indent = json.strip_prefix("{\n").map(|rest| rest.len() - rest.trim_start().len());
        if self.indented && self.previous == b':' && indent == Some(2 * (self.depth + 1)) {
            self.token(json);
            self.previous = b'}';
        } else {
            tokens(json).for_each(|token| self.token(token));
        }
    }

    fn make_room_for(&mut self, first: u8) {
        let (opened, closing) =
            (matches!(self.previous, b'{' | b'['), matches!(first, b'}' | b']'));
        self.depth = self.depth + usize::from(opened) - usize::from(closing);
        if self.indented && (self.previous == b',' || opened != closing) {
            self.text.push('\n');
            (0..self.depth).for_each(|_| self.text.push_str("  "));
        } else if self.indented && self.previous == b':' {
            self.text.push(' ');
        }
        self.previous = first;
    }
}
