// How information moved: briefs and results along the tree, and memory across it.

import { use } from "../core/data.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { address, link } from "../core/route.js";
import { local } from "../core/state.js";
import { loaded, paged, toneOf } from "../parts/basic.js";
import { nameOf } from "../parts/subject.js";
import { boxHeight, layOut } from "./flow-layout.js";
import { writerLink } from "./memory.js";
import { versionOf } from "./run.js";

/** @param {Tree} tree @param {Run} run */
export function flow(tree, run) {
	return loaded(use(address(["runs", run.id, "flow"]), versionOf(run)), (/** @type {Graph} */ graph) => {
		const layout = layOut(tree, graph);
		const kinds = { brief: "Brief", result: "Result", write: "Written to memory", read: "Read", recall: "Recalled into a brief" };
		const omitted = `The graph leaves out ${counted(layout.omittedAgents, "agent")} and ${counted(layout.omittedEntries, "entry", "entries")}.`;
		return h(
			"div.stack",
			{},
			h(
				"p.legend",
				{},
				Object.entries(kinds).map(([kind, name]) => h("span.key.arrow", { class: kind }, name)),
			),
			h(
				"div.card.scroll",
				{ tabindex: 0, role: "group", "aria-label": "The flow of information" },
				drawing(layout, Object.keys(kinds)),
			),
			layout.omittedAgents + layout.omittedEntries > 0 && h("p.muted", {}, omitted),
			graph.edges.length > 0 ? table(graph) : h("p.muted", {}, "Nothing reached an agent of this run through memory."),
		);
	});
}

/** @param {ReturnType<typeof layOut>} layout @param {string[]} kinds */
function drawing({ boxes, arrows, width, height }, kinds) {
	const [lit, setLit] = local("lit in the flow", "");
	const heads = kinds.map((kind) => {
		const shape = { viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" };
		return h("marker", { id: `head-${kind}`, class: kind, orient: "auto", ...shape }, h("path", { d: "M0,0L8,4L0,8Z" }));
	});
	const lines = arrows.map(({ kind, d, ends }) =>
		h("path.arrow", { d, class: `${kind} ${lit && !ends.includes(lit) ? "dim" : ""}`, "marker-end": `url(#head-${kind})` }),
	);
	const nodes = boxes.map((box) => {
		const [on, off] = [() => setLit(box.id), () => setLit("")];
		const place = { key: box.id, x: box.x - 3, y: box.y - 3, width: box.width + 6, height: boxHeight + 6 };
		return h("foreignObject", { ...place, onmouseenter: on, onmouseleave: off, onfocusin: on, onfocusout: off }, label(box));
	});
	return h("svg.flow", { width, height }, h("defs", {}, heads), lines, nodes);
}

/** @param {import("./flow-layout.js").Box} box */
function label({ writer, status, title, detail }) {
	const lines = [h("span.clip", {}, writer?.run ? nameOf(writer) : h("bdi.name", {}, title)), h("span.clip.muted", {}, detail)];
	if (!writer?.run || !writer.path)
		return h("div.node", { class: writer ? "outside" : "note", title, tabindex: -1, "data-row": true }, lines);
	const href = link(["runs", writer.run, "agents", writer.path]);
	return h("a.node", { href, class: status ? toneOf(status) : "outside", title: detail, "data-row": true }, lines);
}

/** @param {Graph} graph */
function table({ nodes, edges }) {
	const writers = new Map(nodes.map((node) => [node.id, node]));
	const [shown, pager] = paged(edges, 100);
	const rows = shown.map(({ from, to, key, version, layer, scope, via }) => {
		const entry = [h("bdi.name", {}, key), h("span.muted", {}, ` v${version} · ${layer}/${scope}`)];
		const cells = [writerLink(writers.get(from) ?? {}), entry, writerLink(writers.get(to) ?? {}), via];
		return h(
			"tr",
			{},
			cells.map((cell) => h("td", {}, cell)),
		);
	});
	const head = ["Written by", "Entry", "Reached", "Through"].map((name) => h("th", {}, name));
	return [h("table.card", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)), pager];
}
