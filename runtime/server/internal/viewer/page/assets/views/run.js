import { pulse, refreshEvery, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { follow } from "../core/events.js";
import { counted } from "../core/format.js";
import { address, link, route } from "../core/route.js";
import { parseExactly } from "../core/text.js";
import { empty, loaded, statusBadge, tabs, when } from "../parts/basic.js";
import { budgets } from "../parts/budget.js";
import { subjectOf } from "../parts/subject.js";
import { activity } from "./activity.js";
import { agentHeading, agentPage } from "./agent.js";
import { controls } from "./controls.js";
import { evidence } from "./evidence.js";
import { flow } from "./flow.js";
import { runMemory } from "./memory.js";
import { pending } from "./pending.js";
import { result } from "./result.js";
import { timeline } from "./timeline.js";
import { windows } from "./windows.js";

/** @type {{name: string, path: string[], draw: (tree: Tree, run: Run) => Child}[]} */
const views = [
	{ name: "Timeline", path: [], draw: timeline },
	{ name: "Result", path: ["result"], draw: rootResult },
	{ name: "Windows", path: ["windows"], draw: windows },
	{ name: "Flow", path: ["flow"], draw: flow },
	{ name: "Memory", path: ["memory"], draw: (_, run) => runMemory(run) },
	{ name: "Activity", path: ["activity"], draw: (_, run) => activity(run) },
];

/** Changes whenever a run may have. @param {Run} run */
export const versionOf = (run) => (run.status === "running" ? `at ${pulse}` : `${run.status} ${run.attempts}`);

/** @param {string} id @param {Tenant} tenant */
export function runPage(id, tenant) {
	return loaded(use(address(["runs", id]), pulse, parseExactly), (/** @type {Run} */ run) => {
		// Events only say when to look. A run of the command line's has none.
		if (run.status === "running") refreshEvery(follow(id, versionOf(run)).last ? 2000 : 1000);
		else if (!["done", "empty"].includes(run.status)) refreshEvery(4000);
		/** @type {import("../core/data.js").Loaded<Tree>} */
		const tree = use(address(["runs", id, "tree"]), versionOf(run));
		const [, , name, path] = route().path;
		const agent = name === "agents" ? tree.data?.agents.find((agent) => agent.path === path) : undefined;
		return [
			tree.data && agent ? agentHeading(run, tree.data, agent) : heading(run, tenant, tree.data?.agents[0] && tree.data),
			pending(run, tenant),
			h("div", { key: agent?.path ?? "run" }, agent ? agentPage(id, agent) : body(run, tree)),
		];
	});
}

/** @param {Run} run @param {Tenant} tenant @param {Tree} [tree] */
function heading(run, tenant, tree) {
	const status = run.waiting ? statusBadge("waiting", "waiting for you") : statusBadge(run.status, run.reason);
	const { buttons, form } = controls(run, tenant, tree);
	const about = [
		when(run.time),
		tree && h("span", {}, counted(tree.agents.length, "agent")),
		run.attempts > 1 && h("span", {}, counted(run.attempts, "attempt")),
		run.task && h("a", { href: link(["runs"], { task: run.task }) }, `task ${run.task}`),
	];
	return h(
		"header",
		{},
		h(
			"nav.crumbs",
			{ "aria-label": "Breadcrumb" },
			h("a", { href: link(["runs"]), "data-keys": "u" }, "Runs"),
			h("span.path", {}, run.id),
		),
		h("div.heading", {}, h("h1", {}, run.agent), h("span", { role: "status" }, status), h("span.about", {}, about), buttons),
		h("p.goal", { title: run.goal }, run.goal),
		form,
		tree && budgets(tree.agents[0]),
	);
}

/** @param {Run} run @param {import("../core/data.js").Loaded<Tree>} tree */
function body(run, tree) {
	const [, , name] = route().path;
	const view = views.find(({ path }) => path[0] === name);
	const items = views.map((each) => ({ name: each.name, href: link(["runs", run.id, ...each.path]), current: each === view }));
	/** @param {Tree} tree */
	function draw(tree) {
		if (tree.agents.length === 0)
			return empty("No agent has started", run.result?.failure?.message ?? "The run waits for its turn.");
		return view?.draw(tree, run) ?? empty("Not found", "This run has no such agent or view.");
	}
	return [tabs("Views of the run", items), h("div", { key: name ?? "" }, loaded(tree, draw))];
}

/** @param {Tree} tree */
function rootResult(tree) {
	const root = subjectOf(tree.run_id, tree.agents[0]);
	return result(root, [h("h2.apart", {}, "Evidence"), evidence(root)]);
}
