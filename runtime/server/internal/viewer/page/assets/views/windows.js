import { h } from "../core/dom.js";
import { empty, loaded, paged } from "../parts/basic.js";
import { peakWindow } from "../parts/budget.js";
import { windowChart } from "../parts/chart.js";
import { linkTo, nameOf, subjectOf, usePart } from "../parts/subject.js";

/** Each chart needs its agent's frames, so a page has few. */
const pageSize = 12;

/** @param {Tree} tree */
export function windows(tree) {
	const callers = tree.agents.filter((agent) => agent.own.peak_window > 0);
	if (callers.length === 0) return empty("No model calls", "No agent of this run has had an answer from a model.");
	const [shown, pager] = paged(callers, pageSize);
	const legend = [
		h("span.key.call", {}, "A model call: prompt and completion"),
		h("span.key.shed", {}, "Compacted or dropped messages"),
	];
	return [
		h("p.legend", {}, legend),
		h(
			"div.charts",
			{},
			shown.map((agent) => card(subjectOf(tree.run_id, agent))),
		),
		pager,
	];
}

/** @param {Subject} subject */
function card(subject) {
	const { agent } = subject;
	const title = h("a.clip", { href: linkTo(subject), "data-row": true }, nameOf(agent), " ", h("bdi.muted", {}, agent.subject));
	return h(
		"section.card",
		{ key: agent.path },
		h("header", {}, title, peakWindow(agent)),
		loaded(usePart(subject, ["frames"]), (/** @type {{frames: Frame[]}} */ { frames }) => windowChart(subject, frames)),
	);
}
