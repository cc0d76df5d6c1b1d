//! What editors, web pages and merges leave in a file, which no syntax expects and few people see.

/// What is amiss at the start of `text`, as a phrase that quotes none of it.
pub fn describe(text: &str) -> Option<&'static str> {
    if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| text.starts_with(marker)) {
        return Some("the marker of a merge conflict, which must be resolved");
    }
    Some(match text.chars().next()? {
        '“' | '”' | '„' | '‘' | '’' => {
            "a typographic quote, which must be a straight double quote"
        }
        '\u{feff}' => "a byte-order mark, which is allowed only at the very start of a file",
        '\u{1a}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' => {
            "an invisible character, which must be removed"
        }
        other if other.is_whitespace() && !other.is_ascii() => {
            "a non-breaking or other special space, which must be an ordinary one"
        }
        _ => return None,
    })
}

/// [`describe`] as a sentence to follow another, or nothing.
pub fn sentence(text: &str) -> String {
    describe(text).map(|stray| format!(" This is {stray}.")).unwrap_or_default()
}

/// The first thing amiss on a line, for a parser that stops at some distance from it.
pub fn on_line(line: &str) -> Option<&'static str> {
    line.char_indices().find_map(|(at, _)| describe(&line[at..]))
}
