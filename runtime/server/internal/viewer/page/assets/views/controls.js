// Cancelling and resuming a run.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { address } from "../core/route.js";
import { local } from "../core/state.js";
import { action, submitting } from "../parts/action.js";
import { limitsOf } from "../parts/budget.js";

/** @type {(keyof Limits)[]} */
const raisable = ["tokens", "cost", "window", "model_calls", "tool_calls", "children", "fuel", "memory", "timeout"];

/** @param {Run} run @param {Tenant} tenant @param {Tree} [tree] @returns {{buttons?: Child, form?: Child}} */
export function controls(run, tenant, tree) {
	const live = run.status === "running";
	if (!tenant.can_run || !(live || ["failed", "interrupted", "needs_input"].includes(run.status))) return {};
	const verb = live ? "cancel" : "resume";
	const [open, setOpen] = local(`${verb} ${run.attempts}`, false);
	const { send, busy, problem } = action(address(["runs", run.id, verb]));
	const onsubmit = submitting(async (fields) => (await send(live ? {} : { limits: limitsIn(fields) })) && setOpen(false));
	const content = live
		? h("p", {}, "This stops every agent of the run. It can be resumed later.")
		: limitFields(tree ? limitsOf(tree.agents[0]) : {}, run.result?.failure?.setting);
	const confirm = h(
		live ? "button.danger" : "button.primary",
		{ "aria-disabled": busy },
		live ? "Stop the run" : "Resume the run",
	);
	return {
		buttons: h("button", { id: verb, "aria-expanded": open, onclick: () => setOpen(!open) }, live ? "Cancel…" : "Resume…"),
		form: open && h("form.card.control", { key: verb, onsubmit }, content, problem, h("div.buttons", {}, confirm)),
	};
}

/** @param {Limits} limits @param {string} [reached] the setting that ended the run */
function limitFields(limits, reached) {
	/** @param {keyof Limits} name */
	function limitField(name) {
		const kind = name === "memory" || name === "timeout" ? {} : { type: "number", min: 0, step: name === "cost" ? "any" : 1 };
		const hit = reached?.replaceAll("-", "_") === name;
		const label = h("span", { class: hit ? "reached" : "" }, words(name), hit && " (reached)");
		return h("label", {}, label, h("input", { name, placeholder: placeholderOf(limits, name), ...kind }));
	}
	return [
		h("p", {}, "What was paid for is reused. A limit that you leave empty stays as it was."),
		h("div.fields", {}, raisable.map(limitField)),
	];
}

/** @param {Limits} limits @param {keyof Limits} name */
const placeholderOf = (limits, name) =>
	name === "memory" && limits.memory ? `${limits.memory / 2 ** 20}MiB` : (limits[name] ?? "none");

/** @param {FormData} fields */
function limitsIn(fields) {
	const given = [...fields].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value);
	return Object.fromEntries(
		given.map(([name, value]) => [name, name === "memory" || name === "timeout" ? value : Number(value)]),
	);
}
