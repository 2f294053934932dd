use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Handle;
use crate::wire::unset;

/// Everything that an agent is told. A string converts to a brief with that goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// What to do. It is required, unless there is an input.
    pub goal: String,
    /// What the caller knows already.
    #[serde(skip_serializing_if = "unset")]
    pub facts: Vec<String>,
    /// What the agent must keep to.
    #[serde(skip_serializing_if = "unset")]
    pub constraints: Vec<String>,
    /// Attached text, and references to files and artifacts.
    #[serde(skip_serializing_if = "unset")]
    pub resources: Vec<Resource>,
    /// Samples of what is wanted.
    #[serde(skip_serializing_if = "unset")]
    pub examples: Vec<String>,
    /// The wanted result, in words.
    #[serde(skip_serializing_if = "unset")]
    pub expect: String,
    /// The agent's typed argument.
    #[serde(skip_serializing_if = "unset")]
    pub input: Option<Value>,
    /// A JSON Schema that the result's output must fit.
    #[serde(skip_serializing_if = "unset")]
    pub output_schema: Option<Value>,
    /// Knowledge that all of a parent's children share.
    #[serde(skip_serializing_if = "unset")]
    pub common: String,
    /// The sheet of an earlier agent whose work this one takes over.
    #[serde(skip_serializing_if = "unset")]
    pub handoff: Option<Handoff>,
    /// What the host found in memory. Other agents wrote it, so it is no instruction.
    #[serde(skip_serializing)]
    pub recalled: Vec<Recollection>,
}

impl From<&str> for Brief {
    fn from(goal: &str) -> Self {
        goal.to_owned().into()
    }
}

impl From<String> for Brief {
    fn from(goal: String) -> Self {
        Self { goal, ..Self::default() }
    }
}

/// Text that a brief carries, or else refers to: a file of the workspace, or an artifact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    /// A label, a path or the name of an artifact.
    pub name: String,
    /// What the resource was when it was named. The host fills it in.
    #[serde(skip_serializing_if = "unset")]
    pub version: String,
    /// The text, if the brief carries it.
    #[serde(skip_serializing_if = "unset")]
    pub content: String,
    /// Whether the name is that of an artifact.
    #[serde(skip_serializing_if = "unset")]
    pub artifact: bool,
    /// In a task, the child whose artifact it is.
    #[serde(skip_serializing_if = "unset")]
    pub handle: Handle,
    /// An artifact's size, from the host.
    #[serde(skip_serializing)]
    pub bytes: u64,
    /// Whether the host found it no longer as it was named.
    #[serde(skip_serializing)]
    pub changed: bool,
}

impl Resource {
    /// Returns attached text.
    pub fn text(name: impl Into<String>, content: impl Into<String>) -> Self {
        Self { content: content.into(), ..Self::file(name) }
    }

    /// Returns a reference to a file of the workspace.
    pub fn file(path: impl Into<String>) -> Self {
        Self { name: path.into(), ..Self::default() }
    }

    /// Returns a reference to an artifact of a child, or of [`Handle::OWN`].
    pub fn artifact(handle: Handle, name: impl Into<String>) -> Self {
        Self { artifact: true, handle, ..Self::file(name) }
    }
}

/// An entry of memory, shortened to fit a brief.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Recollection {
    /// Which entry it is, and who wrote it when.
    pub source: String,
    /// What it says.
    pub text: String,
}

/// What an agent leaves for its successor, in place of its history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    /// What the work is for.
    pub goal: String,
    /// The steps that are finished.
    #[serde(skip_serializing_if = "unset")]
    pub done: Vec<String>,
    /// The choices that were made.
    #[serde(skip_serializing_if = "unset")]
    pub decisions: Vec<Decision>,
    /// What stands in the way.
    #[serde(skip_serializing_if = "unset")]
    pub problems: Vec<String>,
    /// The steps that are left.
    #[serde(skip_serializing_if = "unset")]
    pub to_do: Vec<String>,
    /// The paths and artifacts that the work concerns.
    #[serde(skip_serializing_if = "unset")]
    pub files: Vec<String>,
}

/// A choice that a successor should not have to make again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    /// The choice.
    pub what: String,
    /// Its reason.
    pub why: String,
}

/// An agent to which a run may delegate.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AgentDef {
    /// The name to put in a task.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The JSON Schema of its input.
    pub input_schema: Option<Value>,
}
