//! Masks credentials that are written out in quoted source. The source may not parse, so they are
//! known by their looks: the name of an argument, or their place in a URL.

use std::ops::Range;

/// How the names of arguments that take a credential end, without case, `_` and `-`.
const NAMES: [&str; 15] = [
    "accesskey",
    "apikey",
    "connstr",
    "credentials",
    "customerkey",
    "encryptionkey",
    "passphrase",
    "password",
    "passwordwo",
    "privatekey",
    "secret",
    "secretkey",
    "signature",
    "sshkey",
    "token",
];

/// Each byte of a credential becomes a star, so offsets stay true.
pub(crate) fn masked(code: &str) -> String {
    let mut bytes = code.as_bytes().to_vec();
    let arguments = code.match_indices(['=', ':']).filter_map(|(at, _)| argument(code, at));
    let logins = code.match_indices("://").filter_map(|(at, _)| login(code, at));
    for range in arguments.chain(logins) {
        // What is interpolated is code, and may be what the diagnostic is about.
        let text = &code[range.clone()];
        let literal = text.find("${").unwrap_or(text.len());
        bytes[range.start..range.start + literal].fill(b'*');
    }
    String::from_utf8(bytes).expect("whole characters were replaced")
}

/// The text after the sign at `at`, if the name before it is that of a credential.
fn argument(code: &str, at: usize) -> Option<Range<usize>> {
    let before = code[..at].trim_end_matches([' ', '\t', '"']);
    let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    let name = before[lead.len()..].replace(['_', '-'], "").to_ascii_lowercase();
    if name != "sig" && !NAMES.iter().any(|ending| name.ends_with(ending)) {
        return None;
    }
    let after = &code[at + 1..];
    if lead.ends_with(['?', '&']) {
        return Some(at + 1..at + 1 + after.find(['&', '"', '\n']).unwrap_or(after.len()));
    }
    let string = after.trim_start_matches([' ', '\t', '[']).strip_prefix('"')?;
    let mut is_escaped = false;
    let length = string.find(|c| {
        let ends = c == '\n' || c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    let start = code.len() - string.len();
    Some(start..start + length.unwrap_or(string.len()))
}

/// The user and password of the URL whose `://` is at `at`. Over HTTP, a user is often a token.
fn login(code: &str, at: usize) -> Option<Range<usize>> {
    let start = at + "://".len();
    let address = code[start..].split(['"', ' ', '\n']).next()?;
    let authority = address.split('/').next()?;
    // A password may hold a slash.
    let reach = if authority.contains(':') { address } else { authority };
    let login = &reach[..reach.rfind('@')?];
    (login.contains(':') || !code[..at].ends_with("ssh")).then_some(start..start + login.len())
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn credentials_are_masked_and_other_code_is_kept() {
        for (code, expected) in [
            (r#"db_password = "é\"b" # "c""#, r#"db_password = "*****" # "c""#),
            (r#"{"clientSecret": "ab", "x": "y"}"#, r#"{"clientSecret": "**", "x": "y"}"#),
            ("token = \"open\nx = 1", "token = \"****\nx = 1"),
            (r#"token = "a${var.b}""#, r#"token = "*${var.b}""#),
            (r#""https://u@h/a@b?ref=v1&sig=ab""#, r#""https://*@h/a@b?ref=v1&sig=**""#),
            (r#""https://u:p/q@h/a""#, r#""https://*****@h/a""#),
        ] {
            assert_eq!(masked(code), expected);
        }
        for code in ["password = var.a", r#"var.token == "a""#, r#""ssh://git@h/r""#] {
            assert_eq!(masked(code), code);
        }
    }
}
