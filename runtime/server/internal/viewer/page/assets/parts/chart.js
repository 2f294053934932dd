import { h } from "../core/dom.js";
import { counted, duration, number, percent, short, ticks } from "../core/format.js";
import { linkTo } from "./subject.js";

/** Beyond this, only the calls that shed context get a dot. The line has them all. */
const mostDots = 150;

/**
 * Draws the window of each model call over time, against the limit.
 * @param {Subject} subject @param {Frame[]} frames @param {number} [current] the frame to mark
 */
export function windowChart(subject, frames, current) {
	const calls = frames.flatMap((frame) =>
		frame.window ? [{ frame, tokens: frame.window.prompt_tokens + frame.window.completion_tokens }] : [],
	);
	if (calls.length === 0)
		return h("div.chart.none", {}, subject.record.status === "running" ? "No model calls yet" : "No model calls");
	const limit = subject.record.limits.window ?? 0;
	const peak = calls.reduce((most, call) => Math.max(most, call.tokens), 1);
	// A limit far above all calls would flatten them.
	const top = limit >= peak && limit <= 20 * peak ? limit : 10 * Math.ceil(peak / 8);
	const last = frames[frames.length - 1];
	const span = Math.max(last.at + last.seconds, 0.001);
	const points = calls.map((call) => ({ ...call, x: call.frame.at / span, y: 1 - call.tokens / top }));
	const line = `M${points[0].x},1${points.map(({ x, y }) => `H${x}V${y}`).join("")}H1`;

	/** @param {number} tokens */
	function level(tokens) {
		const y = percent(1 - tokens / top);
		return [
			h("line.grid", { x2: "100%", y1: y, y2: y, class: tokens === limit ? "limit" : "" }),
			h("text", { x: -8, y, dy: 4, "text-anchor": "end" }, short(tokens)),
		];
	}

	/** @param {(typeof points)[number]} point */
	function dot({ frame, x, y }) {
		const shed = frame.context && frame.context.compacted + frame.context.dropped > 0;
		const marked = frame.frame === current;
		const onclick = () => location.assign(new URL(linkTo(subject, "frames", frame.frame), location.href));
		const classes = `${shed ? "shed" : ""} ${marked ? "current" : ""}`;
		const look = { cx: percent(x), cy: percent(y), r: marked ? 6 : 3.5, class: classes };
		return (shed || marked || points.length <= mostDots) && h("circle", { ...look, onclick });
	}

	const label = `${counted(calls.length, "model call")}. The largest held ${number(peak)} of ${number(limit)} tokens.`;
	return h(
		"div.chart",
		{ role: "img", "aria-label": label },
		h(
			"svg",
			{},
			[0, Math.round(top / 2), top].map(level),
			h("text", { x: "100%", y: -6, "text-anchor": "end" }, `limit ${short(limit)}${limit > top ? ", off the scale" : ""}`),
			ticks(span, 5).map((at) => h("text", { x: percent(at / span), y: "100%", dy: 17 }, at ? duration(at) : "0")),
			h(
				"svg",
				{ viewBox: "0 0 1 1", preserveAspectRatio: "none" },
				h("path.area", { d: `${line}V1Z` }),
				h("path.line", { d: line }),
			),
			points.map(dot),
		),
	);
}
