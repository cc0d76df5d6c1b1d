//! Converts values, paths and diagnostics to and from their form on the wire.

use std::time::{Duration, SystemTime};

use terrane_diag::Severity;
use terrane_provider::{Deferral, Lease, Problem, Remote, ResourceSchema, Stored};
use terrane_value::{Path, Step, Type, Value, json, msgpack};

use crate::logs::withhold;
use crate::wire::{self, Encoded};

pub fn encode(value: &Value, ty: &Type) -> Result<Encoded, Problem> {
    withhold(value, None);
    match msgpack::encode(value, ty) {
        Ok(bytes) => Ok(Encoded { msgpack: bytes.into(), ..Encoded::default() }),
        Err(error) => {
            Err(Problem::error("Value does not fit the provider's schema", error.to_string()))
        }
    }
}

/// No value at all means null.
pub fn decode(encoded: Option<Encoded>, ty: &Type) -> Result<Value, Problem> {
    let decoded = match encoded.unwrap_or_default() {
        Encoded { msgpack, .. } if !msgpack.is_empty() => msgpack::decode(&msgpack, ty),
        Encoded { json, .. } if !json.is_empty() => {
            json::decode(&String::from_utf8_lossy(&json), ty)
        }
        _ => Ok(Value::null(ty.clone())),
    };
    decoded.map_err(|error| {
        invalid_reply(&format!("The provider's reply does not fit its own schema: {error}."))
    })
}

pub fn invalid_reply(fault: &str) -> Problem {
    Problem::error(
        "Provider produced an invalid reply",
        format!("{fault} This is a bug to report to its authors."),
    )
}

pub fn encode_identity(
    identity: Option<&Value>,
    schema: &ResourceSchema,
) -> Result<Option<wire::Identity>, Problem> {
    let (Some(identity), Some(schema)) = (identity.filter(|it| !it.is_null()), &schema.identity)
    else {
        return Ok(None);
    };
    Ok(Some(wire::Identity { data: Some(encode(identity, schema.block.ty())?) }))
}

pub fn decode_identity(
    identity: Option<wire::Identity>,
    schema: &ResourceSchema,
) -> Result<Option<Value>, Problem> {
    let (Some(identity), Some(schema)) = (identity, &schema.identity) else { return Ok(None) };
    Ok(Some(decode(identity.data, schema.block.ty())?).filter(|it| !it.is_null()))
}

pub fn decode_remote(
    schema: &ResourceSchema,
    state: Option<Encoded>,
    private: Vec<u8>,
    identity: Option<wire::Identity>,
) -> Result<Remote, Problem> {
    Ok(Remote {
        value: decode(state, schema.block.ty())?,
        private,
        identity: decode_identity(identity, schema)?,
    })
}

pub fn raw_state(stored: Stored) -> wire::RawState {
    match stored {
        Stored::Json(json) => wire::RawState { json: json.into(), ..Default::default() },
        Stored::Flat(flat) => wire::RawState { flat: flat.clone(), ..Default::default() },
    }
}

pub fn lease(private: Vec<u8>, renew_at: Option<wire::Timestamp>) -> Lease {
    let time = |at: wire::Timestamp| {
        let since_epoch =
            Duration::new(at.seconds.try_into().unwrap_or(0), at.nanos.try_into().unwrap_or(0));
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    };
    Lease { private, renew_at: renew_at.and_then(time) }
}

/// As much of the path as makes sense.
pub fn path(path: wire::AttributePath) -> Path {
    let step = |step: wire::PathStep| {
        let named = step
            .attribute
            .map(|name| Step::Attribute(name.into()))
            .or(step.key.map(|key| Step::Key(key.into())));
        named.or_else(|| step.index?.try_into().ok().map(Step::Index))
    };
    Path(path.steps.into_iter().map_while(step).collect())
}

/// The warnings that come with a deferral are its explanation.
pub fn deferral(deferred: wire::Deferred, warnings: Vec<Problem>) -> Problem {
    let (reason, words) = match deferred.reason {
        1 => (
            Deferral::ResourceConfigUnknown,
            "the object depends on something that is not there yet",
        ),
        2 => (Deferral::ProviderConfigUnknown, "its own configuration is not known yet"),
        _ => (Deferral::AbsentPrerequisite, "something that the object needs does not exist yet"),
    };
    let mut detail = format!("The provider put off its answer, because {words}.");
    for Problem { summary, detail: more, .. } in warnings {
        detail += format!("\n\n{summary}\n{more}").trim_end();
    }
    Problem::error("The provider cannot answer yet", detail).deferring(reason)
}

pub fn problems(diagnostics: Vec<wire::Diagnostic>) -> Vec<Problem> {
    let problem = |it: wire::Diagnostic| Problem {
        severity: if it.severity == wire::SEVERITY_WARNING {
            Severity::Warning
        } else {
            Severity::Error
        },
        summary: String::from_utf8_lossy(&it.summary).into_owned(),
        detail: String::from_utf8_lossy(&it.detail).into_owned(),
        path: it.path.map(path).filter(|path| !path.0.is_empty()),
        deferral: None,
    };
    diagnostics.into_iter().map(problem).collect()
}

pub fn diagnostics(problems: Vec<Problem>) -> Vec<wire::Diagnostic> {
    let diagnostic = |it: Problem| wire::Diagnostic {
        severity: if it.is_error() { wire::SEVERITY_ERROR } else { wire::SEVERITY_WARNING },
        path: it.path.as_ref().map(encode_path),
        summary: it.summary.into(),
        detail: it.detail.into(),
    };
    problems.into_iter().map(diagnostic).collect()
}

/// The protocol cannot name an element of a set, so the path ends at the set.
pub fn encode_path(path: &Path) -> wire::AttributePath {
    let step = |step: &Step| {
        let mut encoded = wire::PathStep::default();
        match step {
            Step::Attribute(name) => encoded.attribute = Some(name.to_string()),
            Step::Key(key) => encoded.key = Some(key.to_string()),
            Step::Index(index) => encoded.index = Some((*index).try_into().ok()?),
            Step::Element(_) => return None,
        }
        Some(encoded)
    };
    wire::AttributePath { steps: path.0.iter().map_while(step).collect() }
}

pub fn timestamp(time: SystemTime) -> wire::Timestamp {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    wire::Timestamp {
        seconds: since_epoch.as_secs().try_into().unwrap_or(i64::MAX),
        nanos: since_epoch.subsec_nanos().cast_signed(),
    }
}
