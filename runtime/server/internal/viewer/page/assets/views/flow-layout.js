// Agents stand in an outline, with the tree's arrows on its left and memory's
// entries on its right, so that no arrow crosses a box.

export const boxHeight = 44;
const [rowHeight, indent, gap, entryWidth] = [56, 64, 220, 260];
const [mostAgents, mostEntries] = [120, 60];

/** @typedef {{id: string, x: number, y: number, width: number, title?: string, detail: string, writer?: Writer, status?: string}} Box */
/** @typedef {{kind: string, d: string, ends: string[]}} Arrow */

/** @param {Writer} writer */
const idOf = ({ run, path }) => `${run} ${path}`;

/** @param {Tree} tree @param {Graph} graph */
export function layOut(tree, graph) {
	/** @type {Map<string, Writer>} */
	const writers = new Map(graph.nodes.map((node) => [node.id, node]));
	const entries = [
		...Map.groupBy(graph.edges, (edge) => JSON.stringify([edge.from, edge.layer, edge.scope, edge.key, edge.version])),
	];
	const drawn = entries.slice(0, mostEntries);
	const involved = drawn.flatMap(([, edges]) => edges.flatMap(({ from, to }) => [from, to])).map((id) => writers.get(id) ?? {});
	const agents = chosen(tree, new Set(involved.filter((writer) => writer.run === tree.run_id).map((writer) => writer.path)));
	const right = 400 + indent * Math.max(...agents.map(depthOf));

	/** @type {Map<string, Box>} */
	const boxes = new Map();
	/** @type {Arrow[]} */
	const arrows = [];
	/** @param {Writer} writer @param {number} x @param {Partial<Box> & {detail: string}} look */
	const addRow = (writer, x, look) => {
		const box = { id: idOf(writer), x: x + 3, y: 3 + boxes.size * rowHeight, width: right - x - 3, writer, ...look };
		boxes.set(box.id, box);
		return box;
	};
	for (const agent of agents) {
		const { path, status } = agent;
		const box = addRow({ run: tree.run_id, path, agent: agent.agent }, indent * depthOf(agent), {
			status,
			detail: agent.subject ?? agent.goal,
		});
		const parent = boxes.get(idOf({ run: tree.run_id, path: agent.parent }));
		if (parent) arrows.push(...treeArrows(parent, box, !["running", "interrupted"].includes(status)));
	}
	for (const writer of involved) {
		if (writer.run === tree.run_id || boxes.has(idOf(writer))) continue;
		addRow(writer, 0, { title: "The operator", detail: writer.run ? `in the run ${writer.run}` : "outside any run" });
	}

	/** @param {string} node */
	const boxOf = (node) => boxes.get(idOf(writers.get(node) ?? {}));
	/** @param {Graph["edges"]} edges */
	function levelOf(edges) {
		const readers = edges.reduce((sum, { to }) => sum + (boxOf(to)?.y ?? 3), 0) / edges.length;
		return ((boxOf(edges[0].from)?.y ?? 3) + readers) / 2;
	}
	let free = 3;
	for (const [id, edges] of drawn.sort(([, a], [, b]) => levelOf(a) - levelOf(b))) {
		const { from, key, version, layer, scope } = edges[0];
		const y = Math.max(levelOf(edges), free);
		const entry = { id, x: right + gap, y, width: entryWidth, title: key, detail: `v${version} · ${layer}/${scope}` };
		const writer = boxOf(from);
		boxes.set(id, entry);
		free = y + rowHeight;
		if (writer) arrows.push({ kind: "write", d: curve(right, writer.y + 14, entry.x, y + 14), ends: [writer.id, id] });
		for (const { to, via } of edges) {
			const reader = boxOf(to);
			if (reader) arrows.push({ kind: via, d: curve(entry.x, y + 30, right, reader.y + 30), ends: [id, reader.id] });
		}
	}
	const all = [...boxes.values()];
	return {
		boxes: all,
		arrows,
		width: Math.max(...all.map((box) => box.x + box.width)) + 3,
		height: Math.max(...all.map((box) => box.y)) + boxHeight + 3,
		omittedAgents: tree.agents.length - agents.length,
		omittedEntries: entries.length - drawn.length,
	};
}

/** @param {Agent} agent */
const depthOf = (agent) => agent.path.split(".").length - 1;

/**
 * Of a large tree, those that memory joins come first, with their ancestors.
 * @param {Tree} tree @param {Set<string | undefined>} paths
 */
function chosen({ agents }, paths) {
	for (const agent of agents.toReversed()) if (paths.has(agent.path) && agent.parent) paths.add(agent.parent);
	let spare = mostAgents - paths.size;
	return agents.filter((agent) => paths.has(agent.path) || spare-- > 0).slice(0, mostAgents);
}

/** @param {Box} parent @param {Box} child @param {boolean} returned @returns {Arrow[]} */
function treeArrows(parent, child, returned) {
	const [bottom, ends] = [parent.y + boxHeight, [parent.id, child.id]];
	const brief = { kind: "brief", ends, d: `M${parent.x + 32},${bottom}V${child.y + 6}q0,8 8,8H${child.x}` };
	const result = { kind: "result", ends, d: `M${child.x},${child.y + 30}H${parent.x + 24}q-8,0 -8,-8V${bottom}` };
	return returned ? [brief, result] : [brief];
}

/** @param {number} x1 @param {number} y1 @param {number} x2 @param {number} y2 */
const curve = (x1, y1, x2, y2) => `M${x1},${y1}C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
