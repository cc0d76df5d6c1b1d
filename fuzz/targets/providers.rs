//! What plugins print and send, and what our own providers parse.
#![no_main]

use terrane_fuzz::at_once;
use terrane_provider_kubernetes::fuzzing as kubernetes;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    at_once(terrane_plugin::fuzzing::output(bytes));
    terrane_plugin::fuzzing::messages(bytes);
    let Ok(text) = str::from_utf8(bytes) else { return };
    terrane_sdk::fuzzing::stored_names(text);
    kubernetes::scalars(text);
    kubernetes::yaml(text);
    kubernetes::typed_object(text);
});
