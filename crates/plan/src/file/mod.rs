//! Saved plans: a signature line, a SHA-256 of the body, and the body.
//!
//! The body's layout belongs to one version of terrane, which the signature line names.

mod values;
mod wire;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::Plan;

const SIGNATURE: &str = "terrane plan ";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is not a plan that terrane saved")]
    NotAPlan,
    #[error("it was saved by terrane {0}, and this is terrane {VERSION}")]
    OtherVersion(String),
    #[error("it is damaged or incomplete")]
    Damaged,
    #[error("the plan holds something that cannot be saved: {0}")]
    Unsavable(String),
}

pub fn is_plan(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE.as_bytes())
}

/// `context` is whatever else an apply needs: the configuration's files, the provider locks,
/// and which state the plan was made from.
pub fn encode(plan: &Plan, context: &impl Serialize) -> Result<Vec<u8>, PlanFileError> {
    let body = postcard::to_stdvec(&(wire::WirePlan::new(plan)?, context))
        .map_err(|error| PlanFileError::Unsavable(error.to_string()))?;
    let signature = format!("{SIGNATURE}{VERSION}\n");
    Ok([signature.as_bytes(), &Sha256::digest(&body), &body].concat())
}

/// The context comes last, so a reader that wants only the plan can ask for `()`.
pub fn decode<C: DeserializeOwned>(bytes: &[u8]) -> Result<(Plan, C), PlanFileError> {
    let rest = bytes.strip_prefix(SIGNATURE.as_bytes()).ok_or(PlanFileError::NotAPlan)?;
    let line_end = rest.iter().position(|&byte| byte == b'\n').ok_or(PlanFileError::Damaged)?;
    if rest[..line_end] != *VERSION.as_bytes() {
        return Err(PlanFileError::OtherVersion(rest[..line_end].escape_ascii().to_string()));
    }
    let (digest, body) =
        rest[line_end + 1..].split_first_chunk::<32>().ok_or(PlanFileError::Damaged)?;
    if Sha256::digest(body)[..] != digest[..] {
        return Err(PlanFileError::Damaged);
    }
    let (plan, context): (wire::WirePlan, C) =
        postcard::from_bytes(body).map_err(|_| PlanFileError::Damaged)?;
    Ok((plan.into_plan().ok_or(PlanFileError::Damaged)?, context))
}
