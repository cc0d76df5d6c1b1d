//! What went wrong in a call: the server's `Status`, or a failure to reach it.

use std::fmt;

use serde::Deserialize;
use terrane_net::{Response, StatusCode, printable};

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Clone, Debug)]
pub struct ApiError {
    /// `None` if the API server did not answer.
    pub code: Option<StatusCode>,
    /// Such as `AlreadyExists`, `Conflict` or `Invalid`.
    pub reason: String,
    pub message: String,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// Such as `spec.containers[0].image`. Read it with [`super::FieldPath`].
    pub field: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    kind: String,
    reason: String,
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<Cause>,
}

impl ApiError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: None, reason: String::new(), message: message.into(), causes: Vec::new() }
    }

    pub(super) fn from_response(response: &Response) -> Self {
        let status = response.json::<Status>().ok().filter(|status| status.kind == "Status");
        let Some(Status { reason, message, details, .. }) = status else {
            // The API server marks every answer. A 404 from a proxy in front of it must not be
            // taken to mean that an object is gone.
            let code = response.header("audit-id").map(|_| response.status);
            return Self { code, ..Self::new(response.error().to_string()) };
        };
        let clean = |cause: Cause| Cause {
            field: printable(&cause.field),
            message: printable(&cause.message),
        };
        Self {
            code: Some(response.status),
            reason,
            message: match response.status {
                // These say nothing of the request.
                StatusCode::UNAUTHORIZED => format!(
                    "{}. Check the credentials in the provider block or the kubeconfig.",
                    response.error()
                ),
                _ if message.is_empty() => response.error().to_string(),
                _ => printable(&message),
            },
            causes: details.causes.into_iter().map(clean).collect(),
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(StatusCode::NOT_FOUND)
    }

    /// The object exists already, has changed meanwhile, or has another manager for a field.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(StatusCode::CONFLICT)
    }
}

/// Turns a 404, and nothing else, into `None`.
pub fn found<T>(result: ApiResult<T>) -> ApiResult<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

impl From<terrane_net::Error> for ApiError {
    fn from(error: terrane_net::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<terrane_kube::Error> for ApiError {
    fn from(error: terrane_kube::Error) -> Self {
        Self::new(error.to_string())
    }
}
