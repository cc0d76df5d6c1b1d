//! Updates that change what the configuration changed, and leave the rest of an object to others.

use std::collections::HashMap;

use serde_json::{Map, Value as Json};

/// Makes in `live` the changes that lead from `before` to `after`.
pub fn carry_over(live: &mut Json, before: &Json, after: &Json) {
    match (&mut *live, after) {
        _ if before == after => {}
        (Json::Object(live), Json::Object(after)) => carry_members(live, before, after),
        (Json::Array(live), Json::Array(after)) => carry_items(live, before, after),
        (Json::Array(live), Json::Null) => carry_items(live, before, &[]),
        _ => live.clone_from(after),
    }
}

fn carry_members(live: &mut Map<String, Json>, before: &Json, after: &Map<String, Json>) {
    let dropped = before.as_object().into_iter().flat_map(Map::keys);
    for key in dropped.filter(|key| !after.contains_key(*key)).chain(after.keys()) {
        let member = live.entry(key).or_insert(Json::Null);
        carry_over(member, &before[key], after.get(key).unwrap_or(&Json::Null));
        if member.is_null() {
            live.remove(key);
        }
    }
}

/// Items with names are followed by name. Nothing says which of the others is which.
fn carry_items(live: &mut Vec<Json>, before: &Json, after: &[Json]) {
    let before = before.as_array().map_or(&[][..], Vec::as_slice);
    let (Some(present), Some(old), Some(new)) = (by_name(live), by_name(before), by_name(after))
    else {
        return after.clone_into(live);
    };
    let ours = after.iter().map(|item| {
        let found = name(item).and_then(|name| present.get(name).zip(old.get(name)));
        let Some((&present, &old)) = found else { return item.clone() };
        let mut merged = present.clone();
        carry_over(&mut merged, old, item);
        merged
    });
    let is_foreign =
        |item: &Json| name(item).is_some_and(|it| !old.contains_key(it) && !new.contains_key(it));
    // Order counts among init containers and variables, so what was put in front stays there.
    let (front, rest) = live.split_at(live.iter().take_while(|it| is_foreign(it)).count());
    let back = rest.iter().filter(|it| is_foreign(it));
    *live = front.iter().cloned().chain(ours).chain(back.cloned()).collect();
}

fn name(item: &Json) -> Option<&str> {
    item["name"].as_str()
}

/// `None` unless each item has a name of its own.
fn by_name(items: &[Json]) -> Option<HashMap<&str, &Json>> {
    let named = items.iter().map(|item| Some((name(item)?, item)));
    named.collect::<Option<HashMap<_, _>>>().filter(|named| named.len() == items.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_changes_are_made() {
        // Live, before, after, and the result.
        let cases = [
            json!([{"a": 1, "theirs": 1}, {"a": 1}, {"b": 2}, {"b": 2, "theirs": 1}]),
            json!([{"scaled": 9}, {"scaled": 1}, {"scaled": 1, "b": 2}, {"scaled": 9, "b": 2}]),
            json!([{"block": {"a": 1, "default": 2}}, {"block": {"a": 1}}, {}, {}]),
            json!([{}, {"map": {}}, {"map": {"a": 1}}, {"map": {"a": 1}}]),
            json!([[{"a": 1, "x": 1}], [{"a": 1}], [{"a": 2}], [{"a": 2}]]),
            json!([
                [{"name": "theirs"}, {"name": "a", "v": 1, "x": 1}, {"name": "gone"}, {"name": "z"}],
                [{"name": "a", "v": 1}, {"name": "gone"}],
                [{"name": "new"}, {"name": "a", "v": 2}],
                [{"name": "theirs"}, {"name": "new"}, {"name": "a", "v": 2, "x": 1}, {"name": "z"}]
            ]),
            json!([[{"name": "a"}, {"name": "theirs"}], [{"name": "a"}], null, [{"name": "theirs"}]]),
            json!([[{"name": "a"}, {"name": "a"}], [{"name": "a"}, {"name": "a"}], [], []]),
        ];
        for case in cases {
            let mut live = case[0].clone();
            carry_over(&mut live, &case[1], &case[2]);
            assert_eq!(live, case[3], "{case}");
        }
    }
}
