import { h } from "../core/dom.js";
import { money, percent, short } from "../core/format.js";

/**
 * A bar of what is used of a limit.
 * @param {string} name @param {number} used @param {number | undefined} limit @param {(n: number) => string} [format]
 */
export function meter(name, used, limit, format = short) {
	if (limit === undefined) return h("span.meter", {}, h("span.figures", {}, format(used)));
	const share = limit ? used / limit : 0;
	const range = { "aria-valuemin": 0, "aria-valuemax": limit, "aria-valuenow": Math.min(used, limit) };
	return h(
		"span.meter",
		{ role: "meter", "aria-label": name, "aria-valuetext": `${format(used)} of ${format(limit)}`, ...range },
		h("span.figures", {}, format(used), h("span.muted", {}, ` / ${format(limit)}`)),
		h(
			"svg",
			{ "aria-hidden": true, class: share >= 1 ? "bad" : share >= 0.85 ? "warn" : "" },
			h("rect", { width: percent(used ? Math.max(share, 0.02) : 0), height: "100%", rx: 2 }),
		),
	);
}

/** @param {Agent} agent */
export const limitsOf = (agent) => agent.records[agent.records.length - 1].limits;

/** What an agent and its descendants have spent, in money if only that is limited. @param {Agent} agent */
export function spending(agent) {
	const { tokens, cost } = limitsOf(agent);
	if (tokens === undefined && cost !== undefined) return meter("Cost", agent.subtree.cost_usd, cost, money);
	return meter("Tokens", agent.subtree.total_tokens, tokens);
}

/** @param {Agent} agent */
export const peakWindow = (agent) => meter("Peak window", agent.own.peak_window, limitsOf(agent).window);

/** Each limit that is a count. Sums include the agent's descendants. @param {Agent} agent */
export function budgets(agent) {
	const [limits, used] = [limitsOf(agent), agent.subtree];
	/** @param {string} name @param {number} spent @param {number | undefined} limit @param {(n: number) => string} [format] */
	const tile = (name, spent, limit, format) => h("div", {}, h("dt", {}, name), h("dd", {}, meter(name, spent, limit, format)));
	return h(
		"dl.budgets",
		{},
		tile("Tokens", used.total_tokens, limits.tokens),
		(used.cost_usd > 0 || limits.cost !== undefined) && tile("Cost", used.cost_usd, limits.cost, money),
		tile("Peak window", agent.own.peak_window, limits.window),
		tile("Model calls", used.model_calls, limits.model_calls),
		tile("Tool calls", used.tool_calls, limits.tool_calls),
		tile("Children", used.children, limits.children),
		tile("Fuel", used.fuel, limits.fuel),
	);
}
