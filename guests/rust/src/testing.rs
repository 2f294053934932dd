//! A fake host, for unit tests that need no Wasm build, model or files.
//!
//! ```
//! use airlock::{Result, Run, testing::Host};
//!
//! fn agent(run: &Run, question: String) -> Result<String> {
//!     run.prompt(&run.tool("handbook", ())?.text, &question)
//! }
//!
//! let host = Host::new().tool("handbook", |_| Ok("Lunch is at noon.".into())).says("At noon.");
//! assert_eq!(host.run(agent, "When is lunch?").conclusion, "At noon.");
//! ```
//!
//! The fake enforces no budget, checks no schema and verifies no evidence. A
//! panic in the agent is a panic of the test.

mod state;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::serve::{begin, finish, invoke};
use crate::{Brief, Chat, IntoOutcome, Limits, Message, Outcome, Result, Run, Task, ToolReply};
use state::State;

/// A fake host. A new one has no model, and denies every tool and agent.
#[derive(Default)]
pub struct Host(Rc<RefCell<State>>);

impl Host {
    /// Returns a host with nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers chat requests. Without a model, a chat fails the run as `model_error`.
    pub fn model(self, model: impl FnMut(&Chat) -> Message + 'static) -> Self {
        self.with(|state| state.model = Some(Box::new(model)))
    }

    /// Has the model always give this answer.
    pub fn says(self, text: &str) -> Self {
        let message = Message::assistant(text);
        self.model(move |_| message.clone())
    }

    /// Grants a tool.
    pub fn tool(self, name: &str, tool: impl FnMut(&Value) -> Result<ToolReply> + 'static) -> Self {
        self.with(|state| drop(state.tools.insert(name.into(), Box::new(tool))))
    }

    /// Stands in for a child, which runs as it is spawned. One that returns questions
    /// waits, and is called again with the answers added to its brief's facts.
    pub fn agent(self, name: &str, agent: impl FnMut(&Task) -> Outcome + 'static) -> Self {
        self.with(|state| drop(state.agents.insert(name.into(), Box::new(agent))))
    }

    /// Gives an artifact to each child of that agent, or for "" to the agent under test.
    pub fn with_artifact(self, agent: &str, name: &str, text: &str) -> Self {
        self.with(|state| drop(state.artifacts.insert((agent.into(), name.into()), text.into())))
    }

    /// Answers the agent's questions. Without this, asking ends the run as `needs_input`.
    pub fn answers(self, answerer: impl FnMut(&str) -> String + 'static) -> Self {
        self.with(|state| state.answerer = Some(Box::new(answerer)))
    }

    /// Sets the reply to a budget request.
    pub fn budget(self, left: Limits) -> Self {
        self.with(|state| state.budget = left)
    }

    /// Sets the agent's config.
    pub fn config(self, config: Value) -> Self {
        self.with(|state| state.config = Some(config))
    }

    fn with(self, change: impl FnOnce(&mut State)) -> Self {
        change(&mut self.0.borrow_mut());
        self
    }

    /// Runs an agent to its end.
    pub fn run<In, Out>(&self, agent: impl FnOnce(&Run, In) -> Result<Out>, brief: impl Into<Brief>) -> Outcome
    where
        In: DeserializeOwned,
        Out: IntoOutcome,
    {
        self.0.borrow_mut().start(brief.into());
        let state = Rc::clone(&self.0);
        let line = Box::new(move |request: &[u8]| state.borrow_mut().serve(request));
        let ended = catch_unwind(AssertUnwindSafe(|| {
            let run = begin(line).expect("the fake gives a brief");
            finish(&run, invoke(&run, agent));
        }));
        let cause = ended.expect_err("a finish request ends the run");
        *cause.downcast().unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Returns the requests of one op, such as "chat", that agents have made.
    pub fn requests(&self, op: &str) -> Vec<Value> {
        self.0.borrow().requests.iter().filter(|request| request["op"] == op).cloned().collect()
    }

    /// Returns an artifact that the agent saved.
    pub fn artifact(&self, name: &str) -> Option<String> {
        self.0.borrow().artifacts.get(&(String::new(), name.into())).cloned()
    }
}
