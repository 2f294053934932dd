// Steps through an agent's requests at the gate.

import { h } from "../core/dom.js";
import { number, short } from "../core/format.js";
import { replace } from "../core/route.js";
import { parseExactly } from "../core/text.js";
import { empty, loaded } from "../parts/basic.js";
import { windowChart } from "../parts/chart.js";
import { linkTo, usePart } from "../parts/subject.js";
import { frameBody, frameHeading } from "./frame.js";

/** The list has so many frames on each side of the current one's block. */
const reach = 100;

/** @param {Subject} subject @param {string} [chosen] */
export function stepper(subject, chosen = "0") {
	return loaded(usePart(subject, ["frames"]), (/** @type {{frames: Frame[]}} */ { frames }) => {
		if (frames.length === 0) return empty("No frames", "This agent has made no request.");
		const frame = /^\d+$/.test(chosen) ? frames[Number(chosen)] : undefined;
		if (!frame) return empty("No such frame", h("a", { href: linkTo(subject) }, `They run from 0 to ${frames.length - 1}.`));
		const at = frame.frame;
		const detail = usePart(subject, ["frames", at], parseExactly);
		const body = loaded(detail, (/** @type {Detail} */ detail) => frameBody(subject, detail));
		const chart =
			frames.some((frame) => frame.window) && h("section.card", {}, h("h2", {}, "Window"), windowChart(subject, frames, at));
		return h(
			"div.stepper",
			{},
			h("div.side", {}, chart, list(subject, frames, at)),
			h("article.card.frame", {}, frameHeading(frame, buttons(subject, frames, at)), h("div", { key: at }, body)),
		);
	});
}

/** @param {Subject} subject @param {Frame[]} frames @param {number} at */
function buttons(subject, frames, at) {
	/** @param {string} text @param {string} label @param {string} keys @param {Frame} [to] */
	function button(text, label, keys, to) {
		const onclick = () => to && replace(linkTo(subject, "frames", to.frame));
		return h("button", { "aria-label": label, title: label, "aria-disabled": !to, "data-keys": keys, onclick }, text);
	}
	const calls = frames.filter((frame) => frame.op === "chat");
	return h(
		"span.buttons",
		{},
		button(
			"‹ Call",
			"Previous model call",
			",",
			calls.findLast((call) => call.frame < at),
		),
		button("←", "Previous frame", "ArrowLeft k", frames[at - 1]),
		button("→", "Next frame", "ArrowRight j", frames[at + 1]),
		button(
			"Call ›",
			"Next model call",
			".",
			calls.find((call) => call.frame > at),
		),
	);
}

/** @param {Subject} subject @param {Frame[]} frames @param {number} at */
function list(subject, frames, at) {
	const block = at - (at % reach);
	const shown = frames.slice(Math.max(block - reach, 0), block + 2 * reach);
	/** @param {KeyboardEvent} event */
	function onkeydown(event) {
		const to = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 20, PageDown: at + 20, Home: 0, End: Infinity }[event.key];
		if (to === undefined) return;
		event.preventDefault();
		replace(linkTo(subject, "frames", Math.min(Math.max(to, 0), frames.length - 1)));
	}
	/** @param {Frame} frame */
	function item({ frame, op, about, state, error, window, reused }) {
		const place = { key: frame, href: linkTo(subject, "frames", frame), tabindex: frame === at ? 0 : -1 };
		const tokens = window && short(window.prompt_tokens + window.completion_tokens);
		return h(
			"a",
			{ ...place, "aria-current": frame === at ? "step" : undefined, class: state },
			h("span.path", {}, frame),
			h("span.op", { class: op === "chat" ? "call" : "" }, op || "malformed"),
			h("span.clip.muted", {}, error ? `${error.code}: ${error.message}` : about),
			h("span.number", {}, state === "in_flight" ? "…" : reused ? "reused" : tokens),
		);
	}
	const range = `${number(shown[0].frame)}–${number(shown[shown.length - 1].frame)} of ${number(frames.length)}. Step on for the rest.`;
	return [
		h("nav.card.frames", { "aria-label": "Frames", "data-reveal": true, onkeydown }, shown.map(item)),
		shown.length < frames.length && h("p.muted", {}, range),
	];
}
