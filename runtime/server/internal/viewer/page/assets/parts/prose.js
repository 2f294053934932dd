// Ways to show what an agent wrote.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { local } from "../core/state.js";
import { escaped, invisible } from "../core/text.js";

const foldedLength = 3000;

/**
 * Shows the start of a long text, and the rest on request.
 * @param {string} name tells it from the run's other texts @param {string} text @param {string} [selector]
 */
export function long(name, text, selector = "pre") {
	const [open, setOpen] = local(`open ${name}`, false);
	const folds = text.length > foldedLength * 1.2;
	const label = open ? "Show less" : `Show all ${counted(text.length, "character")}`;
	return [
		h(selector, {}, folds && !open ? `${text.slice(0, foldedLength).replace(/[\ud800-\udbff]$/, "")}…` : text),
		folds && h("button.more", { "aria-expanded": open, onclick: () => setOpen(!open) }, label),
	];
}

/**
 * Shows text on which the reader decides: whole, in the order in which it is stored,
 * and with each invisible character spelt out.
 * @param {string} text
 */
export function exact(text) {
	const parts = text.split(invisible);
	// Marking each of very many would stall the page. They are still spelt out.
	if (parts.length > 4000) return h("span.exact", {}, parts.map((part, i) => (i % 2 ? escaped(part) : part)).join(""));
	const marked = parts.map((part, i) => (i % 2 ? h("span.invisible", { title: "An invisible character" }, escaped(part)) : part));
	return h("span.exact", {}, marked);
}

/**
 * Draws its content only while it is open.
 * @param {string} name @param {Child} summary @param {() => Child} content @param {boolean} [atFirst]
 */
export function fold(name, summary, content, atFirst = false) {
	const [open, setOpen] = local(`fold ${name}`, atFirst);
	/** @param {Event} event */
	const toggle = (event) => {
		event.preventDefault();
		setOpen(!open);
	};
	return h("details", { open }, h("summary", { onclick: toggle }, summary), open && content());
}
