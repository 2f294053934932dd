// Shared memory: what agents propose, and what is remembered.

import { pulse, refreshEvery, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { date } from "../core/format.js";
import { address, here, route } from "../core/route.js";
import { action } from "../parts/action.js";
import { badge, empty, loaded, paged, when } from "../parts/basic.js";
import { exact } from "../parts/prose.js";
import { agentLink } from "../parts/subject.js";
import { taskFilter } from "./runs.js";

export function memoryPage() {
	return [h("div.heading", {}, h("h1", {}, "Memory"), taskFilter()), memory({ task: route().query.task })];
}

/** @param {Run} run */
export const runMemory = (run) => memory({ task: run.task, run: run.id });

/** @param {{task?: string, run?: string}} where */
function memory(where) {
	/** @type {import("../core/data.js").Loaded<{entries: Entry[] | null}>} */
	const entries = use(address(["memory", "entries"], where), pulse);
	/** @type {import("../core/data.js").Loaded<{proposals: Proposal[] | null}>} */
	const proposals = use(address(["memory", "proposals"], where), pulse);
	refreshEvery(4000);

	/** @param {Proposal[]} all */
	function proposed(all) {
		const open = all.filter(({ verdict, source }) => verdict === "pending" && (!where.run || source.run === where.run));
		if (open.length === 0)
			return empty("Nothing to review", "An agent's changes to long-term memory wait here until you decide.");
		const [shown, pager] = paged(open, 20, "proposals");
		return [shown.map((each) => proposal(each, entries.data?.entries ?? [])), pager];
	}

	/** @param {Entry[]} all */
	function remembered(all) {
		if (all.length === 0) return empty("No entries", "Agents write here with the tool ", h("code", {}, "MemoryWrite"), ".");
		const { versions } = route().query;
		const current = all.filter((entry) => entry.status !== "updated");
		const [shown, pager] = paged(versions ? all : current, 60);
		const toggle = h(
			"a",
			{ href: here({ versions: versions ? "" : "all" }) },
			versions ? "Hide old versions" : "Show old versions",
		);
		return [h("div.notes", {}, shown.map(entry)), pager, current.length < all.length && h("p", {}, toggle)];
	}

	return h(
		"div.stack",
		{},
		h("h2", {}, "Proposals"),
		loaded(proposals, (data) => proposed(data.proposals ?? [])),
		h("h2.apart", {}, "Entries"),
		loaded(entries, (data) => remembered(data.entries ?? [])),
	);
}

/** @param {Note} note */
const placeOf = ({ layer, scope, task, run, owner, key }) => JSON.stringify([layer, scope, task, run, owner, key]);

/** @param {Proposal} proposal @param {Entry[]} entries */
function proposal(proposal, entries) {
	const { id, action: verb, base, text } = proposal;
	const { button, problem } = action(address(["memory", "proposals", id]));
	const current = entries.find((entry) => entry.status === "valid" && placeOf(entry) === placeOf(proposal));
	const decide = [button("button", "Reject", { accept: false }), button("button.primary", "Accept", { accept: true })];
	return h(
		"article.card.ask.note-card.proposal",
		{ key: id },
		heading(proposal, badge(base ? `${verb} over v${base}` : "new", "warn")),
		h(
			"dl.arguments",
			{},
			current && [h("dt", {}, `Now, v${current.version}`), h("dd", {}, exact(current.text ?? ""))],
			text && [h("dt", {}, "Proposed"), h("dd", {}, exact(text))],
		),
		footer(proposal),
		problem,
		h("div.buttons", {}, decide),
	);
}

/** @param {Entry} entry */
function entry(entry) {
	const { version, status, expired, archived, stale, text } = entry;
	const marks = [status !== "valid" && status, expired && "expired", archived && "archived", stale && "to reconfirm"];
	return h(
		"article.card.note-card.entry",
		{ key: placeOf(entry) + version, tabindex: -1, "data-row": true },
		heading(entry, [badge(`v${version}`), marks.map((mark) => mark && badge(mark, "warn"))]),
		h("p.prose", {}, text),
		footer(entry),
	);
}

/** @param {Note} note @param {Child} marks */
const heading = ({ key, layer, scope }, marks) =>
	h("header", {}, h("h3", {}, exact(key)), badge(`${layer}/${scope}`, "note"), marks);

/** @param {Note} note */
function footer({ source, time, task, owner, tags = [], priority, expires }) {
	const details = [
		task && `task ${task}`,
		owner && `owner ${owner}`,
		priority && `priority ${priority}`,
		expires && `expires ${date(expires)}`,
	];
	const more = [...details, ...tags.map((tag) => `#${tag}`)].map((text) => !!text && h("span", {}, exact(text)));
	return h("footer.about", {}, writerLink(source), when(time), more);
}

/** @param {Writer} writer */
export const writerLink = ({ run, path, agent }) => (run && path ? agentLink(run, { path, agent }) : h("em", {}, "the operator"));
