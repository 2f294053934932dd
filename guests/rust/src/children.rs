use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::wire::unset;
use crate::{Brief, Limits, Outcome, Resource, Result, Run};

/// The number by which a parent knows a child.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Handle(pub u32);

impl Handle {
    /// The agent itself, where a log or an artifact is read.
    pub const OWN: Self = Self(0);
}

/// A piece of work for a child.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// The child's agent. It may be empty in a fork, which then runs the parent's own.
    pub agent: String,
    /// All that the child is told.
    pub brief: Brief,
    /// Gives the child the parent's last model call, and needs the grant `Fork`.
    #[serde(skip_serializing_if = "unset")]
    pub fork: bool,
    /// Ceilings within the parent's own.
    #[serde(skip_serializing_if = "unset")]
    pub limits: Limits,
    /// Grants that the child may use and pass on. There are none by default.
    #[serde(skip_serializing_if = "unset")]
    pub allow: Vec<String>,
    /// Grants that it may pass on but not use.
    #[serde(skip_serializing_if = "unset")]
    pub pass_on: Vec<String>,
}

impl Task {
    /// Returns a task that holds no grant. The parent needs `Agent(NAME)` to start it.
    pub fn new(agent: impl Into<String>, brief: impl Into<Brief>) -> Self {
        Self { agent: agent.into(), brief: brief.into(), ..Self::default() }
    }

    /// Adds a grant, such as `Read(notes/**)`.
    #[must_use]
    pub fn allow(mut self, grant: impl Into<String>) -> Self {
        self.allow.push(grant.into());
        self
    }
}

#[derive(Deserialize)]
struct Arrival {
    handle: Handle,
    result: Outcome,
}

impl Run {
    /// Runs children in parallel, and returns their results in order. A child
    /// that fails or asks a question is a result, not an error.
    pub fn delegate(&self, tasks: &[Task]) -> Result<Vec<Outcome>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        self.request(json!({"op": "delegate", "tasks": tasks}))
    }

    /// Starts children, and returns a handle for each. Any that still run when
    /// the agent returns are cancelled.
    pub fn spawn(&self, tasks: &[Task]) -> Result<Vec<Handle>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        self.request(json!({"op": "spawn", "tasks": tasks}))
    }

    /// Returns the next spawned or answered child to finish, or to ask a question.
    pub fn wait(&self) -> Result<(Handle, Outcome)> {
        self.wait_for(&|_| true)
    }

    /// Keeps the results of other children for whoever waits for them.
    pub(crate) fn wait_for(&self, wanted: &dyn Fn(Handle) -> bool) -> Result<(Handle, Outcome)> {
        let mut arrived = self.arrived.borrow_mut();
        if let Some(at) = arrived.iter().position(|(handle, _)| wanted(*handle)) {
            return Ok(arrived.remove(at));
        }
        loop {
            let Arrival { handle, result } = self.request(json!({"op": "wait"}))?;
            if wanted(handle) {
                return Ok((handle, result));
            }
            arrived.push((handle, result));
        }
    }

    /// Lets a child whose result was `needs_input` go on from where it asked.
    /// [`Run::wait`] returns its next result.
    pub fn answer(&self, child: Handle, answers: &[impl AsRef<str>]) -> Result<()> {
        let answers: Vec<_> = answers.iter().map(AsRef::as_ref).collect();
        self.request::<IgnoredAny>(json!({"op": "answer", "handle": child, "answers": answers})).map(drop)
    }

    /// Stops a child and its descendants. Unless it has been waited for since it
    /// last started or was answered, [`Run::wait`] still returns its result.
    pub fn cancel(&self, child: Handle) -> Result<()> {
        self.request::<IgnoredAny>(json!({"op": "cancel", "handle": child})).map(drop)
    }

    /// Gives resources the versions that they have now, for a task that starts
    /// later. The host pins those of a task that starts at once.
    pub fn pin(&self, resources: &[Resource]) -> Result<Vec<Resource>> {
        if resources.is_empty() {
            return Ok(Vec::new());
        }
        self.request(json!({"op": "pin", "resources": resources}))
    }
}
