//! Durations as Go writes them, such as `1h30m`, which is how configurations and flags give them.

use std::time::Duration;

/// `None` if it is negative, too.
pub fn parse_duration(text: &str) -> Option<Duration> {
    parse_nanoseconds(text)?.try_into().ok().map(Duration::from_nanos)
}

pub fn parse_nanoseconds(text: &str) -> Option<i64> {
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0i128);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let unit: i64 = match unit {
            _ if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') => {
                return None;
            }
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let parse = |digits: &str| format!("0{digits}").parse::<u64>().ok();
        // The peers take the fraction through double precision.
        let fraction = &fraction[..fraction.len().min(18)];
        let part = parse(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
        total = total.checked_add(i128::from(parse(whole)?) * i128::from(unit) + part as i128)?;
        if after.is_empty() {
            return (if text.starts_with('-') { -total } else { total }).try_into().ok();
        }
        rest = after;
    }
}
