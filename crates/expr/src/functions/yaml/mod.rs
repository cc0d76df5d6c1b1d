//! The subset of YAML 1.1 that the peers read and write.

mod scalar;

use terrane_value::{Type, Value};
use terrane_yaml::{FALSE_INDENT, Reading, Writing};

use crate::function::{Call, Fault, Outcome};

pub(super) fn decode(call: &Call) -> Outcome {
    let reading = Reading { resolve: scalar::resolve, merges_sequences: false };
    terrane_yaml::decode(call.text(0), reading).map_err(fault)
}

/// Every string is quoted, or a literal block.
pub(super) fn encode(call: &Call) -> Outcome {
    let value = &call.args[0];
    if !value.is_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let writing = Writing { is_unambiguous: |_| false, key_order: str::cmp };
    terrane_yaml::encode(value, writing).map(Value::string).map_err(fault)
}

fn fault(error: terrane_yaml::Error) -> Fault {
    let fault = error.particulars.into_iter().fold(Fault::new(error.rule), Fault::with);
    if error.rule == FALSE_INDENT { fault.firm() } else { fault }
}
