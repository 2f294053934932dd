import { post } from "../core/api.js";
import { refresh } from "../core/data.js";
import { h } from "../core/dom.js";
import { local } from "../core/state.js";
import { notice } from "./basic.js";

/** Sends a change to one route, one at a time, and keeps its error for the reader. @param {string} path */
export function action(path) {
	const [busy, setBusy] = local(`busy ${path}`, false);
	const [error, setError] = local(`error ${path}`, "");

	/** @param {unknown} body @returns {Promise<boolean>} whether the server took it */
	async function send(body) {
		if (busy) return false;
		setBusy(true);
		setError("");
		try {
			await post(path, body);
			return true;
		} catch (failure) {
			setError(/** @type {Error} */ (failure).message);
			return false;
		} finally {
			setBusy(false);
			refresh();
		}
	}

	/** @param {string} selector @param {string} text @param {unknown} body */
	function button(selector, text, body) {
		// The second click of a double one could land on whatever has moved into this place.
		const onclick = (/** @type {MouseEvent} */ event) => event.detail < 2 && send(body);
		return h(selector, { type: "button", "aria-disabled": busy, onclick }, text);
	}

	return { send, button, busy, problem: error && notice("bad", error) };
}

/** @param {(fields: FormData) => unknown} submit */
export const submitting = (submit) => (/** @type {SubmitEvent} */ event) => {
	event.preventDefault();
	submit(new FormData(/** @type {HTMLFormElement} */ (event.currentTarget)));
};
