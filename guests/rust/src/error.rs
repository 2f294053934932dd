use std::fmt;

use serde::{Deserialize, Serialize};

use crate::wire::words;

/// What an agent, and each of its requests, returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request or an agent did not succeed. `?` makes one of any standard error.
///
/// An overrun is never an error: the host ends the run, and the request does not return.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The host refused a request, or a tool could not do it.
    Refused(Refusal),
    /// The agent did its work and found nothing. The run ends as `empty`, which is a success.
    NothingFound(String),
    /// Any other fault.
    Failed(String),
}

/// The host's answer to a request that it did not carry out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The kind of refusal.
    pub code: Code,
    /// The cause, in words.
    pub message: String,
    /// For a denial, perhaps a grant that would have allowed the request.
    pub grant: Option<String>,
}

words! {
    /// The kind of a [`Refusal`].
    Code {
        /// The request or a tool's arguments are malformed.
        BadRequest = "bad_request",
        /// The run holds no grant for it, or the operator refused.
        Denied = "denied",
        /// There is no such tool, agent, file or child.
        NotFound = "not_found",
        /// A tool cannot do that, as with a binary file.
        Unsupported = "unsupported",
        /// It is past a bound on size.
        TooLarge = "too_large",
        /// A tool tried, and failed.
        ToolFailed = "tool_failed",
        /// A write was based on a version that is no longer current.
        Conflict = "conflict",
        /// The run stopped during this call, which was not made again.
        OutcomeUnknown = "outcome_unknown",
    }
}

impl Error {
    /// Returns an error that fails the run with this message.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// Returns an error that ends the run as `empty`, with this conclusion.
    pub fn nothing_found(conclusion: impl fmt::Display) -> Self {
        Self::NothingFound(conclusion.to_string())
    }

    /// Returns a refusal, as a tool in a test would.
    pub fn refused(code: Code, message: impl fmt::Display) -> Self {
        Self::Refused(Refusal { code, message: message.to_string(), grant: None })
    }

    /// Returns the code, if this is a refusal.
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Refused(refusal) => Some(&refusal.code),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(refusal) => write!(f, "{}: {}", refusal.code, refusal.message),
            Self::NothingFound(message) | Self::Failed(message) => f.write_str(message),
        }
    }
}

// This is why Error is no standard error itself: it would convert from itself twice.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::Failed(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
    }
}
