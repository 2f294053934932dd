use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::{unset, words};

/// One model call. Only the messages are required.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// Caps the completion. The host lowers it to what the budget has.
    #[serde(skip_serializing_if = "unset")]
    pub max_tokens: Option<u64>,
    /// The tools that the model may ask for.
    #[serde(skip_serializing_if = "unset")]
    pub tools: Vec<ToolDef>,
    /// An alias that the operator may have mapped to a model.
    #[serde(skip_serializing_if = "unset")]
    pub model: String,
    /// From 0 to 2.
    #[serde(skip_serializing_if = "unset")]
    pub temperature: Option<f64>,
    /// Such as `{"type": "json_object"}`, or the type `json_schema` with its schema.
    #[serde(skip_serializing_if = "unset")]
    pub response_format: Option<Value>,
}

impl Chat {
    /// Returns a call with these messages, and no options.
    pub fn new(messages: impl Into<Vec<Message>>) -> Self {
        Self { messages: messages.into(), ..Self::default() }
    }
}

/// Who speaks in a [`Message`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The agent's instructions.
    System,
    /// The one who asks.
    User,
    /// The model.
    #[default]
    Assistant,
    /// A tool, in answer to a call.
    Tool,
}

/// One turn of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// The text.
    pub content: String,
    /// What the model wants of tools.
    #[serde(skip_serializing_if = "unset")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    #[serde(skip_serializing_if = "unset")]
    pub tool_call_id: String,
}

impl Message {
    /// Returns instructions.
    pub fn system(content: impl Into<String>) -> Self {
        Self { role: Role::System, ..Self::assistant(content) }
    }

    /// Returns a message to the model.
    pub fn user(content: impl Into<String>) -> Self {
        Self { role: Role::User, ..Self::assistant(content) }
    }

    /// Returns a message from the model.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    /// Returns the answer to a tool call.
    pub fn tool(call: &ToolCall, content: impl Into<String>) -> Self {
        Self { role: Role::Tool, tool_call_id: call.id.clone(), ..Self::assistant(content) }
    }
}

/// A model's wish to use a tool. Nothing runs until the agent calls [`Run::tool`](crate::Run::tool).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    /// What the answer refers to.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The model's own text, which may not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// Decodes the arguments, for [`Run::tool`](crate::Run::tool).
    pub fn args(&self) -> crate::Result<Value> {
        Ok(serde_json::from_str(&self.arguments)?)
    }
}

/// A tool, as an agent or a model is told of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolDef {
    /// The name to call it by.
    pub name: String,
    /// What it does.
    #[serde(skip_serializing_if = "unset")]
    pub description: String,
    /// The JSON Schema of its arguments.
    #[serde(skip_serializing_if = "unset")]
    pub parameters: Option<Value>,
}

/// A tool's output. A string converts to one with that text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolReply {
    /// The output as a model should see it.
    pub text: String,
    /// The output for programs, where the tool has such a form.
    #[serde(skip_serializing_if = "unset")]
    pub data: Option<Value>,
    /// Whether there is more.
    #[serde(skip_serializing_if = "unset")]
    pub truncated: bool,
    /// The arguments that fetch the next page.
    #[serde(skip_serializing_if = "unset")]
    pub next: Option<Value>,
}

impl From<&str> for ToolReply {
    fn from(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// The model's answer.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ChatReply {
    /// What it said.
    pub message: Message,
    /// Why it ended.
    pub finish_reason: FinishReason,
    /// The model's name.
    pub model: String,
    /// The tokens that it read.
    pub prompt_tokens: u64,
    /// The tokens that it wrote.
    pub completion_tokens: u64,
}

words! {
    /// Why a completion ended.
    FinishReason {
        /// It is whole.
        Stop = "stop",
        /// It is whole, and asks for tools.
        ToolCalls = "tool_calls",
        /// It was cut at the cap.
        Length = "length",
        /// The model's server withheld it.
        Filtered = "content_filter",
    }
}
