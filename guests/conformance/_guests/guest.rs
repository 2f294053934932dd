//! These entries join the Rust template's main agent.

use std::num::NonZeroUsize;
use std::time::Duration;

use airlock::{
    Chat, Code, Handle, Json, Limits, LogEntry, Message, Options, Outcome, Resource, Result, Run, Task, Value, json,
};
use serde::Deserialize;

airlock::agent!(
    crate::answer,
    "sum" => sum,
    "crash" => crash,
    "tools" => tools,
    "work" => work,
    "children" => children,
    "parallel" => |run, ()| {
        let options = Options { limit: NonZeroUsize::new(2), fail_fast: true, answer: None };
        run.parallel(options, &three_tasks()).map(ends)
    },
    "chain" => |run, ()| run.chain(Options::default(), &three_tasks()).map(ends),
);

#[derive(Deserialize)]
struct Numbers {
    numbers: Vec<f64>,
}

fn sum(_: &Run, Numbers { numbers }: Numbers) -> Result<Value> {
    Ok(json!({"count": numbers.len(), "sum": numbers.iter().sum::<f64>()}))
}

fn crash(run: &Run, _: ()) -> Result<String> {
    run.cite("a.md", "words");
    run.checkpoint("half")?;
    panic!("the ferry has sunk")
}

fn tools(run: &Run, goal: String) -> Result<String> {
    let mut chat = Chat {
        tools: run.tools.clone(),
        model: run.config.as_ref().and_then(|config| config["model"].as_str()).unwrap_or_default().into(),
        max_tokens: run.budget()?.window,
        temperature: Some(0.0),
        response_format: Some(json!({"type": "text"})),
        messages: vec![Message::user(goal)],
    };
    let tokens = run.count(&chat)?;
    loop {
        let message = run.chat(&chat)?.message;
        if message.tool_calls.is_empty() {
            return Ok(format!("{} ({tokens})", message.content));
        }
        chat.messages.push(message.clone());
        for call in &message.tool_calls {
            let text = match run.tool(&call.name, call.args()?) {
                Err(error) if error.code() == Some(&Code::Denied) => error.to_string(),
                output => output.inspect(|output| run.cite("a.md", &output.text))?.text,
            };
            chat.messages.push(Message::tool(call, text));
        }
    }
}

fn work(run: &Run, _: ()) -> Result<String> {
    let answers = run.ask(&["Which?", "Why?"])?;
    run.log(LogEntry { step: "asked".into(), status: "done".into(), detail: answers[1].clone() });
    run.save("notes", &answers[0])?;
    run.append("notes", &answers[1])?;
    let first = run.read(Handle::OWN, "notes", 0, Some(8))?;
    let second = run.read(Handle::OWN, "notes", first.next.unwrap_or_default(), Some(8))?;
    Ok(run.check(first.text + &second.text)?.problem.unwrap_or_default())
}

fn children(run: &Run, _: ()) -> Result<String> {
    let reader = &run.agents[0].name;
    let mut first = Task::new(reader, "read").allow("Read(a.md)");
    first.brief.resources = run.pin(&[Resource::file("a.md")])?;
    first.pass_on = vec!["Grep".into()];
    first.limits =
        Limits { window: Some(4000), depth: Some(0), timeout: Some(Duration::from_secs(90)), ..Limits::default() };
    let reason = run.delegate(&[first])?.remove(0).failure.unwrap_or_default().reason;
    let handles = run.spawn(&[Task::new(reader, reason), Task::new(reader, "spare")])?;
    let (child, result) = run.wait()?;
    run.answer(child, &[format!("{} Any.", result.questions[0])])?;
    run.cancel(handles[1])?;
    let (child, result) = run.wait()?;
    run.adopt(child, &result.artifacts[0].name)?;
    Ok(run.read_log(child, 1, None)?.entries.remove(0).step)
}

fn three_tasks() -> [Task; 3] {
    ["a", "b", "c"].map(|goal| Task::new("worker", goal))
}

fn ends(results: Vec<Outcome>) -> Json<Vec<String>> {
    let end = |result: Outcome| result.failure.map_or(result.conclusion, |f| format!("{}: {}", f.reason, f.message));
    Json(results.into_iter().map(end).collect())
}
