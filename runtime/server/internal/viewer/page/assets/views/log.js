import { h } from "../core/dom.js";
import { badge, empty, loaded, paged, toneOf } from "../parts/basic.js";
import { long } from "../parts/prose.js";
import { linkTo, routeOf, usePart } from "../parts/subject.js";

/** @param {Subject} subject */
export function workLog(subject) {
	return loaded(usePart(subject, ["log"]), (/** @type {{log: LogEntry[] | null}} */ { log }) => {
		if (!log?.length) return empty("No work log", "This agent has logged no step.");
		const [shown, pager] = paged(log, 100);
		const items = shown.map(({ frame, step, status, detail }) =>
			h(
				"li",
				{ key: frame },
				h("a.path", { href: linkTo(subject, "frames", frame), "data-row": true }, `frame ${frame}`),
				h(
					"div",
					{},
					h("p.prose", {}, step, " ", status && badge(status, toneOf(status))),
					detail && long(routeOf(subject, "log", frame), detail),
				),
			),
		);
		return [h("ol.card.log", {}, items), pager];
	});
}
