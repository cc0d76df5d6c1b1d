//! Suggestions for misspelt names.

/// The candidate that `given` is most likely a slip for.
pub fn closest<S: AsRef<str>>(given: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let allowed = given.chars().count().div_ceil(3).min(3);
    candidates
        .into_iter()
        .filter(|name| name.as_ref().len().abs_diff(given.len()) <= allowed)
        .map(|name| (strsim::osa_distance(given, name.as_ref()), name))
        .filter(|(distance, _)| (1..=allowed).contains(distance))
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, name)| name)
}

/// ` Did you mean "NAME"?`, to end a sentence with, or nothing if no candidate is close.
pub fn did_you_mean<S: AsRef<str>>(given: &str, candidates: impl IntoIterator<Item = S>) -> String {
    closest(given, candidates)
        .map(|name| format!(" Did you mean {:?}?", name.as_ref()))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_names() {
        assert_eq!(closest("comand", ["quiet", "command"]), Some("command"));
        assert_eq!(closest("tgas", ["tags", "args"]), Some("tags"));
        assert_eq!(closest("ab", ["xy"]), None);
    }
}
