use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::{unset, words};
use crate::{Handle, Handoff, Result};

/// A run's result: all that a caller gets back from an agent.
///
/// An agent gives the fields up to `failure`. The rest are the host's, and are never sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// How the run ended. An agent may choose done, empty or failed.
    #[serde(skip_serializing_if = "unset")]
    pub status: Status,
    /// The answer, in words.
    pub conclusion: String,
    /// The answer, for programs.
    #[serde(skip_serializing_if = "unset")]
    pub output: Option<Value>,
    /// From 0 to 1.
    #[serde(skip_serializing_if = "unset")]
    pub confidence: Option<f64>,
    /// Quotations that support the conclusion.
    #[serde(skip_serializing_if = "unset")]
    pub evidence: Vec<Evidence>,
    /// What the agent took for granted.
    #[serde(skip_serializing_if = "unset")]
    pub assumptions: Vec<String>,
    /// What it could not settle.
    #[serde(skip_serializing_if = "unset")]
    pub uncertainties: Vec<String>,
    /// What it wants to know.
    #[serde(skip_serializing_if = "unset")]
    pub questions: Vec<String>,
    /// Whether the result rests on input or output that was cut.
    #[serde(skip_serializing_if = "unset")]
    pub truncated: bool,
    /// A sheet for a successor.
    #[serde(skip_serializing_if = "unset")]
    pub handoff: Option<Handoff>,
    /// Why the run failed.
    #[serde(skip_serializing_if = "unset")]
    pub failure: Option<Failure>,
    /// The run to which the agent belongs.
    #[serde(skip_serializing)]
    pub run_id: String,
    /// The agent's name.
    #[serde(skip_serializing)]
    pub agent: String,
    /// The model that served it.
    #[serde(skip_serializing)]
    pub model: String,
    /// The number by which its parent knows it.
    #[serde(skip_serializing)]
    pub handle: Handle,
    /// The bulk that it saved.
    #[serde(skip_serializing)]
    pub artifacts: Vec<Artifact>,
    /// Whether the content repeats a long stretch of a tool's output.
    #[serde(skip_serializing)]
    pub process_leaked: bool,
    /// The resources of its brief that were no longer as they were named.
    #[serde(skip_serializing)]
    pub changed_resources: Vec<String>,
    /// After a resume, the calls that may or may not have taken effect.
    #[serde(skip_serializing)]
    pub interrupted: Vec<Interruption>,
    /// What it and its descendants were refused.
    #[serde(skip_serializing)]
    pub denials: Vec<Denial>,
    /// Its bill.
    #[serde(skip_serializing)]
    pub usage: Usage,
}

impl Outcome {
    /// Returns a result that is done, with this conclusion.
    pub fn new(conclusion: impl Into<String>) -> Self {
        Self { conclusion: conclusion.into(), ..Self::default() }
    }

    /// Says whether the run succeeded, which it also did if it found nothing.
    pub fn ok(&self) -> bool {
        matches!(self.status, Status::Done | Status::Empty) && self.failure.is_none()
    }

    pub(crate) fn fail(self, reason: &str, message: impl ToString) -> Self {
        let failure = Failure { reason: reason.into(), message: message.to_string(), ..Failure::default() };
        Self { status: Status::Failed, failure: Some(failure), ..self }
    }
}

words! {
    /// How a run ended.
    #[derive(Default)]
    Status {
        /// It has an answer.
        #[default]
        Done = "done",
        /// It did its work, and found nothing.
        Empty = "empty",
        /// It waits for answers to its questions.
        NeedsInput = "needs_input",
        /// It did not finish.
        Failed = "failed",
    }
}

/// What an agent may return: a string for the conclusion, [`Json`] or a [`Value`]
/// for the output, or a whole [`Outcome`].
pub trait IntoOutcome {
    /// Returns the run's result.
    fn into_outcome(self) -> Result<Outcome>;
}

/// Makes any serialisable value the result's output.
#[derive(Clone, Debug, PartialEq)]
pub struct Json<T>(pub T);

impl IntoOutcome for Outcome {
    fn into_outcome(self) -> Result<Outcome> {
        Ok(self)
    }
}

impl IntoOutcome for String {
    fn into_outcome(self) -> Result<Outcome> {
        Ok(Outcome::new(self))
    }
}

impl IntoOutcome for &str {
    fn into_outcome(self) -> Result<Outcome> {
        Ok(Outcome::new(self))
    }
}

impl IntoOutcome for Value {
    fn into_outcome(self) -> Result<Outcome> {
        Ok(Outcome { output: Some(self), ..Outcome::default() })
    }
}

impl<T: Serialize> IntoOutcome for Json<T> {
    fn into_outcome(self) -> Result<Outcome> {
        serde_json::to_value(self.0)?.into_outcome()
    }
}

/// A quotation that supports a conclusion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Where it stands, such as a path.
    pub source: String,
    /// Its line, from 1, or 0 if that is not known.
    #[serde(skip_serializing_if = "unset")]
    pub line: u64,
    /// The words.
    pub quote: String,
    /// Whether the host found them in the source, as the agent or a descendant read it.
    #[serde(skip_serializing)]
    pub verified: bool,
}

/// Why a run did not finish.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// The kind, such as `tokens_exceeded` or `agent_failed`.
    pub reason: String,
    /// The cause, in words.
    pub message: String,
    /// For an overrun, the limit to change.
    #[serde(skip_serializing_if = "unset")]
    pub setting: String,
    /// That limit's value.
    #[serde(skip_serializing_if = "unset")]
    pub limit: f64,
    /// How much of it was spent.
    #[serde(skip_serializing_if = "unset")]
    pub used: f64,
    /// How much more was wanted.
    #[serde(skip_serializing_if = "unset")]
    pub requested: f64,
}

/// What the host would make of a result.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Check {
    /// Why it would refuse it.
    pub problem: Option<String>,
    /// Whether it would flag it for repeating a tool's output.
    pub process_leaked: bool,
}

/// Named text that is too long for a result.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Artifact {
    /// The name to [`read`](crate::Run::read) it by.
    pub name: String,
    /// Its size.
    pub bytes: u64,
}

/// Something that an agent tried, and that its grants did not allow.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Denial {
    /// The tool that it tried.
    pub tool: String,
    /// What it was told.
    pub message: String,
    /// A grant that would have allowed it.
    pub grant: Option<String>,
}

/// A call of a tool with side effects, during which a run stopped.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Interruption {
    /// The agent that made it.
    pub path: String,
    /// The tool.
    pub tool: String,
    /// The start of its arguments.
    pub args: String,
}

/// An agent's bill. Sums include its descendants, and peaks are its own.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All tokens.
    pub total_tokens: u64,
    /// Those that models read.
    pub prompt_tokens: u64,
    /// Those that they wrote.
    pub completion_tokens: u64,
    /// Those of the prompts that came from a server's cache.
    pub cached_tokens: u64,
    /// Their price in US dollars.
    pub cost_usd: f64,
    /// The tokens of the largest call.
    pub peak_window: u64,
    /// Calls of models.
    pub model_calls: u64,
    /// Calls of tools.
    pub tool_calls: u64,
    /// Descendants that were started.
    pub children: u64,
    /// Units of computing.
    pub fuel: u64,
    /// The most memory held, in bytes.
    pub peak_memory: u64,
}
