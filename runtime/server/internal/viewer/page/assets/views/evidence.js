// Each quotation beside its source, as an agent read that.

import { h } from "../core/dom.js";
import { link } from "../core/route.js";
import { badge, empty, loaded, paged } from "../parts/basic.js";
import { usePart } from "../parts/subject.js";

/** @param {Subject} subject */
export function evidence(subject) {
	return loaded(usePart(subject, ["evidence"]), (/** @type {{evidence: Citation[] | null}} */ { evidence }) => {
		if (!evidence?.length) return empty("No evidence", "This result quotes no source.");
		const [shown, pager] = paged(evidence, 50);
		return [
			h(
				"div.stack",
				{},
				shown.map((citation) => card(subject, citation)),
			),
			pager,
		];
	});
}

/** @param {Subject} subject @param {Citation} citation */
function card(subject, { source, line, quote, verified, passage }) {
	const unchecked = ["running", "interrupted"].includes(subject.record.status);
	const verdict = verified ? badge("verified", "good") : unchecked ? badge("not checked yet") : badge("not verified", "bad");
	return h(
		"article.card.citation",
		{ tabindex: -1, "data-row": true },
		h(
			"div.claim",
			{},
			h("header", {}, verdict, h("bdi.name", {}, source, line ? `:${line}` : "")),
			h("blockquote.prose", {}, quote),
		),
		h(
			"div.source",
			{},
			passage ? [origin(subject.run, passage), lines(passage)] : h("p.muted", {}, "No agent read these words in that source."),
		),
	);
}

/** @param {string} run @param {Passage} passage */
function origin(run, { path, record, frame, match }) {
	const href = link(["runs", run, "agents", path, "frames", frame ?? 0], { record });
	const where = frame === undefined ? "As attached to the brief" : h("a", { href }, `As agent ${path} read it in frame ${frame}`);
	return h("p.muted", {}, where, !match && ". The quotation is not there.");
}

/** @param {Passage} passage */
function lines({ line, before, match, after, cut_before, cut_after }) {
	/** @type {Child[][]} */
	const rows = [[cut_before && "…"]];
	[before, match, after].forEach((text, part) => {
		text.split(/\r?\n/).forEach((piece, i) => {
			if (i > 0) rows.push([]);
			if (piece) rows[rows.length - 1].push(part === 1 ? h("mark", {}, piece) : piece.replace(/\r$/, ""));
		});
	});
	if (cut_after) rows[rows.length - 1].push("…");
	if (rows[rows.length - 1].length === 0) rows.pop();
	return h(
		"div.lines",
		{},
		rows.map((row, i) => [h("span.path", {}, line ? line + i : ""), h("span.prose", {}, row)]),
	);
}
