import { kept } from "./state.js";

export const token = kept("sessionStorage", "token");

/** Why the last token was given up. */
export let refusal = "";

let skew = 0;

/** The server's time, by which it dates its records. */
export const now = () => Date.now() + skew;

export class ApiError extends Error {
	/** @param {number} status 0 if the server was not reached @param {string} message */
	constructor(status, message) {
		super(message);
		this.status = status;
	}
}

/** @param {string} given */
export function signIn(given) {
	const fit = /^[!-~]*$/.test(given.trim());
	refusal = fit ? "" : "A token has no spaces, and only ASCII characters.";
	token.set(fit ? given.trim() : "");
}

/**
 * Asks one of the server's routes. Anything but success is an {@link ApiError}.
 * @param {string} path below v1/ @param {RequestInit & {headers?: Record<string, string>}} [options]
 */
export async function request(path, options = {}) {
	const sent = token.get();
	const headers = { ...options.headers, Authorization: `Bearer ${sent}` };
	const response = await fetch(`v1/${path}`, { ...options, headers, cache: "no-store", redirect: "error" }).catch(() => {
		throw new ApiError(0, "The server does not answer.");
	});
	// The header has whole seconds, so it corrects only a clock that is well off.
	const off = Date.parse(response.headers.get("Date") ?? "") - Date.now();
	skew = Math.abs(off) > 5000 ? off : 0;
	if (response.ok) return response;
	const body = await response.json().catch(() => null);
	if (response.status === 401 && sent === token.get()) {
		refusal = "The server does not accept that token. It may have been revoked, or be from an earlier start.";
		token.set("");
	}
	throw new ApiError(response.status, body?.error?.message ?? `The server answered with the status ${response.status}.`);
}

/** @param {string} path @param {unknown} body */
export const post = (path, body) =>
	request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
