// A view names the data that it needs while it is drawn. What no view names is dropped.

import { ApiError, request } from "./api.js";
import { redraw } from "./state.js";

/** @template T @typedef {{data?: T, error?: ApiError}} Loaded */

/** @type {Map<string, Loaded<unknown> & {version?: unknown, tried?: number, busy?: AbortController, wanted?: boolean}>} */
const entries = new Map();

/** Counts refreshes. As a version, it keeps data fresh. */
export let pulse = 0;

/** The page asks the server for at most about a fifth of its time. */
const restFactor = 4;
const soonest = 250;

let interval = 0;
let lastPulse = 0;
let restUntil = 0;
let nudged = false;

/**
 * Returns what is known of a route, and asks again whenever version has changed.
 * @template T
 * @param {string} path @param {unknown} version @param {(text: string) => any} [parse]
 * @returns {Loaded<T>}
 */
export function use(path, version, parse = JSON.parse) {
	const entry = entries.get(path) ?? {};
	entries.set(path, entry);
	entry.wanted = true;
	if (entry.error) refreshEvery(2000);
	const failedEarlier = entry.error && entry.tried !== pulse;
	if (!entry.busy && (entry.version !== version || failedEarlier)) {
		const busy = new AbortController();
		Object.assign(entry, { version, tried: pulse, busy });
		const began = performance.now();
		request(path, { signal: busy.signal })
			.then(async (response) => Object.assign(entry, { data: parse(await response.text()), error: undefined }))
			.catch((error) => {
				entry.error = error instanceof ApiError ? error : new ApiError(0, "The server's answer could not be read.");
				if (entry.error.status === 404) entry.data = undefined;
			})
			.finally(() => {
				const ended = performance.now();
				restUntil = Math.max(restUntil, ended + Math.min(restFactor * (ended - began), 10_000));
				entry.busy = undefined;
				redraw();
			});
	}
	return /** @type {Loaded<T>} */ (entry);
}

/** Runs a drawing, and then drops the data that it did not use. @param {() => void} drawing */
export function tracking(drawing) {
	interval = 20_000;
	for (const entry of entries.values()) entry.wanted = false;
	drawing();
	for (const [path, entry] of entries) if (!entry.wanted && entries.delete(path)) entry.busy?.abort();
}

/** Asks, for the view being drawn, for a refresh at least so often. @param {number} milliseconds */
export function refreshEvery(milliseconds) {
	interval = Math.min(interval, milliseconds);
}

/** Says that something has changed at the server. */
export function nudge() {
	nudged = true;
}

export function refresh() {
	pulse++;
	lastPulse = performance.now();
	nudged = false;
	redraw();
}

/** The error that keeps data on the page from being fresh. */
export const staleness = () => [...entries.values()].find((entry) => entry.wanted && entry.error && entry.data)?.error;

export const isLoading = () => [...entries.values()].some((entry) => entry.wanted && entry.busy && !entry.data && !entry.error);

setInterval(() => {
	const time = performance.now();
	if (!document.hidden && time >= restUntil && (nudged || time >= lastPulse + interval)) refresh();
}, soonest);
