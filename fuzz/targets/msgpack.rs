//! Values as providers send them.
#![no_main]

use terrane_fuzz::{assert_conforms, wire_types};
use terrane_value::{Type, Value, msgpack};

fn sent_again(value: &Value, ty: &Type) -> Value {
    msgpack::decode(&msgpack::encode(value, ty).unwrap(), ty).unwrap()
}

/// The protocol limits the size of a refinement, and sends a huge integer as it prints.
fn may_be_shortened(value: &Value) -> bool {
    !value.is_known()
        || value.as_number().is_some_and(|number| number.is_integer() && number.to_i64().is_none())
        || value.children().iter().any(may_be_shortened)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for ty in wire_types() {
        let Ok(value) = msgpack::decode(bytes, &ty) else { continue };
        assert_conforms(&value, &ty);
        let again = sent_again(&value, &ty);
        assert_eq!(again.ty(), value.ty());
        assert!(again == value || may_be_shortened(&value), "{value:?} came back as {again:?}");
        assert_eq!(sent_again(&again, &ty), again);
    }
});
