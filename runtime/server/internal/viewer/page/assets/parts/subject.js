// One record of one agent: its addresses in the page, and its data at the server.

import { use } from "../core/data.js";
import { h } from "../core/dom.js";
import { address, link } from "../core/route.js";

/** @param {string} run @param {Agent} agent @param {number} [index] @returns {Subject} */
export function subjectOf(run, agent, index = -1) {
	if (!agent.records[index]) index = agent.records.length - 1;
	return { run, agent, index, record: agent.records[index] };
}

/** @param {Subject} subject @param {(string | number)[]} parts */
export function linkTo({ run, agent, index }, ...parts) {
	return link(["runs", run, "agents", agent.path, ...parts], { record: agent.records.length > 1 ? index : undefined });
}

/** @param {Subject} subject @param {(string | number)[]} parts */
export const routeOf = ({ run, agent, index }, ...parts) =>
	address(["runs", run, "agents", agent.path, ...parts], { record: index });

/**
 * Loads a part of a record, and again only when the record has moved on.
 * @template T @param {Subject} subject @param {(string | number)[]} parts @param {(text: string) => unknown} [parse]
 * @returns {import("../core/data.js").Loaded<T>}
 */
export function usePart(subject, parts, parse) {
	const { frames, status, in_flight } = subject.record;
	return use(routeOf(subject, ...parts), `${frames} ${status} ${in_flight?.frame}`, parse);
}

/** An agent's name comes after its path, which it cannot choose. @param {{path?: string, agent?: string}} agent */
export const nameOf = ({ path, agent }) => [h("span.path", {}, path), " ", h("bdi.name", {}, agent)];

/** @param {string} run @param {{path: string, agent?: string}} agent */
export const agentLink = (run, agent) => h("a.agent", { href: link(["runs", run, "agents", agent.path]) }, nameOf(agent));
