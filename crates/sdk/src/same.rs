//! Ways in which two spellings mean the same, for [`Field::same`](crate::Field::same).

use terrane_value::Value;

use crate::Access;

/// Strings that `meaning` reads alike. One that it cannot read equals only itself.
pub fn by<T: PartialEq>(meaning: impl Fn(&str) -> Option<T>) -> impl Fn(&Value, &Value) -> bool {
    move |old, new| {
        let [old, new] = [old, new].map(|value| value.text("").and_then(&meaning));
        old.is_some() && old == new
    }
}

pub fn ignoring_case() -> impl Fn(&Value, &Value) -> bool {
    by(|text| Some(text.to_lowercase()))
}

pub fn trimmed() -> impl Fn(&Value, &Value) -> bool {
    by(|text| Some(text.trim().to_owned()))
}

/// Strings that hold the same JSON.
pub fn json() -> impl Fn(&Value, &Value) -> bool {
    by(|text| text.parse::<crate::Json>().ok())
}

/// Lists with the same elements in any order.
pub fn unordered() -> impl Fn(&Value, &Value) -> bool {
    |old, new| {
        let [old, new] = [old, new].map(|list| {
            let mut elements = list.children().to_vec();
            elements.sort();
            elements
        });
        old == new
    }
}

/// Lists or maps whose elements are the same in pairs.
pub fn each(same: impl Fn(&Value, &Value) -> bool) -> impl Fn(&Value, &Value) -> bool {
    move |old, new| {
        old.children().len() == new.children().len()
            && old
                .steps()
                .all(|(step, old)| new.child(&step).is_some_and(|new| old == new || same(old, new)))
    }
}
