// The small pieces that all views share.

import { now } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, date, number, words } from "../core/format.js";
import { here, route } from "../core/route.js";

/** @typedef {"good" | "bad" | "warn" | "live" | "note" | "plain"} Tone */

/** @type {Map<string, Tone>} */
const tones = new Map([
	["done", "good"],
	["failed", "bad"],
	["running", "live"],
	["waiting", "warn"],
	["needs_input", "warn"],
	["interrupted", "warn"],
]);

/** @param {string} status */
export const toneOf = (status) => tones.get(status) ?? "plain";

/** @param {Child} text @param {Tone} [tone] */
export const badge = (text, tone = "plain") => h("span.badge", { class: tone }, text);

/** @param {string} status @param {string} [reason] */
export const statusBadge = (status, reason) => h("span.badge.status", { class: toneOf(status) }, words(reason || status));

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: date(time) }, ago(time, now()));

/** @param {string} title @param {Child[]} advice */
export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));

/** @param {Tone} tone @param {Child[]} content */
export const notice = (tone, ...content) => h("div.notice", { class: tone, role: tone === "bad" ? "alert" : "note" }, content);

/** @param {Child} title @param {Child[]} content */
export const section = (title, ...content) => h("section.card", {}, h("h2", {}, title), content);

/** @param {[string, Child][]} pairs those without a value are left out */
export function facts(pairs) {
	const items = pairs.map(([name, value]) => value !== false && h("div", {}, h("dt", {}, name), h("dd", {}, value)));
	return h("dl.facts", {}, items);
}

/**
 * Draws data once it has arrived, and until then says how it stands.
 * @template T @param {import("../core/data.js").Loaded<T>} from @param {(data: T) => Child} draw @returns {Child}
 */
export function loaded({ data, error }, draw) {
	if (data !== undefined) return draw(data);
	if (!error) return h("div.loading", { role: "status" }, "Loading…");
	return h("div", { role: "alert" }, empty(error.status === 404 ? "Not found" : "This could not be loaded", error.message));
}

/** Digits choose among the tabs. @param {string} label @param {{name: string, href: string, current: boolean}[]} items */
export function tabs(label, items) {
	const links = items.map(({ name, href, current }, i) =>
		h("a", { href, "aria-current": current ? "page" : undefined, "data-keys": i + 1 }, name),
	);
	return h("nav.tabs", { "aria-label": label }, links);
}

/**
 * Cuts a long list into pages, of which the address names one.
 * @template T @param {T[]} items @param {number} size @param {string} [name] the query's
 * @returns {[T[], Child]}
 */
export function paged(items, size, name = "page") {
	const pages = Math.ceil(items.length / size);
	const page = Math.max(Math.min(Math.trunc(Number(route().query[name])) || 1, pages), 1);
	const shown = items.slice((page - 1) * size, page * size);
	const range = `${number((page - 1) * size + 1)}–${number((page - 1) * size + shown.length)} of ${number(items.length)}`;
	const previous = step("Previous", page > 1 && here({ [name]: page - 1 }), "p");
	const next = step("Next", page < pages && here({ [name]: page + 1 }), "n");
	return [shown, pages > 1 && h("nav.pager", { "aria-label": "Pages" }, h("span.muted", {}, range), previous, next)];
}

/** A link that keeps its place, and the focus, where it leads nowhere. @param {Child} text @param {string | false} href @param {string} keys */
export const step = (text, href, keys) =>
	h("a.button", { href, role: "link", tabindex: 0, "aria-disabled": !href, "data-keys": keys }, text);
