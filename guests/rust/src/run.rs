use std::cell::RefCell;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::wire::nullable;
use crate::{
    AgentDef, Brief, Chat, ChatReply, Check, Error, Evidence, FinishReason, Handle, IntoOutcome, Limits, Message,
    Outcome, Refusal, Result, ToolDef, ToolReply,
};

/// Sends one request, and returns the host's reply.
pub(crate) type Line = Box<dyn Fn(&[u8]) -> Vec<u8>>;

/// An agent's line to the host. Its fields are the brief, and what the run holds.
///
/// Its methods return [`Error::Refused`] for what the agent can handle. On an
/// overrun they do not return: the host ends the run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Run {
    /// All that the agent is told.
    pub brief: Brief,
    /// Which of the module's agents is running. The main one has no name.
    pub entry: String,
    /// What the operator or the manifest set for the agent.
    pub config: Option<Value>,
    /// The tools that the run may use.
    #[serde(deserialize_with = "nullable")]
    pub tools: Vec<ToolDef>,
    /// The agents to which it may delegate.
    #[serde(deserialize_with = "nullable")]
    pub agents: Vec<AgentDef>,
    /// The longer piece of work that it is part of.
    pub task: Option<String>,
    /// Whether it holds the grant `Fork`.
    pub may_fork: bool,
    /// In a forked child, its parent's last model call, with the model's reply.
    pub fork: Option<Chat>,

    #[serde(skip)]
    pub(crate) line: Option<Line>,
    #[serde(skip)]
    evidence: RefCell<Vec<Evidence>>,
    #[serde(skip)]
    partial: RefCell<Outcome>,
    /// Results that came while others were being waited for.
    #[serde(skip)]
    pub(crate) arrived: RefCell<Vec<(Handle, Outcome)>>,
}

#[derive(Deserialize)]
struct Reply<T> {
    ok: Option<T>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Count {
    tokens: u64,
}

impl Run {
    /// Asks the model one question under instructions, and returns its text. It is
    /// an error if the answer was cut: [`Run::chat`] gives what there is of one.
    pub fn prompt(&self, instructions: &str, text: &str) -> Result<String> {
        let mut chat = Chat::new([Message::user(text)]);
        if !instructions.is_empty() {
            chat.messages.insert(0, Message::system(instructions));
        }
        let reply = self.chat(&chat)?;
        match reply.finish_reason {
            FinishReason::Stop => Ok(reply.message.content),
            reason => Err(Error::Failed(format!(
                "the model's answer is not whole: it ended with \"{reason}\" after {} tokens",
                reply.completion_tokens
            ))),
        }
    }

    /// Makes one metered model call.
    pub fn chat(&self, chat: &Chat) -> Result<ChatReply> {
        self.request(chat_request("chat", chat))
    }

    /// Returns the tokens that a call's prompt would take of the window and the budget.
    pub fn count(&self, chat: &Chat) -> Result<u64> {
        Ok(self.request::<Count>(chat_request("count", chat))?.tokens)
    }

    /// Returns what is left of each limit.
    pub fn budget(&self) -> Result<Limits> {
        self.request(json!({"op": "budget"}))
    }

    /// Calls a granted tool. The arguments must encode as a JSON object, or be `()`.
    pub fn tool(&self, name: &str, args: impl Serialize) -> Result<ToolReply> {
        let args = serde_json::to_value(args)
            .map_err(|error| Error::Failed(format!("encode the arguments of {name}: {error}")))?;
        self.request(json!({"op": "tool", "name": name, "args": args}))
    }

    /// Waits for an answer to each question, from the agent's parent or, at the root,
    /// from the user. If nobody answers, the run ends as `needs_input`.
    pub fn ask(&self, questions: &[impl AsRef<str>]) -> Result<Vec<String>> {
        let questions: Vec<_> = questions.iter().map(AsRef::as_ref).collect();
        self.request(json!({"op": "ask", "questions": questions}))
    }

    /// Adds a quotation to the result's evidence. The host marks it verified if it
    /// occurs in the source as this agent or a descendant read it.
    pub fn cite(&self, source: impl Into<String>, quote: impl Into<String>) {
        let evidence = Evidence { source: source.into(), quote: quote.into(), ..Evidence::default() };
        self.evidence.borrow_mut().push(evidence);
    }

    /// Says whether the host would refuse a result, as for output that does not fit its schema.
    pub fn check(&self, result: impl IntoOutcome) -> Result<Check> {
        self.request(json!({"op": "check", "result": result.into_outcome()?}))
    }

    /// Sets the partial result to return if the run later fails, whether by an
    /// overrun, an error or a panic.
    pub fn checkpoint(&self, result: impl IntoOutcome) -> Result<()> {
        let result = result.into_outcome()?;
        self.submit("checkpoint", result.clone())?;
        self.partial.replace(result);
        Ok(())
    }

    /// Keeps the last checkpoint, which a finish request would otherwise replace.
    pub(crate) fn failed(&self, cause: impl ToString) -> Outcome {
        self.partial.take().fail("agent_failed", cause)
    }

    pub(crate) fn submit(&self, op: &str, mut result: Outcome) -> Result<()> {
        result.evidence.extend_from_slice(&self.evidence.borrow());
        self.request::<IgnoredAny>(json!({"op": op, "result": result})).map(drop)
    }

    pub(crate) fn request<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        let line = self.line.as_ref().ok_or_else(|| Error::failed("the run has no host"))?;
        match serde_json::from_slice(&line(&serde_json::to_vec(&request)?)) {
            Ok(Reply { error: Some(refusal), .. }) => Err(Error::Refused(refusal)),
            Ok(Reply { ok, .. }) => ok.ok_or_else(|| Error::failed("the host's reply is empty")),
            Err(error) => Err(Error::Failed(format!("decode the reply to {}: {error}", request["op"]))),
        }
    }
}

fn chat_request(op: &str, chat: &Chat) -> Value {
    let mut request = json!(chat);
    request["op"] = op.into();
    request
}
