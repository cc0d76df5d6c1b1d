//! Connection parameters as libpq takes them: a URL or `key=value` pairs, over the environment.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use crate::{Fault, Surroundings};

const VARIABLES: &[(&str, &str)] = &[
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGDATABASE", "dbname"),
    ("PGUSER", "user"),
    ("PGPASSWORD", "password"),
    ("PGPASSFILE", "passfile"),
    ("PGSERVICE", "service"),
    ("PGOPTIONS", "options"),
    ("PGAPPNAME", "application_name"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLSNI", "sslsni"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
    ("PGLOADBALANCEHOSTS", "load_balance_hosts"),
];

pub(crate) type Parameters = BTreeMap<String, String>;

/// An empty value counts as none.
pub(crate) fn read(text: &str, surroundings: &Surroundings) -> Result<Parameters, Fault> {
    let text = text.trim();
    let written = match text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://")) {
        Some(rest) => from_url(rest),
        None => from_pairs(text),
    };
    let written = written.ok_or_else(|| {
        Fault::Refused(
            "conn_str is neither a postgres:// URL nor key=value pairs. In a URL, percent-encode \
             any of / ? # % in the password."
                .into(),
        )
    })?;
    let inherited = VARIABLES
        .iter()
        .filter_map(|(variable, key)| Some((key.to_string(), surroundings.variable(variable)?)));
    Ok(inherited.chain(written.into_iter().filter(|(_, value)| !value.is_empty())).collect())
}

/// Not a URL parser's job: there may be several hosts, or none.
fn from_url(rest: &str) -> Option<Vec<(String, String)>> {
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (credentials, addresses) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses
        .split(',')
        .map(|address| {
            let split = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
            let (host, port) = split.unwrap_or((address, ""));
            (host.trim_matches(['[', ']']), port)
        })
        .unzip();
    // A raw slash or question mark in the password would turn parts of it into names that are shown.
    if database.contains('@') || !ports.concat().bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (host, port) = (hosts.join(","), ports.join(","));
    let port = if ports.concat().is_empty() { "" } else { &port };
    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", &host),
        ("port", port),
        ("dbname", database),
    ];
    let query = query.replace('+', " ");
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(pair.split_once('=')?);
    }
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    pairs.into_iter().map(|(key, value)| decode(key).zip(decode(value))).collect()
}

fn from_pairs(mut text: &str) -> Option<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let (key, rest) = text.split_once('=')?;
        let (key, rest) = (key.trim(), rest.trim_start());
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) {
            return None;
        }
        let (value, rest) = match rest.strip_prefix('\'') {
            Some(quoted) => {
                let (value, rest) = take_until(quoted, |c| c == '\'');
                (value, rest?)
            }
            None => {
                let (value, rest) = take_until(rest, char::is_whitespace);
                (value, rest.unwrap_or_default())
            }
        };
        pairs.push((key.to_owned(), value));
        text = rest.trim_start();
    }
    Some(pairs)
}

/// The text before the first end that no backslash escapes, and what follows if there was one.
fn take_until(text: &str, is_end: fn(char) -> bool) -> (String, Option<&str>) {
    let (mut taken, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => taken.extend(chars.next()),
            c if is_end(c) => return (taken, Some(chars.as_str())),
            c => taken.push(c),
        }
    }
    (taken, None)
}

/// Looks up host, port, database and user in the text of a `.pgpass` file.
pub(crate) fn stored_password(file: &str, wanted: [&str; 4]) -> Option<String> {
    let lines = file.trim_start_matches('\u{feff}').lines();
    lines.filter(|line| !line.starts_with('#')).find_map(|mut line| {
        for wanted in wanted {
            let (field, rest) = take_until(line, |c| c == ':');
            line = rest.filter(|_| field == "*" || field == wanted)?;
        }
        Some(take_until(line, |c| c == ':').0)
    })
}

#[cfg(test)]
mod tests {
    use terrane_syntax::Dialect;

    use super::*;

    fn shown(text: &str) -> Option<String> {
        let environment = |name: &str| (name == "PGUSER").then(|| "env".to_owned());
        let parameters = read(text, &Surroundings::new(Dialect::Terraform, environment)).ok()?;
        Some(parameters.iter().map(|(key, value)| format!("{key}={value};")).collect())
    }

    #[test]
    fn connection_strings() {
        for (text, expected) in [
            ("", Some("user=env;")),
            ("postgres://", Some("user=env;")),
            ("postgres://a:p%2F@w@h:1/d", Some("dbname=d;host=h;password=p/@w;port=1;user=a;")),
            ("postgresql://[::1],b:2", Some("host=::1,b;port=,2;user=env;")),
            ("postgres:///d?host=/run&x=a+b", Some("dbname=d;host=/run;user=env;x=a b;")),
            (r"host = h password='a \' b' user=x\ y", Some("host=h;password=a ' b;user=x y;")),
            ("postgres://a:pa/ss@h/d", None),
            ("postgres://a:12/ss@h/d", None),
            ("password='open", None),
            ("mysql://a:b@h/d?x=1", None),
        ] {
            assert_eq!(shown(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn password_files() {
        let file = "#h:*:*:*:no\r\nother:*:*:*:no\r\nh:5432:*:me:a\\:b\r\n*:*:*:*:last\r\n";
        assert_eq!(stored_password(file, ["h", "5432", "d", "me"]).as_deref(), Some("a:b"));
        assert_eq!(stored_password(file, ["h", "5432", "d", "you"]).as_deref(), Some("last"));
    }
}
