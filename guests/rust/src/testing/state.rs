//! How the fake host answers each request.

use std::collections::{BTreeMap, VecDeque};
use std::panic::resume_unwind;

use serde_json::{Value, from_value, json};

use crate::{Brief, Chat, Code, Error, Limits, Message, Outcome, Result, Status, Task, ToolReply};

type Fake<In, Out> = Box<dyn FnMut(&In) -> Out>;

#[derive(Default)]
pub struct State {
    pub model: Option<Fake<Chat, Message>>,
    pub tools: BTreeMap<String, Fake<Value, Result<ToolReply>>>,
    pub agents: BTreeMap<String, Fake<Task, Outcome>>,
    pub answerer: Option<Fake<str, String>>,
    pub budget: Limits,
    pub config: Option<Value>,
    /// Artifacts, by their owner's name and their own. The agent's have the owner "".
    pub artifacts: BTreeMap<(String, String), String>,
    pub requests: Vec<Value>,
    brief: Brief,
    children: Vec<Task>,
    finished: VecDeque<Value>,
    checkpoint: Outcome,
}

/// Unwinds the agent, where the real host would trap it.
fn end(result: Outcome) -> ! {
    resume_unwind(Box::new(result))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or_default() as usize
}

impl State {
    pub fn start(&mut self, brief: Brief) {
        (self.brief, self.children, self.finished, self.checkpoint) =
            (brief, Vec::new(), VecDeque::new(), Outcome::default());
    }

    pub fn serve(&mut self, request: &[u8]) -> Vec<u8> {
        let request: Value = serde_json::from_slice(request).expect("the SDK sends JSON");
        self.requests.push(request.clone());
        let reply = match self.answer(&request) {
            Ok(value) => json!({"ok": value}),
            Err(Error::Refused(refusal)) => json!({"error": refusal}),
            Err(error) => json!({"error": {"code": Code::ToolFailed, "message": error.to_string()}}),
        };
        reply.to_string().into_bytes()
    }

    fn answer(&mut self, request: &Value) -> Result<Value> {
        let name = text(&request["name"]);
        Ok(match text(&request["op"]).as_str() {
            "brief" => {
                let tools: Vec<_> = self.tools.keys().map(|name| json!({"name": name})).collect();
                let agents: Vec<_> = self.agents.keys().map(|name| json!({"name": name})).collect();
                json!({"brief": self.brief, "config": self.config, "tools": tools, "agents": agents})
            }
            "chat" => self.chat(&from_value(request.clone())?),
            "count" => json!({"tokens": request["messages"].to_string().len().div_ceil(4)}),
            "budget" => json!(self.budget),
            "tool" => json!(self.tools.get_mut(&name).ok_or_else(|| denied("tool", &name))?(&request["args"])?),
            "ask" => self.ask(from_value(request["questions"].clone())?),
            "save" => self.save(request, name)?,
            "read" => self.read(request, name)?,
            "pin" => request["resources"].clone(),
            "log" | "read_log" | "check" => json!({}),
            "checkpoint" => {
                self.checkpoint = from_value(request["result"].clone())?;
                json!({})
            }
            "finish" => end(from_value(request["result"].clone())?),
            op => self.steer(op, request)?,
        })
    }

    fn chat(&mut self, chat: &Chat) -> Value {
        let Some(model) = &mut self.model else {
            end(self.checkpoint.clone().fail("model_error", "the fake host has no model"))
        };
        let message = model(chat);
        let reason = if message.tool_calls.is_empty() { "stop" } else { "tool_calls" };
        json!({"message": message, "finish_reason": reason, "model": "fake", "prompt_tokens": 0, "completion_tokens": 0})
    }

    fn ask(&mut self, questions: Vec<String>) -> Value {
        match &mut self.answerer {
            Some(answerer) => questions.iter().map(|question| answerer(question)).collect(),
            None => end(Outcome { status: Status::NeedsInput, questions, ..self.checkpoint.clone() }),
        }
    }

    fn save(&mut self, request: &Value, name: String) -> Result<Value> {
        let added = match number(&request["handle"]) {
            0 => text(&request["text"]),
            handle => self.artifact(handle, &name)?.into(),
        };
        let kept = self.artifacts.entry((String::new(), name)).or_default();
        if request["append"] != true {
            kept.clear();
        }
        kept.push_str(&added);
        Ok(json!({}))
    }

    fn read(&mut self, request: &Value, name: String) -> Result<Value> {
        let whole = self.artifact(number(&request["handle"]), &name)?;
        let boundary = |at: usize| (0..=at.min(whole.len())).rfind(|&at| whole.is_char_boundary(at)).unwrap_or(0);
        let size = Some(number(&request["max_bytes"])).filter(|&size| size > 0).unwrap_or(16 << 10);
        let start = boundary(number(&request["offset"]));
        let end = boundary(start.saturating_add(size.max(4)));
        Ok(json!({"text": whole[start..end], "next": (end < whole.len()).then_some(end), "bytes": whole.len()}))
    }

    fn artifact(&mut self, handle: usize, name: &str) -> Result<&str> {
        let owner = if handle == 0 { String::new() } else { self.child(handle)?.agent.clone() };
        let found = self.artifacts.get(&(owner, name.into())).map(String::as_str);
        found.ok_or_else(|| Error::refused(Code::NotFound, format!("there is no artifact named {name:?}")))
    }

    fn child(&mut self, handle: usize) -> Result<&mut Task> {
        let found = self.children.get_mut(handle.wrapping_sub(1));
        found.ok_or_else(|| Error::refused(Code::NotFound, format!("there is no child {handle}")))
    }

    /// Answers the requests that concern children.
    fn steer(&mut self, op: &str, request: &Value) -> Result<Value> {
        let handle = number(&request["handle"]);
        match op {
            "delegate" | "spawn" => return self.launch(from_value(request["tasks"].clone())?, op == "spawn"),
            "wait" => {
                let result =
                    self.finished.pop_front().ok_or_else(|| Error::refused(Code::NotFound, "no child is running"))?;
                return Ok(json!({"handle": result["handle"], "result": result}));
            }
            "answer" => {
                self.child(handle)?.brief.facts.extend(from_value::<Vec<String>>(request["answers"].clone())?);
                let result = self.play(handle);
                self.finished.push_back(result);
            }
            _ => _ = self.child(handle)?,
        }
        Ok(json!({}))
    }

    fn launch(&mut self, tasks: Vec<Task>, spawned: bool) -> Result<Value> {
        if let Some(task) = tasks.iter().find(|task| !self.agents.contains_key(&task.agent)) {
            return Err(denied("agent", &task.agent));
        }
        let first = self.children.len() + 1;
        self.children.extend(tasks);
        let handles = first..=self.children.len();
        let results: Vec<_> = handles.clone().map(|handle| self.play(handle)).collect();
        if !spawned {
            return Ok(results.into());
        }
        self.finished.extend(results);
        Ok(handles.collect())
    }

    fn play(&mut self, handle: usize) -> Value {
        let task = &self.children[handle - 1];
        let mut result = self.agents.get_mut(&task.agent).expect("launch has found it")(task);
        if result.failure.is_some() {
            result.status = Status::Failed;
        } else if !result.questions.is_empty() {
            result.status = Status::NeedsInput;
        }
        let own = self.artifacts.iter().filter(|((owner, _), _)| *owner == task.agent);
        let mut result = json!(result);
        result["artifacts"] = own.map(|((_, name), text)| json!({"name": name, "bytes": text.len()})).collect();
        (result["handle"], result["agent"]) = (handle.into(), task.agent.clone().into());
        result
    }
}

fn denied(kind: &str, name: &str) -> Error {
    Error::refused(Code::Denied, format!("this agent holds no grant for the {kind} {name:?}"))
}
