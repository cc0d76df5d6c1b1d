//! JSON tokens, pulled one at a time.
//!
//! serde_json would round numbers to floats, and refuses the lone surrogates that Go's decoder replaces.

use std::borrow::Cow;
use std::ops::Range;

use crate::PathError;

pub enum Token<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    text: &'a str,
    offset: usize,
}

type Read<T> = Result<T, PathError>;

/// The line and column of what follows this text.
pub fn position_after(before: &str) -> (usize, usize) {
    let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
    (before.matches('\n').count() + 1, column)
}

/// A word with this byte in each of its eight places.
const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Reader { text, offset: 0 }
    }

    /// Reads the one value that `text` must hold.
    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Reader<'a>) -> Read<T>) -> Read<T> {
        let mut reader = Reader::new(text);
        let result = read(&mut reader)?;
        reader.end().map(|()| result)
    }

    pub fn end(&mut self) -> Read<()> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("the end of the text")))
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn position(&self) -> (usize, usize) {
        position_after(&self.text[..self.text.floor_char_boundary(self.offset)])
    }

    /// Gives a position and never quotes the text, which may be secret.
    #[cold]
    pub fn expected(&self, what: &str) -> PathError {
        let (line, column) = self.position();
        PathError::new(format!("invalid JSON at line {line}, column {column}: expected {what}"))
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> usize {
        let rest = self.rest();
        let length = rest.iter().position(|byte| !wanted(*byte)).unwrap_or(rest.len());
        self.offset += length;
        length
    }

    /// The next byte after any white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.offset)? {
                b' ' | b'\r' | b'\t' => self.offset += 1,
                b'\n' => {
                    self.offset += 1;
                    self.skip_words(|word| word ^ repeated(b' '));
                }
                byte => return Some(byte),
            }
        }
    }

    /// Goes eight bytes at a time, up to the first for which `stops` sets a bit or to the last few.
    #[inline]
    fn skip_words(&mut self, stops: impl Fn(u64) -> u64) {
        for word in self.rest().as_chunks().0 {
            let found = stops(u64::from_le_bytes(*word));
            if found != 0 {
                self.offset += found.trailing_zeros() as usize / 8;
                return;
            }
            self.offset += 8;
        }
    }

    pub fn take_null(&mut self) -> bool {
        self.peek() == Some(b'n') && self.take("null")
    }

    /// Takes `word` if it comes next, with no white space before it.
    #[inline]
    fn take(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        self.offset += if found { word.len() } else { 0 };
        found
    }

    #[inline]
    pub fn take_symbol(&mut self, symbol: u8) -> bool {
        let found = self.peek() == Some(symbol);
        self.offset += usize::from(found);
        found
    }

    #[inline]
    pub fn require(&mut self, symbol: u8) -> Read<()> {
        if self.take_symbol(symbol) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", char::from(symbol))))
        }
    }

    pub fn token(&mut self) -> Read<Token<'a>> {
        match self.peek() {
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            _ if self.take("null") => Ok(Token::Null),
            _ if self.take("{") => Ok(Token::Object),
            _ if self.take("[") => Ok(Token::Array),
            _ if self.take("true") => Ok(Token::Bool(true)),
            _ if self.take("false") => Ok(Token::Bool(false)),
            _ => Err(self.expected("a value")),
        }
    }

    /// Calls `read` at each element of the array that has just been opened, and collects the results.
    pub fn elements<T>(
        &mut self,
        mut read: impl FnMut(&mut Self, usize) -> Read<T>,
    ) -> Read<Vec<T>> {
        let mut elements = Vec::new();
        let mut more = !self.take_symbol(b']');
        while more {
            elements.push(read(self, elements.len())?);
            more = self.continues(b']')?;
        }
        Ok(elements)
    }

    /// Calls `read` with each key of the object that has just been opened, to read its value.
    pub fn members(&mut self, mut read: impl FnMut(&mut Self, &str) -> Read<()>) -> Read<()> {
        let mut more = !self.take_symbol(b'}');
        while more {
            let key = self.string()?;
            self.require(b':')?;
            read(self, &key)?;
            more = self.continues(b'}')?;
        }
        Ok(())
    }

    #[inline]
    fn continues(&mut self, close: u8) -> Read<bool> {
        if self.take_symbol(b',') { Ok(true) } else { self.require(close).map(|()| false) }
    }

    /// Checks a value without building it, and says where its text is.
    pub fn skip(&mut self) -> Read<Range<usize>> {
        self.peek();
        let start = self.offset;
        let mut closers = Vec::new();
        loop {
            let opened = match self.peek() {
                Some(b'"') => self.skip_string().map(|()| None)?,
                _ => match self.token()? {
                    Token::Array => Some(b']'),
                    Token::Object => Some(b'}'),
                    _ => None,
                },
            };
            match opened {
                Some(closer) if !self.take_symbol(closer) => closers.push(closer),
                _ => loop {
                    let Some(&closer) = closers.last() else { return Ok(start..self.offset) };
                    if self.continues(closer)? {
                        break;
                    }
                    closers.pop();
                },
            }
            if closers.last() == Some(&b'}') {
                self.skip_string()?;
                self.require(b':')?;
            }
        }
    }

    #[inline]
    fn skip_string(&mut self) -> Read<()> {
        self.require(b'"')?;
        self.skip_plain();
        while self.take("\\") {
            self.escape()?;
            self.skip_plain();
        }
        self.end_string()
    }

    #[inline]
    fn end_string(&mut self) -> Read<()> {
        if self.take("\"") { Ok(()) } else { Err(self.expected("the end of the string")) }
    }

    fn number(&mut self) -> Read<&'a str> {
        let start = self.offset;
        self.take("-");
        if !self.take("0") {
            self.digits()?;
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            let _ = self.take("+") || self.take("-");
            self.digits()?;
        }
        Ok(&self.text[start..self.offset])
    }

    fn digits(&mut self) -> Read<()> {
        if self.skip_while(|byte| byte.is_ascii_digit()) > 0 {
            Ok(())
        } else {
            Err(self.expected("a digit"))
        }
    }

    pub fn string(&mut self) -> Read<Cow<'a, str>> {
        self.require(b'"')?;
        let mut text = Cow::Borrowed(self.plain_run());
        while self.take("\\") {
            let text = text.to_mut();
            text.push(self.escape()?);
            text.push_str(self.plain_run());
        }
        self.end_string().map(|()| text)
    }

    fn plain_run(&mut self) -> &'a str {
        let start = self.offset;
        self.skip_plain();
        &self.text[start..self.offset]
    }

    /// Goes up to a quote, a backslash or a control character.
    #[inline]
    fn skip_plain(&mut self) {
        let below = |word: u64, limit| word.wrapping_sub(repeated(limit)) & !word & repeated(0x80);
        let equal = |word: u64, byte| below(word ^ repeated(byte), 1);
        self.skip_words(|word| below(word, b' ') | equal(word, b'"') | equal(word, b'\\'));
        self.skip_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
    }

    fn escape(&mut self) -> Read<char> {
        let c = match self.rest().first() {
            Some(b'u') => return self.unicode_escape(),
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.expected("an escape such as `\\n`")),
        };
        self.offset += 1;
        Ok(c)
    }

    fn unicode_escape(&mut self) -> Read<char> {
        let first = self.code_unit("u").ok_or_else(|| self.expected("four hexadecimal digits"))?;
        if let Some(c) = char::from_u32(first.into()) {
            return Ok(c);
        }
        let mut ahead = *self;
        let pair = ahead
            .code_unit("\\u")
            .and_then(|second| char::decode_utf16([first, second]).next()?.ok());
        if pair.is_some() {
            *self = ahead;
        }
        Ok(pair.unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self, prefix: &str) -> Option<u16> {
        let digits = self.text[self.offset..]
            .strip_prefix(prefix)?
            .get(..4)
            .filter(|digits| !digits.starts_with('+'))?;
        let unit = u16::from_str_radix(digits, 16).ok()?;
        self.offset += prefix.len() + 4;
        Some(unit)
    }
}
