//! What a handler fails with.

use std::fmt;

use terrane_net::StatusCode;
use terrane_provider::{Deferral, Problem};

use crate::Table;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One or more faults. Any standard error converts into it with `?`.
#[derive(Clone, Debug)]
pub struct Error {
    faults: Vec<Fault>,
    status: Option<StatusCode>,
    is_transient: bool,
}

#[derive(Clone, Debug)]
struct Fault {
    title: Option<String>,
    detail: String,
    place: Option<Place>,
    deferral: Option<Deferral>,
}

#[derive(Clone, Debug)]
enum Place {
    Attribute(String),
    ApiField(String),
    Argument(usize),
}

impl Error {
    /// The SDK adds a title that names the operation and the type.
    pub fn new(detail: impl Into<String>) -> Self {
        let fault = Fault { title: None, detail: detail.into(), place: None, deferral: None };
        Self { faults: vec![fault], status: None, is_transient: false }
    }

    pub fn titled(mut self, title: impl Into<String>) -> Self {
        self.faults[0].title = Some(title.into());
        self
    }

    /// Points at an argument, such as `spec.0.replicas`.
    pub fn at(self, attribute: &str) -> Self {
        self.placed(Place::Attribute(attribute.to_owned()))
    }

    /// Points at the argument that became this field of the API's object, such as
    /// `spec.containers[0].image`.
    pub fn at_api_field(self, field: &str) -> Self {
        self.placed(Place::ApiField(field.to_owned()))
    }

    /// Points at an argument of a function, counted from zero.
    pub fn at_argument(self, position: usize) -> Self {
        self.placed(Place::Argument(position))
    }

    /// Says that a later round may succeed. A caller that can put the object off does so, and
    /// any other shows the error.
    pub fn deferring(mut self, reason: Deferral) -> Self {
        self.faults[0].deferral = Some(reason);
        self
    }

    /// Reports both.
    pub fn and(mut self, other: Error) -> Self {
        self.faults.extend(other.faults);
        self
    }

    /// Records the HTTP status. Throttling and most server errors count as [transient](Self::transient).
    pub fn with_status(self, status: StatusCode) -> Self {
        let is_transient = status == StatusCode::TOO_MANY_REQUESTS
            || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED);
        Self { status: Some(status), is_transient, ..self }
    }

    /// Says that the fault may pass, so that a wait goes on after it.
    pub fn transient(self) -> Self {
        Self { is_transient: true, ..self }
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.status
    }

    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    fn placed(mut self, place: Place) -> Self {
        self.faults[0].place = Some(place);
        self
    }

    pub(crate) fn argument(&self) -> Option<usize> {
        match self.faults[0].place {
            Some(Place::Argument(position)) => Some(position),
            _ => None,
        }
    }

    /// `title` goes to the faults that have none, and places are looked up in `table`.
    pub fn into_problems(self, title: &str, table: &Table) -> Vec<Problem> {
        let problem = |Fault { title: own, detail, place, deferral }| Problem {
            deferral,
            path: match place {
                Some(Place::Attribute(name)) => Some(crate::access::path_in(table.ty(), &name)),
                Some(Place::ApiField(field)) => Some(table.locate(&field)),
                Some(Place::Argument(_)) | None => None,
            }
            .filter(|path| !path.is_empty()),
            ..Problem::error(own.unwrap_or_else(|| title.into()), terrane_net::printable(&detail))
        };
        self.faults.into_iter().map(problem).collect()
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        use terrane_net::Error::{Connect, Interrupted, Status};
        let error = Self::new(cause.to_string());
        match (&cause as &dyn std::error::Error).downcast_ref() {
            Some(Status { status, .. }) => error.with_status(*status),
            Some(Connect { .. } | Interrupted { .. }) => error.transient(),
            _ => error,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let details: Vec<_> = self.faults.iter().map(|fault| fault.detail.as_str()).collect();
        f.write_str(&details.join("\n"))
    }
}

pub trait Found<T> {
    /// `None` for a 404, and for no other failure.
    fn found(self) -> Result<Option<T>>;
}

impl<T> Found<T> for Result<T> {
    fn found(self) -> Result<Option<T>> {
        match self {
            Err(error) if error.status == Some(StatusCode::NOT_FOUND) => Ok(None),
            other => other.map(Some),
        }
    }
}
