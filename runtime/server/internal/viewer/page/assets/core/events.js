// Follows one run's server-sent events. EventSource cannot send a token, so this uses fetch.

import { request } from "./api.js";
import { nudge } from "./data.js";
import { address } from "./route.js";

export const keptEvents = 300;

/** @typedef {{run: string, last: number, events: {number: number, event: RunEvent}[], read: string, stop?: AbortController}} Feed */

/** @type {Feed | undefined} */
let feed;
let wanted = false;

/**
 * Returns a run's newest events so far, and reads on while views keep asking.
 * @param {string} run @param {string} version a stream that has ended is opened again when this changes
 */
export function follow(run, version) {
	if (feed?.run !== run) {
		feed?.stop?.abort();
		feed = { run, last: 0, events: [], read: "" };
	}
	// A hidden tab gives its connection back, since a browser has only six for a server.
	wanted = !document.hidden;
	if (wanted && !feed.stop && feed.read !== version) void read(feed, version);
	return feed;
}

/** Closes the stream unless the last drawing asked for it. */
export function dropUnfollowed() {
	if (!wanted) feed?.stop?.abort();
	wanted = false;
}

/** @param {Feed} feed @param {string} version */
async function read(feed, version) {
	const { signal } = (feed.stop = new AbortController());
	try {
		/** @type {Record<string, string>} */
		const headers = feed.last ? { "Last-Event-ID": String(feed.last) } : {};
		const response = await request(address(["runs", feed.run, "events"]), { headers, signal });
		const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
		for (let rest = "", chunk; (chunk = await reader?.read()) && !chunk.done;) {
			const blocks = (rest + chunk.value).split(/\r?\n\r?\n/);
			rest = blocks.pop() ?? "";
			for (const block of blocks) take(feed, block, version);
			feed.events.splice(0, feed.events.length - keptEvents);
		}
	} catch {
		// The next drawing resumes it. The page reads its facts from the store in any case.
	}
	if (!signal.aborted) await new Promise((resolve) => setTimeout(resolve, 1000));
	feed.stop = undefined;
	if (feed.read !== version) nudge();
}

/** @param {Feed} feed @param {string} block @param {string} version */
function take(feed, block, version) {
	const lines = block.split(/\r?\n/);
	/** @param {string} name */
	const values = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.slice(name.length));
	const data = values("data:").join("\n");
	if (!data) return;
	const [number, event] = [Number(values("id:").at(-1)), JSON.parse(data)];
	if (event.kind === "end") {
		feed.read = version;
	} else if (number > feed.last) {
		feed.events.push({ number, event });
		feed.last = number;
	}
	nudge();
}
