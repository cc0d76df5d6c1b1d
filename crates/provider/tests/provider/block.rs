use terrane_provider::{Attribute, Block, NestedBlock, Nesting};
use terrane_value::{Marks, Path, Step, Type, Value, json};

use crate::{everything, object, texts};

#[test]
fn the_empty_value_is_what_an_empty_object_is_coerced_to() {
    let block = everything();
    assert_eq!(block.empty_value(), object(&block, "{}"));
    assert_eq!(block.empty_value().ty(), *block.ty());
}

#[test]
fn blocks_with_dynamic_attributes_make_tuples_and_objects() {
    for (nesting, text) in [
        (Nesting::List, r#"{"x":[{"v":1},{"v":"a"}]}"#),
        (Nesting::Map, r#"{"x":{"j":{"v":1},"k":{"v":"a"}}}"#),
    ] {
        let inner = Block::of([("v", Attribute::optional(Type::Dynamic))]);
        let block = Block::new([], [("x".into(), NestedBlock::new(nesting, inner))]);
        assert_eq!(block.ty().attribute("x"), Some(&Type::Dynamic));
        assert_eq!(object(&block, text), json::decode_implied(text).unwrap());
    }
}

#[test]
fn coercion_says_where_it_failed() {
    let needy = Block::of([("a", Attribute::required(Type::String))]);
    for (block, text, path, message) in [
        (&needy, "{}", "", r#"attribute "a" is required"#),
        (&everything(), r#"{"list":[{},{"z":1}]}"#, ".list[1]", r#"unexpected attribute "z""#),
        (&everything(), r#"{"map":[]}"#, ".map", "a map of objects is required"),
        (&everything(), r#"{"one":1}"#, ".one", "an object is required"),
    ] {
        let error = block.coerce(&json::decode_implied(text).unwrap()).unwrap_err();
        assert_eq!((error.path.to_string().as_str(), error.message.as_str()), (path, message));
    }
}

#[test]
fn sensitive_attributes_are_marked_even_when_null_and_a_set_takes_their_mark() {
    let block = everything();
    let value = object(&block, r#"{"vault":[{"secret":"s"}],"vault_set":[{"secret":"s"}]}"#);
    let marked = block.mark_sensitive(&value);
    assert_eq!(
        texts(marked.marked_paths(Marks::SENSITIVE)),
        [".secret", ".vault[0].secret", ".vault_set"]
    );
    assert_eq!(value.with_marked_paths(&block.sensitive_paths(&value), Marks::SENSITIVE), marked);
}

#[test]
fn write_only_values_are_found_and_removed_with_their_ephemeral_marks() {
    let block = everything();
    let value = object(&block, r#"{"a":"x","once":"?","vault":[{},{"once":"w"}]}"#);
    let paths = block.write_only_paths(&value);
    assert_eq!(texts(&paths), [".once", ".vault[1].once"]);
    let stripped = block.without_write_only(&value.with_marked_paths(&paths, Marks::EPHEMERAL));
    assert_eq!(stripped, object(&block, r#"{"a":"x","vault":[{},{}]}"#));
    let none = Value::null(block.ty().clone());
    assert_eq!(block.without_write_only(&none), none);
}

#[test]
fn a_path_names_an_attribute_only_if_it_ends_at_one() {
    let name = |name: &str| Step::Attribute(name.into());
    for (steps, computed) in [
        (vec![name("a")], Some(false)),
        (vec![name("list"), Step::Index(0), name("c")], Some(true)),
        (vec![name("n_map"), Step::Key("k".into()), name("c")], Some(true)),
        (vec![name("n_oc")], Some(true)),
        (vec![name("tags"), Step::Key("k".into())], None),
        (vec![name("list"), Step::Index(0)], None),
        (vec![name("nothing")], None),
    ] {
        let path = Path(steps);
        assert_eq!(
            everything().attribute_at(&path).map(|attribute| attribute.computed),
            computed,
            "{path}"
        );
    }
}
