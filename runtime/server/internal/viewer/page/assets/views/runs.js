import { pulse, refreshEvery, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { money, number } from "../core/format.js";
import { address, here, link, replace, route } from "../core/route.js";
import { submitting } from "../parts/action.js";
import { empty, loaded, statusBadge, step, when } from "../parts/basic.js";

const pageSize = 50;

export function runsPage() {
	const { task, below } = route().query;
	refreshEvery(2000);
	/** @type {import("../core/data.js").Loaded<{runs: Run[] | null}>} */
	const list = use(address(["runs"], { task, below, limit: pageSize + 1 }), pulse);
	return [h("div.heading", {}, h("h1", {}, "Runs"), taskFilter()), loaded(list, ({ runs }) => table(runs ?? []))];
}

export function taskFilter() {
	const onsubmit = submitting((fields) => replace(link(route().path, { task: String(fields.get("task")).trim() })));
	const { task = "" } = route().query;
	const field = { name: "task", type: "search", placeholder: "Task", "aria-label": "Task", "data-keys": "/" };
	return h("form.filter", { role: "search", onsubmit }, h("input", { ...field, value: task }), h("button", {}, "Show"));
}

/** @param {Run[]} runs */
function table(runs) {
	const { task, below } = route().query;
	if (runs.length === 0 && (task || below)) return empty("No runs match", h("a", { href: link(["runs"]) }, "Show all runs"));
	if (runs.length === 0) return empty("No runs yet", "Start one with ", h("code", {}, "airlock run"), ", and it appears here.");
	const shown = runs.slice(0, pageSize);
	const priced = shown.some((run) => run.usage.cost_usd > 0);
	const older = runs.length > pageSize && here({ below: shown[pageSize - 1].id });
	const head = [h("th", {}, "Agent and goal"), h("th", {}, "Status"), h("th.number.wide", {}, "Tokens")];
	return [
		h(
			"table.card.runs",
			{},
			h("thead", {}, h("tr", {}, head, priced && h("th.number.wide", {}, "Cost"), h("th.number.wide", {}, "Started"))),
			h(
				"tbody",
				{},
				shown.map((run) => row(run, priced)),
			),
		),
		(older || below) &&
			h("nav.pager", { "aria-label": "Pages" }, step("Newest", !!below && here({ below: "" }), "p"), step("Older", older, "n")),
	];
}

/** @param {Run} run @param {boolean} priced */
function row(run, priced) {
	const title = h(
		"span.clip",
		{},
		h("bdi.name", {}, run.agent),
		h("span.path", {}, run.id),
		run.task && h("span.badge", {}, run.task),
	);
	return h(
		"tr",
		{ key: run.id },
		h("td", {}, h("a", { href: link(["runs", run.id]), "data-row": true }, title, h("span.clip.muted", {}, run.goal))),
		h("td", {}, run.waiting ? statusBadge("waiting", "waiting for you") : statusBadge(run.status, run.reason)),
		h("td.number.wide", {}, number(run.usage.total_tokens)),
		priced && h("td.number.wide", {}, money(run.usage.cost_usd)),
		h("td.number.wide.muted", {}, when(run.time)),
	);
}
