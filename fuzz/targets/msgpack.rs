//! Values as providers send them.
#![no_main]

use terrane_fuzz::{assert_conforms, wire_types};
use terrane_value::{Number, Type, Value, msgpack};

fn sent_again(value: &Value, ty: &Type) -> Value {
    msgpack::decode(&msgpack::encode(value, ty).unwrap(), ty).unwrap()
}

/// The protocol limits the size of a refinement, sends a huge integer as it prints, and sends a
/// fraction that a float holds exactly as that float, which prints with fewer digits.
fn may_be_shortened(value: &Value) -> bool {
    let is_loose = |number: &Number| {
        let is_float = Number::from_f64(number.to_f64()).is_some_and(|it| it.cmp(number).is_eq());
        number.to_i64().is_none() && (number.is_integer() || is_float)
    };
    !value.is_known()
        || value.as_number().is_some_and(is_loose)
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
