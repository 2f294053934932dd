// Every view's address is in the fragment, which no server sees.

import { redraw } from "./state.js";

/** @returns {Route} */
export function route() {
	const [, path = "", query = ""] = /^#(\/[^?]*)?\??(.*)$/.exec(location.hash) ?? [];
	return { path: path.split("/").filter(Boolean).map(decoded), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} part */
function decoded(part) {
	try {
		return decodeURIComponent(part);
	} catch {
		return part;
	}
}

/** @typedef {Record<string, string | number | undefined>} Query */

/** Escapes each part, and leaves out the query's empty values. @param {(string | number)[]} path @param {Query} [query] */
export function address(path, query = {}) {
	const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
	const search = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
	return path.map(encodeURIComponent).join("/") + (search && `?${search}`);
}

/** @param {(string | number)[]} path @param {Query} [query] */
export const link = (path, query) => `#/${address(path, query)}`;

/** This view, with some of its query changed. @param {Query} changes */
export const here = (changes) => link(route().path, { ...route().query, ...changes });

/** Goes to a link without a step in the history. @param {string} to */
export function replace(to) {
	history.replaceState(null, "", new URL(to, location.href));
	redraw();
}
