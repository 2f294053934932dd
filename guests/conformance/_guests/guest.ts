// These entries join the AssemblyScript template's main agent.

import { Outcome, ask, call, checkpoint, cite, delegate, fail, finish, message, start, task, tool } from "./airlock";
import { Json, Kind } from "./json";

export function sum(): void {
  const numbers = start().brief.input.get("numbers");
  if (numbers.kind != Kind.List) fail("the brief's input: numbers is no list");
  const result = new Outcome("");
  const total = numbers.items.reduce<f64>((total: f64, item: Json) => total + item.number, 0);
  result.output = Json.object().set("count", numbers.items.length).set("sum", total);
  finish(result);
}

export function crash(): void {
  cite("a.md", "words");
  checkpoint(new Outcome("half"));
  throw new Error("the ferry has sunk");
}

export function tools(): void {
  const run = start();
  const messages = Json.from([message("user", run.brief.goal)]);
  const chat = Json.object()
    .set("messages", messages)
    .set("tools", run.tools)
    .set("model", run.config.get("model"))
    .set("max_tokens", call("budget").unwrap().get("window").number)
    .set("temperature", 0)
    .set("response_format", Json.object().set("type", "text"));
  const tokens = call("count", chat).unwrap().get("tokens");
  while (true) {
    const said = call("chat", chat).unwrap().get("message");
    const calls = said.get("tool_calls").items;
    if (calls.length == 0) finish(new Outcome(`${said.get("content").text} (${tokens})`));
    messages.items.push(said);
    for (let i = 0; i < calls.length; i++) {
      const output = tool(calls[i].get("name").text, Json.parse(calls[i].get("arguments").text));
      const text = output.code == "denied" ? output.error : output.unwrap().get("text").text;
      if (output.code == "") cite("a.md", text);
      messages.items.push(message("tool", text).set("tool_call_id", calls[i].get("id")));
    }
  }
}

export function work(): void {
  const answers = ask(["Which?", "Why?"]);
  call("log", Json.object().set("text", "asked").set("status", "done").set("detail", answers[1]));
  call("save", notes().set("text", answers[0])).unwrap();
  call("save", notes().set("text", answers[1]).set("append", true)).unwrap();
  const first = call("read", notes().set("max_bytes", 8)).unwrap();
  const second = call("read", notes().set("max_bytes", 8).set("offset", first.get("next"))).unwrap();
  const result = new Outcome(first.get("text").text + second.get("text").text);
  finish(new Outcome(call("check", Json.object().set("result", result.toJson())).unwrap().get("problem").text));
}

export function children(): void {
  const reader = start().agents.items[0].get("name").text;
  const first = task(reader, "read").set("allow", ["Read(a.md)"]).set("pass_on", ["Grep"]);
  first.set("limits", Json.object().set("window", 4000).set("depth", 0).set("timeout", "90s"));
  first.get("brief").set("resources", call("pin", Json.parse('{"resources": [{"name": "a.md"}]}')).unwrap());
  const reason = delegate([first]).unwrap().items[0].get("failure").get("reason").text;
  const handles = call("spawn", Json.object().set("tasks", [task(reader, reason), task(reader, "spare")])).unwrap().items;
  let next = call("wait").unwrap();
  call("answer", child(next.get("handle")).set("answers", [next.get("result").get("questions").texts[0] + " Any."])).unwrap();
  call("cancel", child(handles[1])).unwrap();
  next = call("wait").unwrap();
  call("save", child(next.get("handle")).set("name", next.get("result").get("artifacts").items[0].get("name"))).unwrap();
  const log = call("read_log", child(next.get("handle")).set("offset", 1)).unwrap();
  finish(new Outcome(log.get("entries").items[0].get("step").text));
}

// This entry is for the test of json.ts, and has no transcript.
export function reparse(): void {
  const parsed = Json.tryParse(start().brief.goal);
  finish(new Outcome(parsed ? parsed.toString() : ""));
}

function notes(): Json {
  return Json.object().set("name", "notes");
}

function child(handle: Json): Json {
  return Json.object().set("handle", handle);
}
