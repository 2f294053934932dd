// The tree of agents, each with its time and its budgets.

import { now } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, percent, ticks, words } from "../core/format.js";
import { here, link, replace, route } from "../core/route.js";
import { local } from "../core/state.js";
import { empty, paged, toneOf } from "../parts/basic.js";
import { peakWindow, spending } from "../parts/budget.js";
import { nameOf } from "../parts/subject.js";

const pageSize = 100;

/** @param {Tree} tree @param {Run} run */
export function timeline(tree, run) {
	const awaiting = new Set(run.approvals?.map((approval) => approval.path));
	const [folded, setFolded] = local("folded", /** @type {Set<string>} */ (new Set()));
	const [focused, setFocused] = local("focused agent", "0");
	const [shown, pager] = paged(visible(tree.agents, folded), pageSize);
	const stop = shown.find((agent) => agent.path === focused) ?? shown[0];
	const scale = scaleOf(tree);
	const marks = ticks(scale.span, 6);
	const grid = marks.map((at) => h("line.grid", { x1: percent(at / scale.span), x2: percent(at / scale.span), y2: "100%" }));

	/** @param {Agent} agent */
	function row(agent) {
		const { path } = agent;
		const [depth, expanded] = [path.split(".").length, agent.own.children ? !folded.has(path) : undefined];
		/** @param {Event} event */
		const toggle = (event) => {
			event.preventDefault();
			setFolded(new Set(expanded ? [...folded, path] : [...folded].filter((other) => other !== path)));
		};
		/** @param {KeyboardEvent} event */
		const onkeydown = (event) => {
			if (event.altKey || event.metaKey) return;
			if (expanded !== undefined && event.key === (expanded ? "ArrowLeft" : "ArrowRight")) toggle(event);
			else if (event.key === "ArrowLeft") document.getElementById(`agent-${agent.parent}`)?.focus();
		};
		const place = { key: path, id: `agent-${path}`, role: "treeitem", "aria-level": depth, "aria-expanded": expanded };
		const keys = { tabindex: agent === stop ? 0 : -1, "data-row": true, onkeydown, onfocus: () => setFocused(path) };
		return h(
			"a.lane",
			{ href: link(["runs", tree.run_id, "agents", path]), ...place, ...keys },
			h(
				"span.who",
				{},
				h("svg.indent", { width: 14 * Math.min(depth - 1, 8), "aria-hidden": true }),
				h("span.twist", expanded === undefined ? {} : { onclick: toggle }),
				h("span.clip", { title: agent.goal }, nameOf(agent), " ", h("bdi.muted", {}, agent.subject ?? agent.goal)),
			),
			awaiting.has(path)
				? h("span.state.clip.warn", {}, "awaiting approval")
				: h("span.state.clip", { class: toneOf(agent.status), title: agent.failure?.message }, stateOf(agent)),
			h(
				"svg.track",
				{ "aria-hidden": true },
				grid,
				agent.records.map((record) => bar(record, scale)),
			),
			h("span.number.muted", {}, duration(agent.records.reduce((sum, record) => sum + secondsOf(record), 0))),
			spending(agent),
			peakWindow(agent),
		);
	}

	const labels = marks.map((at) => h("text", { x: percent(at / scale.span), y: 14 }, at ? duration(at) : "0"));
	const head = [h("span.state", {}, "Status"), h("svg.track", {}, labels), h("span.number", {}, "Time")];
	return [
		h(
			"div.card.timeline",
			{},
			h("div.lane.head", {}, filter(), head, h("span.meter", {}, "Budget"), h("span.meter", {}, "Peak window")),
			h("div", { role: "tree", "aria-label": "Agents" }, shown.map(row)),
			shown.length === 0 && empty("No agent matches", "The filter looks at paths, names, files, goals and statuses."),
		),
		pager,
	];
}

function filter() {
	/** @param {{target: HTMLInputElement}} event */
	const oninput = (event) => replace(here({ find: event.target.value, page: undefined }));
	const field = { type: "search", placeholder: "Filter agents", "aria-label": "Filter agents", "data-keys": "/" };
	return h("input", { ...field, value: route().query.find, oninput });
}

/** @param {Agent[]} agents each before its descendants @param {Set<string>} folded */
function visible(agents, folded) {
	const terms = (route().query.find ?? "").toLowerCase().split(/\s+/).filter(Boolean);
	if (terms.length > 0) {
		return agents.filter((agent) => {
			const text = [agent.path, agent.agent, agent.subject, agent.goal, agent.status, stateOf(agent)].join(" ").toLowerCase();
			return terms.every((term) => text.includes(term));
		});
	}
	const closed = new Set(folded);
	return agents.filter(({ path, parent = "" }) => !(closed.has(parent) && closed.add(path)));
}

const doing = new Map([
	["chat", "calling a model"],
	["tool", "using a tool"],
	["ask", "asking"],
	["wait", "awaiting children"],
	["delegate", "awaiting children"],
]);

/** @param {Agent} agent */
function stateOf({ status, failure, records }) {
	return (status === "running" && doing.get(records.at(-1)?.in_flight?.op ?? "")) || words(failure?.reason ?? status);
}

/** @param {AgentRecord} record */
function secondsOf({ status, started, seconds }) {
	return status === "running" ? Math.max((now() - Date.parse(started)) / 1000, seconds) : seconds;
}

/** Lays the attempts end to end, since days may lie between them. @param {Tree} tree */
function scaleOf(tree) {
	/** @type {Map<number, {from: number, to: number, offset: number}>} */
	const attempts = new Map();
	for (const record of tree.agents.flatMap((agent) => agent.records)) {
		const from = Date.parse(record.started) / 1000;
		const known = attempts.get(record.attempt) ?? { from, to: from, offset: 0 };
		attempts.set(record.attempt, {
			from: Math.min(known.from, from),
			to: Math.max(known.to, from + secondsOf(record)),
			offset: 0,
		});
	}
	let span = 0;
	for (const [, attempt] of [...attempts].sort(([a], [b]) => a - b)) {
		attempt.offset = span - attempt.from;
		span += attempt.to - attempt.from;
	}
	/** @param {AgentRecord} record */
	const startOf = (record) => Date.parse(record.started) / 1000 + (attempts.get(record.attempt)?.offset ?? 0);
	return { span: Math.max(span, 0.001), startOf };
}

/** @param {AgentRecord} record @param {ReturnType<typeof scaleOf>} scale */
function bar(record, { span, startOf }) {
	const width = Math.max(secondsOf(record) / span, 0.008);
	const x = Math.min(startOf(record) / span, 1 - width);
	return h("rect.bar", { class: toneOf(record.status), x: percent(x), width: percent(width), y: "30%", height: "40%", rx: 3 });
}
