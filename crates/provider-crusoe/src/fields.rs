//! Rows and rules that several types share.

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_sdk::check::Verdict;
use terrane_sdk::prelude::*;
use terrane_sdk::value::Step;

use crate::Plan;

pub fn table(fields: impl IntoIterator<Item = Field>) -> Table {
    Convention { omit_zero: true, ..Convention::default() }.table(fields)
}

/// The schema of what a [`crate::api::Collection`] holds.
pub fn in_collection(table: Table) -> Schema {
    Schema::new(table.with([id(), project_id()]))
        .default_timeout(minutes(120))
        .import("{id},{project_id}")
        .import("{id}")
}

/// The upgrade of old states. The next read supplies all else that is needed.
pub fn keep_strings(attributes: &mut Json) -> Result<()> {
    attributes.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| value.is_string()));
    Ok(())
}

pub fn id() -> Field {
    string("id").computed().doc("Its ID.")
}

pub fn name() -> Field {
    string("name").required().doc("Its name.")
}

pub fn location() -> Field {
    string("location").required().replaces().doc("Its location, such as `us-east1-a`.")
}

pub fn project_id() -> Field {
    string("project_id")
        .optional_computed()
        .replaces()
        .local()
        .doc("The project, if not the provider's.")
}

/// The project of an object in a listing.
pub fn owner() -> Field {
    string("project_id").doc("Its project.")
}

pub fn created_at() -> Field {
    string("created_at").computed().doc("When it was created.")
}

pub fn updated_at() -> Field {
    string("updated_at").computed().volatile().doc("When it last changed.")
}

pub fn machine_type() -> Field {
    string("type").required().doc("The type of VM, such as `h100-80gb-sxm-ib.8x`.")
}

pub fn unchecked_ssh_key() -> Field {
    let field = string("ssh_key").required().replaces().api("ssh_public_key").same(same::trimmed());
    field.doc("The public key that may log in.")
}

pub fn ssh_key() -> Field {
    let wanted = "the text of a public SSH key, such as \"ssh-ed25519 AAAA...\"";
    unchecked_ssh_key().check(check::text(wanted, has_public_key))
}

/// An argument that the API may choose, and may leave out of an answer. That must not look like a
/// change, which would replace the object.
pub fn settled(field: Field) -> Field {
    field.optional_computed().replaces().kept_if_absent()
}

pub fn nvlink_domain_id() -> Field {
    settled(string("nvlink_domain_id"))
        .doc("The NVLink domain to place VMs in. Leaving it out keeps the one there is.")
}

/// A computed list of strings, in an order that does not depend on the API's.
pub fn sorted_strings(name: &str) -> Field {
    strings(name).computed().zero_if_absent().convert(Ok, |mut list| {
        list.as_array_mut()
            .into_iter()
            .for_each(|items| items.sort_by(|a, b| text(a).cmp(text(b))));
        Ok(list)
    })
}

/// A computed list of objects, sorted by these fields of the API's.
pub fn sorted_objects(name: &str, rows: Table, keys: &'static [&'static str]) -> Field {
    objects(name, rows.computed()).computed().zero_if_absent().convert(Ok, move |mut list| {
        list.as_array_mut().into_iter().for_each(|items| sort(items, keys));
        Ok(list)
    })
}

pub fn sort(items: &mut [Json], keys: &[&str]) {
    items.sort_by(|a, b| {
        keys.iter().map(|&key| text(&a[key])).cmp(keys.iter().map(|&key| text(&b[key])))
    });
}

/// For a field that answers have under another name than requests.
pub fn from(name: &'static str) -> impl Fn(&Json, &Value) -> Result<Json> {
    move |answer, _| Ok(answer[name].clone())
}

/// Takes the API's value at an import, when the required `witness` is still missing, and from then
/// on keeps what is stored. For what cannot change, and which the API fills with its own defaults.
pub fn at_import(
    field: Field,
    witness: &'static str,
    read: impl Fn(&Json) -> Json + Send + Sync + 'static,
) -> Field {
    let name = field.name().to_owned();
    field.on_receive(move |answer, prior| {
        Ok(if prior.text(witness).is_none() { read(answer) } else { prior.json(&name) })
    })
}

/// Whether the object was imported and has not been applied since, so that it lacks the required
/// `witness`, which the API never shows.
pub fn is_imported(prior: &Value, witness: &str) -> bool {
    !prior.is_null() && prior.text(witness).is_none()
}

/// Lets an imported object take these arguments from the configuration, where a change of them
/// would otherwise replace it. The first is the witness of [`is_imported`].
pub fn adopt(plan: &mut Plan, names: &[&str]) {
    let changed: Vec<_> = names.iter().copied().filter(|name| plan.changed(name)).collect();
    if is_imported(&plan.prior, names[0]) && !changed.is_empty() {
        changed.iter().for_each(|name| plan.in_place(name));
        let detail = format!(
            "The API does not show {}, so the imported object is taken to have what is configured.",
            changed.join(", ")
        );
        plan.warn("Some arguments cannot be compared", detail);
    }
}

/// Keeps the object when whole objects in this attribute are unknown. If they turn out to need a
/// new one, the apply stops before it changes this one, and the next plan replaces it.
pub fn keep_while_unknown(plan: &mut Plan, name: &str) {
    plan.replace_paths.retain(|path| !matches!(&path.0[..], [Step::Attribute(it)] if it == name));
}

/// Whether the object exists and is to be kept.
pub fn stays(plan: &Plan) -> bool {
    !plan.is_create() && plan.replace_paths.is_empty()
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// An object with only these fields, as far as it has them.
pub fn pick(object: &Json, names: &[&str]) -> Json {
    names.iter().filter_map(|&name| Some((name, object.get(name)?.clone()))).collect()
}

pub fn is_uuid(text: &str) -> bool {
    uuid::Uuid::try_parse(text).is_ok()
}

/// A time in RFC 3339, which the API gives back in UTC.
pub fn expiry(name: &str) -> Field {
    let instant = |text: &str| text.parse::<jiff::Timestamp>().ok();
    let rule = check::text("a time such as \"2030-01-31T00:00:00Z\"", move |text| {
        text.is_empty() || instant(text).is_some()
    });
    string(name).replaces().check(rule).same(same::by(instant)).doc("When it expires, in RFC 3339.")
}

pub fn not_empty() -> impl Fn(&Value) -> Verdict {
    check::text("some text", |text| !text.is_empty())
}

/// As in `authorized_keys`: somewhere an algorithm is followed by a key that names it too.
fn has_public_key(text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    words.windows(2).any(|pair| {
        let start = [&(pair[0].len() as u32).to_be_bytes(), pair[0].as_bytes()].concat();
        BASE64_STANDARD
            .decode(pair[1])
            .is_ok_and(|key| key.len() > start.len() && key.starts_with(&start))
    })
}
