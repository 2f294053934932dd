// The questions and approvals that wait for the reader.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { address } from "../core/route.js";
import { pretty } from "../core/text.js";
import { action, submitting } from "../parts/action.js";
import { notice } from "../parts/basic.js";
import { exact } from "../parts/prose.js";

const mostApprovals = 20;

/** @param {Run} run @param {Tenant} tenant */
export function pending(run, tenant) {
	const [questions, approvals] = [run.questions ?? [], run.approvals ?? []];
	const count = questions.length + approvals.length;
	return h(
		"section.pending",
		{ "aria-label": "Waiting for you", tabindex: -1, "data-keys": count ? "a" : undefined },
		count > 0 &&
			!tenant.can_run &&
			notice("note", "This viewer only shows runs. Reply in that of the server that started this one."),
		questions.length > 0 && questionForm(run, questions),
		approvals.slice(0, mostApprovals).map((approval) => approvalCard(run, approval)),
		approvals.length > mostApprovals &&
			h("p.muted", {}, `${counted(approvals.length - mostApprovals, "more call")} will follow.`),
	);
}

/** @param {Run} run @param {string[]} questions */
function questionForm(run, questions) {
	const { send, busy, problem } = action(address(["runs", run.id, "answer"]));
	const onsubmit = submitting((fields) => send({ question_id: run.question_id, answers: fields.getAll("answer") }));
	/** @param {KeyboardEvent & {target: HTMLTextAreaElement}} event */
	const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form?.requestSubmit();
	return h(
		"form.card.ask",
		{ key: run.question_id, onsubmit, onkeydown },
		h("h2", {}, h("bdi", {}, run.agent), " asks"),
		questions.map((question) => h("label", {}, h("span.prose", {}, question), h("textarea", { name: "answer", rows: 2 }))),
		problem,
		h(
			"div.buttons",
			{},
			h("button.primary", { "aria-disabled": busy }, questions.length > 1 ? "Send the answers" : "Send the answer"),
		),
	);
}

/** @param {Run} run @param {Approval} approval */
function approvalCard(run, { id, path, agent, tool, args }) {
	const { button, problem } = action(address(["runs", run.id, "approvals", id]));
	const named = typeof args === "object" && args !== null ? Object.entries(args) : [["arguments", args]];
	const texts = named.map(([name, value]) => ({ name: String(name), text: typeof value === "string" ? value : pretty(value) }));
	// The shortest come last, where a long text cannot push them away from the buttons.
	texts.sort((a, b) => b.text.length - a.text.length);
	const lengthy = texts.filter(({ text }) => text.length > 600 || text.split("\n").length > 10);
	return h(
		"article.card.ask.approval",
		{ key: id, "aria-label": "A call that needs approval" },
		h("h2", {}, "Allow this call of ", h("code", {}, exact(tool)), "?"),
		h("p.clip.muted", {}, "From ", h("span.path", {}, path), " ", exact(agent)),
		h(
			"dl.arguments",
			{},
			texts.map(({ name, text }) => [h("dt", {}, exact(name)), h("dd", {}, exact(text))]),
		),
		lengthy.map(recap),
		problem,
		h(
			"div.buttons",
			{},
			button("button", "Refuse", { approve: false }),
			button("button.primary", "Allow once", { approve: true }),
		),
	);
}

/** Blank lines or spaces could push the start of a command off the screen. @param {{name: string, text: string}} argument */
function recap({ name, text }) {
	const start = text.replace(/[ \t\n]+/g, " ").slice(0, 200);
	const size = `${counted(text.split("\n").length, "line")}, ${counted(text.length, "character")}`;
	return h("p.recap", {}, exact(name.slice(0, 40)), ` is long (${size}), and starts: `, h("code", {}, exact(start)));
}
