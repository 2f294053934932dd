// Airlock's requests, for a plugin on Extism's PDK. `call` makes any request of
// the guest ABI, and the other functions make the common ones.

import { Memory } from "@extism/as-pdk";
import { length } from "@extism/as-pdk/lib/env";
import { Json, Kind } from "./json";

// @ts-ignore: AssemblyScript has decorators on functions.
@external("extism:host/user", "airlock_call")
declare function airlockCall(request: u64): u64;

/** The host's answer. An overrun is never one: it ends the run. */
export class Reply {
  constructor(private json: Json) {}

  /** The kind of refusal, such as "denied", or "" if there is none. */
  get code(): string {
    return this.json.get("error").get("code").text;
  }

  /** The refusal's code and cause. */
  get error(): string {
    return `${this.code}: ${this.json.get("error").get("message").text}`;
  }

  /** Returns what was asked for. After a refusal it fails the run, so look at `code` to go on. */
  unwrap(): Json {
    if (this.code != "") fail(this.error);
    return this.json.get("ok");
  }
}

/** Makes a request with these fields. */
export function call(op: string, fields: Json = Json.object()): Reply {
  const bytes = Uint8Array.wrap(String.UTF8.encode(Json.object().set("op", op).merge(fields).toString()));
  // Memory.allocateString would cross to the host once for each byte.
  const request = Memory.allocate(bytes.length);
  request.store(bytes);
  const offset = airlockCall(request.offset);
  const reply = new Memory(offset, length(offset));
  const text = reply.toString();
  reply.free();
  return new Reply(Json.parse(text));
}

/** Attached text, or a reference to a file or an artifact. */
export class Resource {
  name: string = "";
  content: string = "";
}

/** What the agent is told. `json` has the fields that are not listed. */
export class Brief {
  goal: string;
  facts: string[];
  input: Json;
  resources: Resource[];

  constructor(public json: Json) {
    this.goal = json.get("goal").text;
    this.facts = json.get("facts").texts;
    this.input = json.get("input");
    this.resources = json.get("resources").items.map<Resource>((item: Json): Resource => {
      return { name: item.get("name").text, content: item.get("content").text };
    });
  }
}

/** The brief, and what the run holds. */
export class Run {
  constructor(public brief: Brief, public config: Json, public tools: Json, public agents: Json) {}
}

/** Reads the brief. */
export function start(): Run {
  const reply = call("brief").unwrap();
  return new Run(new Brief(reply.get("brief")), reply.get("config"), reply.get("tools"), reply.get("agents"));
}

/** Returns one turn of a conversation, for the request "chat". */
export function message(role: string, content: string): Json {
  return Json.object().set("role", role).set("content", content);
}

/** Asks the model one question under instructions. An answer that was cut fails the run. */
export function prompt(instructions: string, text: string): string {
  const messages = [message("user", text)];
  if (instructions != "") messages.unshift(message("system", instructions));
  const reply = call("chat", Json.object().set("messages", messages)).unwrap();
  const reason = reply.get("finish_reason").text;
  if (reason != "stop") {
    fail(`the model's answer is not whole: it ended with "${reason}" after ${reply.get("completion_tokens")} tokens`);
  }
  return reply.get("message").get("content").text;
}

/** Calls a granted tool. The reply has `text`, and perhaps `data`. */
export function tool(name: string, args: Json = Json.object()): Reply {
  return call("tool", Json.object().set("name", name).set("args", args));
}

/** Returns a piece of work for a child, on which `allow` and `limits` can be set. */
export function task(agent: string, goal: string): Json {
  return Json.object().set("agent", agent).set("brief", Json.object().set("goal", goal));
}

/** Runs children in parallel. The reply has their results, in order. */
export function delegate(tasks: Json[]): Reply {
  return call("delegate", Json.object().set("tasks", tasks));
}

/** Waits for an answer to each question. If nobody answers, the run ends as needs_input. */
export function ask(questions: string[]): string[] {
  return call("ask", Json.object().set("questions", questions)).unwrap().texts;
}

/** Adds a step to the work log. */
export function log(step: string): void {
  call("log", Json.object().set("text", step));
}

/** A run's result. The status may also be "empty", for an agent that found nothing. */
export class Outcome {
  output: Json | null = null;

  constructor(public conclusion: string, public status: string = "done") {}

  toJson(): Json {
    const json = Json.object().set("status", this.status).set("conclusion", this.conclusion);
    return this.output ? json.set("output", this.output!) : json;
  }
}

// The compiler comes to `aborted` before all else, even the allocator. So what that
// uses must be lazy, and must start as a constant.
// @ts-ignore
@lazy let evidence: Json | null = null, partial: Json | null = null, aborting: bool = false;

/** Adds a quotation to the result's evidence. */
export function cite(source: string, quote: string): void {
  if (!evidence) evidence = new Json(Kind.List);
  evidence!.items.push(Json.object().set("source", source).set("quote", quote));
}

/** Sets the partial result to return if the run later fails. */
export function checkpoint(result: Outcome): void {
  submit("checkpoint", result.toJson()).unwrap();
  partial = result.toJson();
}

/** Ends the run. */
export function finish(result: Outcome): void {
  submit("finish", result.toJson()).unwrap();
}

/** Ends the run as failed, with its last checkpoint. */
export function fail(cause: string): void {
  const failure = Json.object().set("reason", "agent_failed").set("message", cause);
  submit("finish", (partial ? partial! : Json.object()).set("status", "failed").set("failure", failure));
  unreachable();
}

function submit(op: string, result: Json): Reply {
  return call(op, Json.object().set("result", evidence ? result.set("evidence", evidence!) : result));
}

/** Takes every `throw` and failed assertion, as asconfig.json says. */
export function aborted(cause: string | null, file: string | null, line: u32, column: u32): void {
  if (aborting) unreachable();
  aborting = true;
  fail(`${cause ? cause : "an assertion failed"} at ${file ? file : "?"}:${line}:${column}`);
}
