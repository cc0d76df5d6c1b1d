//! Import IDs, read by forms such as `{project}/{name}`.

use crate::{Call, Error, Result};

pub(super) fn by_form<A>(cx: &Call<A>, id: &str) -> Result<()> {
    let forms = &cx.schema().import_forms;
    if forms.is_empty() {
        return Err(Error::new("Objects of this type cannot be imported."));
    }
    let parts = forms.iter().find_map(|form| parts(form, id)).ok_or_else(|| {
        Error::new(format!("The import ID {id:?} must have the form {}.", forms.join(" or ")))
    })?;
    parts.into_iter().for_each(|(name, text)| cx.set(name, text));
    Ok(())
}

/// Each name in the form, with its part of the ID. A part ends where the text after it begins.
pub(crate) fn parts<'a>(form: &'a str, id: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let mut pieces = form.split('{');
    let mut rest = id.strip_prefix(pieces.next()?)?;
    let mut parts = Vec::new();
    for piece in pieces {
        let (name, after) = piece.split_once('}')?;
        let (part, more) = if after.is_empty() { (rest, "") } else { rest.split_once(after)? };
        parts.push((name, Some(part).filter(|part| !part.is_empty())?));
        rest = more;
    }
    rest.is_empty().then_some(parts)
}
