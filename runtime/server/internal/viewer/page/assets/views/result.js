import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { parseExactly, pretty } from "../core/text.js";
import { badge, loaded, notice, section } from "../parts/basic.js";
import { fold, long } from "../parts/prose.js";
import { routeOf, usePart } from "../parts/subject.js";
import { artifactList } from "./artifacts.js";

/** @param {Subject} subject @param {Child} [more] goes below the conclusion */
export function result(subject, more) {
	const name = routeOf(subject, "result");
	return loaded(usePart(subject, ["result"], parseExactly), (/** @type {Result} */ result) => {
		const { failure, conclusion, confidence, model } = result;
		const marks = [model && badge(model), confidence ? badge(`confidence ${Math.round(100 * confidence)}%`) : null];
		/** @param {string} title @param {unknown} value */
		const data = (title, value) =>
			value !== undefined && fold(`${title} ${name}`, title, () => long(`${title} ${name}`, pretty(value)));
		return h(
			"div.stack",
			{},
			["running", "interrupted"].includes(subject.record.status) &&
				notice("note", "The agent has not ended. This is its last checkpoint."),
			failure &&
				notice(
					"bad",
					h("strong", {}, words(failure.reason)),
					" ",
					failure.message,
					failure.setting && ` (setting: ${failure.setting})`,
				),
			result.truncated && notice("warn", "This result rests on input or output that was cut."),
			result.process_leaked && notice("warn", "This result repeats a long stretch of a tool's output."),
			section(
				["Conclusion", marks],
				conclusion ? long(name, conclusion, "p.prose") : h("p.muted", {}, "The agent has given none."),
				data("Output", result.output),
				data("Hand-off sheet", result.handoff),
			),
			list("Questions", result.questions),
			list("Assumptions", result.assumptions),
			list("Uncertainties", result.uncertainties),
			list("Changed since the brief named them", result.changed_resources),
			list(
				"Calls that may or may not have taken effect",
				result.interrupted?.map(({ path, tool, args }) => `${path} ${tool} ${args}`),
			),
			list(
				"Denied",
				result.denials?.map(({ tool, message, grant }) => `${tool}: ${message}${grant ? ` (needs ${grant})` : ""}`),
			),
			result.artifacts && section("Artifacts", artifactList(subject, result.artifacts)),
			more,
		);
	});
}

/** @param {string} title @param {string[]} [items] */
function list(title, items = []) {
	return (
		items.length > 0 &&
		section(
			title,
			h(
				"ul.bullets",
				{},
				items.map((item) => h("li.prose", {}, item)),
			),
		)
	);
}
