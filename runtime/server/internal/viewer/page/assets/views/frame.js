// One frame, whole.

import { h } from "../core/dom.js";
import { bytes, counted, duration, money, number, words } from "../core/format.js";
import { field, pretty } from "../core/text.js";
import { badge, facts, notice } from "../parts/basic.js";
import { fold, long } from "../parts/prose.js";
import { linkTo, routeOf } from "../parts/subject.js";
import { modelCall } from "./call.js";

/** @param {Frame} frame @param {Child} buttons */
export function frameHeading(frame, buttons) {
	const { charge, window, state } = frame;
	const mark =
		state !== "answered" && badge(state === "ended" ? "ended the agent" : words(state), state === "refused" ? "bad" : "plain");
	return [
		h(
			"div.heading",
			{},
			h("h2", { "aria-live": "polite" }, `Frame ${frame.frame}: ${frame.op || "malformed"}`),
			mark,
			frame.reused && badge("reused", "note"),
			buttons,
		),
		facts([
			["At", duration(frame.at)],
			["Took", state !== "in_flight" && duration(frame.seconds)],
			["Prompt", !!window && counted(window.prompt_tokens, "token")],
			["Completion", !!window && counted(window.completion_tokens, "token")],
			[state === "in_flight" ? "At stake" : "Charged", !!charge?.total_tokens && counted(charge.total_tokens, "token")],
			["Cost", !!charge?.cost_usd && money(charge.cost_usd)],
			["Fuel so far", number(frame.fuel)],
		]),
	];
}

/** @param {Subject} subject @param {Detail} detail */
export function frameBody(subject, detail) {
	const name = routeOf(subject, detail.frame);
	const isCall = detail.op === "chat";
	const text = detail.op === "tool" && field(field(detail.reply?.json, "ok"), "text");
	/** @param {string} title @param {FrameBody} body @param {number} size @param {boolean} open */
	const raw = (title, body, size, open) =>
		fold(`${title} ${detail.op}`, `${title}, as recorded (${bytes(size)})`, () => long(`${title} ${name}`, textOf(body)), open);
	return [
		detail.error && notice("bad", h("strong", {}, detail.error.code), " ", detail.error.message),
		detail.denials?.map((denial) => denial.message !== detail.error?.message && notice("warn", "Denied: ", denial.message)),
		detail.stored && [
			h("h3", {}, "Did a model see what this frame stored?"),
			h(
				"ul.stored",
				{},
				detail.stored.map((each) => stored(subject, each)),
			),
		],
		isCall && modelCall(subject, detail),
		raw("Request", detail.request, detail.request_bytes, !isCall),
		typeof text === "string" && [h("h3", {}, "The tool's output"), long(`output ${name}`, text)],
		detail.reply && raw("Reply", detail.reply, detail.reply_bytes, !isCall && typeof text !== "string"),
		detail.sources &&
			fold("sources", counted(detail.sources.length, "passage") + " that can be quoted", () =>
				long(`sources ${name}`, sourcesOf(detail)),
			),
	];
}

/** @param {Detail} detail */
const sourcesOf = ({ sources = [] }) =>
	sources.map(({ name, line, text }) => `${name}${line ? `:${line}` : ""}\n${text}`).join("\n\n");

/** What is not JSON is shown byte for byte. @param {FrameBody} body */
function textOf({ json, base64 }) {
	if (base64 === undefined) return pretty(json);
	return atob(base64).replace(/[^\n -~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** @param {Subject} subject @param {Stored} text */
function stored(subject, { kind, name, bytes: size, shown, share, first_frame }) {
	const reach = {
		whole: badge("shown whole", "good"),
		part: badge(`${Math.min(Math.max(Math.round(100 * share), 1), 99)}% shown`, "warn"),
		never: badge("never shown"),
	}[shown];
	return h(
		"li",
		{},
		h("span.clip", {}, words(kind), " ", h("bdi.name", {}, name)),
		h("span.muted", {}, bytes(size)),
		reach ?? badge("too much to trace"),
		first_frame ? h("a", { href: linkTo(subject, "frames", first_frame) }, `from frame ${first_frame}`) : null,
	);
}
