import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { link, route } from "../core/route.js";
import { empty, statusBadge, step, tabs } from "../parts/basic.js";
import { budgets } from "../parts/budget.js";
import { agentLink, linkTo, subjectOf } from "../parts/subject.js";
import { artifacts } from "./artifacts.js";
import { evidence } from "./evidence.js";
import { workLog } from "./log.js";
import { result } from "./result.js";
import { stepper } from "./stepper.js";

/** @type {{name: string, path: string, draw: (subject: Subject, item?: string) => Child}[]} */
const views = [
	{ name: "Frames", path: "frames", draw: stepper },
	{ name: "Result", path: "result", draw: (subject) => result(subject) },
	{ name: "Evidence", path: "evidence", draw: evidence },
	{ name: "Work log", path: "log", draw: workLog },
	{ name: "Artifacts", path: "artifacts", draw: artifacts },
];

/** @param {Run} run @param {Tree} tree @param {Agent} agent */
export function agentHeading(run, tree, agent) {
	const at = tree.agents.indexOf(agent);
	/** @param {Agent} [other] */
	const beside = (other) => !!other && link(["runs", run.id, "agents", other.path, ...route().path.slice(4, 5)]);
	const ancestors = tree.agents.filter((other) => agent.path.startsWith(`${other.path}.`));
	return h(
		"header",
		{},
		h(
			"nav.crumbs",
			{ "aria-label": "Breadcrumb" },
			h("a", { href: link(["runs"]) }, "Runs"),
			h("a.path", { href: link(["runs", run.id]), "data-keys": "u" }, run.id),
			ancestors.map((ancestor) => agentLink(run.id, ancestor)),
			h("span.path", {}, agent.path),
		),
		h(
			"div.heading",
			{},
			h("h1", {}, agent.agent),
			h("span", { role: "status" }, statusBadge(agent.status, agent.failure?.reason)),
			h("span.about", {}, agent.subject),
			h(
				"span.buttons",
				{},
				step("Previous agent", beside(tree.agents[at - 1]), "["),
				step("Next agent", beside(tree.agents[at + 1]), "]"),
			),
		),
		h("p.goal", { title: agent.goal }, agent.goal),
		budgets(agent),
	);
}

/** @param {string} run @param {Agent} agent */
export function agentPage(run, agent) {
	const { path, query } = route();
	const [name = "frames", item] = path.slice(4);
	const subject = subjectOf(run, agent, Number(query.record));
	const view = views.find(({ path }) => path === name);
	const items = views.map((each) => ({ name: each.name, href: linkTo(subject, each.path), current: each === view }));
	const attempts = agent.records.map((record, index) => {
		const place = { href: linkTo({ ...subject, index }, name), "aria-current": index === subject.index ? "true" : undefined };
		return h("a.button", place, `Attempt ${record.attempt}: ${words(record.status)}`);
	});
	return [
		tabs("Views of the agent", items),
		attempts.length > 1 && h("nav.buttons.attempts", { "aria-label": "Attempts" }, attempts),
		h("div", { key: `${name} ${subject.index}` }, view?.draw(subject, item) ?? empty("Not found", "An agent has no such view.")),
	];
}
