import { h } from "../core/dom.js";

const groups = {
	Anywhere: [
		["R M", "Runs, memory"],
		["j k", "Next, previous row"],
		["n p", "Next, previous page"],
		["/", "Filter"],
		["Esc", "Leave a field"],
		["t", "Light or dark"],
		["?", "These keys"],
	],
	"In a run": [
		["1 … 6", "Choose a tab"],
		["u", "Up to the run, or the list"],
		["a", "Go to what waits for you"],
		["Ctrl Enter", "Send an answer"],
		["← →", "Fold, unfold an agent"],
	],
	"In an agent": [
		["← →", "Previous, next frame"],
		[", .", "Previous, next model call"],
		["[ ]", "Previous, next agent"],
	],
};

export const showHelp = () => document.querySelector("dialog")?.showModal();

export function helpDialog() {
	/** @param {string[]} entry */
	const row = ([keys, effect]) => [h("dt", {}, keys.split(" ").map(keyCap)), h("dd", {}, effect)];
	return h(
		"dialog",
		{ "aria-labelledby": "help" },
		h("h2", { id: "help" }, "Keys"),
		h(
			"div.keys",
			{},
			Object.entries(groups).map(([name, rows]) => h("section", {}, h("h3", {}, name), h("dl", {}, rows.map(row)))),
		),
		h("button", { onclick: () => document.querySelector("dialog")?.close() }, "Close"),
	);
}

/** @param {string} key */
const keyCap = (key) => (key === "…" ? key : h("kbd", {}, key));
