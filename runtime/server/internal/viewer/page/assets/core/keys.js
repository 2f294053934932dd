// An element takes keys by listing them in data-keys, and joins j and k with data-row.

/** @param {KeyboardEvent} event */
export function onKey(event) {
	const target = /** @type {HTMLElement} */ (event.target);
	if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
	if (target.matches("input, textarea, select")) {
		if (event.key === "Escape" && !event.isComposing) target.blur();
		return;
	}
	// Arrows scroll a box that has the focus.
	if (event.key.startsWith("Arrow") && target.matches(".scroll")) return;
	const taker = all("[data-keys]").find((element) => element.dataset.keys?.split(" ").includes(event.key));
	if (taker?.matches("a, button")) taker.click();
	else if (taker) taker.focus();
	else if (!moveAmongRows(event.key, target)) return;
	event.preventDefault();
}

/** @param {string} key @param {HTMLElement} from */
function moveAmongRows(key, from) {
	const rows = all("[data-row]");
	const at = rows.findIndex((row) => row.contains(from));
	/** @type {Record<string, number | undefined>} */
	const within = at < 0 ? {} : { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 };
	const resume = rows.findIndex((row) => row.tabIndex === 0);
	const to = { j: at < 0 ? resume : at + 1, k: at < 0 ? resume : at - 1, ...within }[key];
	if (to !== undefined) rows[to]?.focus();
	return to !== undefined;
}

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
