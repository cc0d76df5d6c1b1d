//! HCL's JSON syntax, and JSON values and types.
#![no_main]

use terrane_fuzz::{assert_conforms, diagnosed, read_body, source, wire_types};
use terrane_syntax::parse_file;
use terrane_value::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let file = source("main.tf.json", &text);
    diagnosed(&file, |diags| read_body(&parse_file(&file, diags), diags));
    for ty in wire_types() {
        let Ok(value) = json::decode(&text, &ty) else { continue };
        assert_conforms(&value, &ty);
        // A string can spell an infinity, which JSON cannot hold.
        if json::encode_plain(&value).is_ok() {
            let written = json::encode(&value, &ty).unwrap();
            assert_eq!(json::encode(&json::decode(&written, &ty).unwrap(), &ty).unwrap(), written);
        }
    }
    if let Ok(value) = json::decode_implied(&text) {
        json::Reader::whole(&text, json::Reader::skip).unwrap();
        let written = json::encode_plain(&value).unwrap();
        assert_eq!(json::encode_plain(&json::decode_implied(&written).unwrap()).unwrap(), written);
    }
    if let Ok(ty) = json::decode_type(&text) {
        assert_eq!(json::decode_type(&json::encode_type(&ty).unwrap()).unwrap(), ty);
    }
});
