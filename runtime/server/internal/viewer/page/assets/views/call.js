// The messages of a model call, against those of the call before it.

import { h } from "../core/dom.js";
import { bytes, counted, words } from "../core/format.js";
import { field, pretty } from "../core/text.js";
import { badge, notice } from "../parts/basic.js";
import { fold, long } from "../parts/prose.js";
import { linkTo, routeOf } from "../parts/subject.js";

/** @param {unknown} value @returns {unknown[]} */
const listOf = (value) => (Array.isArray(value) ? value : []);

/** @param {unknown} object @param {string} name */
const textIn = (object, name) => String(field(object, name) ?? "");

/** @param {Subject} subject @param {Detail} detail */
export function modelCall(subject, detail) {
	const name = routeOf(subject, detail.frame);
	const tools = listOf(field(detail.request.json, "tools"));
	const reply = field(detail.reply?.json, "ok");
	const finish = textIn(reply, "finish_reason");
	const messages = listOf(field(detail.request.json, "messages")).map((each, i) => {
		const { change = "unsent", was } = detail.messages?.[i] ?? {};
		const marks = [
			badge(change, change === "new" ? "good" : was ? "warn" : "plain"),
			was && h("span.muted", {}, `was ${bytes(was.bytes)}`),
		];
		return message(`${name} ${i}`, each, change, marks);
	});
	const ending = [
		h("span.muted", {}, textIn(reply, "model")),
		badge(words(finish), ["stop", "tool_calls"].includes(finish) ? "plain" : "warn"),
	];
	return [
		detail.context ? comparison(subject, detail.context) : notice("note", "This request is stored, but has reached no model."),
		h("ol.messages", {}, messages, detail.dropped?.map(dropped)),
		tools.length > 0 && fold("tools", `${counted(tools.length, "tool")} on offer`, () => long(`tools ${name}`, pretty(tools))),
		!!reply && [
			h("h3", {}, "The model's reply"),
			h("ol.messages", {}, message(`${name} reply`, field(reply, "message"), "reply", ending)),
		],
	];
}

/** @param {Subject} subject @param {Comparison} context */
function comparison(subject, context) {
	const { since } = context;
	const counts = /** @type {const} */ (["new", "compacted", "edited", "dropped"]).filter((kind) => context[kind] > 0);
	const changes = [...counts.map((kind) => `${context[kind]} ${kind}`), ...(context.tools_changed ? ["other tools"] : [])];
	const against = since !== undefined && [
		" · since ",
		h("a", { href: linkTo(subject, "frames", since) }, `frame ${since}`),
		`: ${changes.join(", ") || "no change"}`,
	];
	return h("h3", {}, `The model saw ${counted(context.messages, "message")}`, h("span.muted", {}, against));
}

/** Those that a call only carried over start folded. @param {string} name @param {unknown} from @param {string} change @param {Child} marks */
function message(name, from, change, marks) {
	const content = textIn(from, "content");
	const calls = listOf(field(from, "tool_calls")).map((call) => `${textIn(call, "name")} ${textIn(call, "arguments")}`);
	const summary = [
		h("span.role", {}, textIn(from, "role")),
		h("span.path", {}, textIn(from, "tool_call_id")),
		h("span.clip.muted.start", {}, (content || calls[0] || "").slice(0, 200)),
		marks,
	];
	const body = () => [content && long(name, content), calls.map((call, i) => long(`${name} ${i}`, call, "pre.tool-call"))];
	return h("li", { class: change }, fold(name, summary, body, change !== "kept"));
}

/** @param {EarlierMessage} was */
function dropped({ role, start, bytes: size }) {
	return h(
		"li.dropped",
		{},
		h("span.role", {}, role),
		h("del.clip.muted", {}, start),
		badge("dropped", "bad"),
		h("span.muted", {}, bytes(size)),
	);
}
