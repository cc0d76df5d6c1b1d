//! What went wrong in a call: the server's `Status`, or a failure to reach it.

use serde::Deserialize;
use terrane_net::{Response, StatusCode, printable};
use terrane_sdk::Error;

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Clone, Debug, Default)]
pub struct ApiError {
    /// `None` if the API server did not answer.
    pub code: Option<StatusCode>,
    /// Such as `AlreadyExists`, `Conflict` or `Invalid`.
    pub reason: String,
    pub message: String,
    pub causes: Vec<Cause>,
    /// The server said which object it means, as it does not when it serves no such path.
    pub(super) names_object: bool,
    /// The connection failed or broke, as it may while a server restarts.
    is_unreachable: bool,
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
    name: String,
    causes: Vec<Cause>,
}

impl ApiError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(super) fn from_response(response: &Response) -> Self {
        let status = response.json::<Status>().ok().filter(|status| status.kind == "Status");
        let Some(Status { reason, message, details, .. }) = status else {
            // The API server marks every answer. A 404 from a proxy in front of it must not be
            // taken to mean that an object is gone.
            let code = response.header("audit-id").map(|_| response.status);
            let is_unreachable = response.status.is_server_error();
            return Self { code, is_unreachable, ..Self::new(response.error().to_string()) };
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
            names_object: !details.name.is_empty(),
            causes: details.causes.into_iter().map(clean).collect(),
            is_unreachable: false,
        }
    }

    /// The whole message, with `advice` if another manager owns some of the fields.
    pub fn advising(self, advice: &str) -> Error {
        let has_rival = self.is_conflict() && !self.causes.is_empty();
        let advice = if has_rival { advice } else { "" };
        self.classify(Error::new(format!("{}\n\n{advice}", self.message).trim_end()))
    }

    fn classify(&self, error: Error) -> Error {
        match self.code {
            Some(code) => error.with_status(code),
            None if self.is_unreachable => error.transient(),
            None => error,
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

/// Each cause is shown at the argument that became its field.
impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let placed = |cause: &Cause| {
            Self::new(format!("{}: {}", cause.field, cause.message)).at_api_field(&cause.field)
        };
        let is_placed = |cause: &Cause| !cause.field.is_empty();
        let by_cause = error.reason == "Invalid" && error.causes.iter().all(is_placed);
        let faults = error.causes.iter().filter(|_| by_cause).map(placed).reduce(Self::and);
        error.classify(faults.unwrap_or_else(|| Self::new(&error.message)))
    }
}

impl From<terrane_net::Error> for ApiError {
    fn from(error: terrane_net::Error) -> Self {
        use terrane_net::Error::{Connect, Interrupted};
        let is_unreachable = matches!(error, Connect { .. } | Interrupted { .. });
        Self { is_unreachable, ..Self::new(error.to_string()) }
    }
}

impl From<terrane_kube::Error> for ApiError {
    fn from(error: terrane_kube::Error) -> Self {
        match error {
            terrane_kube::Error::Setup(message) => Self::new(message),
            terrane_kube::Error::Net(error) => error.into(),
        }
    }
}
