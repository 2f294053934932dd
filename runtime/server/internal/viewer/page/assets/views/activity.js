import { h } from "../core/dom.js";
import { follow, keptEvents } from "../core/events.js";
import { counted, words } from "../core/format.js";
import { badge, empty, loaded, toneOf } from "../parts/basic.js";
import { agentLink } from "../parts/subject.js";
import { versionOf } from "./run.js";

/** @param {Run} run */
export function activity(run) {
	const { events, last, read } = follow(run.id, versionOf(run));
	if (events.length === 0 && !read && run.status !== "running") return loaded({}, () => null);
	if (events.length === 0)
		return empty("No events", "A server records events for the runs that it starts. The command line does not.");
	const rows = events.toReversed().map(({ number, event }) => {
		const tone = event.error ? "bad" : toneOf(event.result?.status ?? "");
		const kind = h("span", {}, badge(words(event.kind), tone));
		return h("li", { key: number }, h("span.path", {}, number), agentLink(run.id, event), kind, h("span.clip", {}, about(event)));
	});
	return [
		h("ol.card.activity", {}, rows),
		last > keptEvents && h("p.muted", {}, `These are the newest of ${counted(last, "event")}.`),
	];
}

/** @param {RunEvent} event */
function about({ text, detail, brief, charge, error, result }) {
	const outcome = result?.failure?.message ?? (result?.questions?.join(" ") || result?.conclusion);
	const parts = [text, brief?.goal, charge && counted(charge.total_tokens, "token"), error?.message ?? detail, outcome];
	return parts.filter(Boolean).join(" · ").slice(0, 400);
}
