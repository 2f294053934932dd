// What the reader has opened, typed or picked, and when the page is drawn again.

let draw = () => {};
let due = false;

/** @param {() => void} drawing */
export function drawWith(drawing) {
	draw = drawing;
}

/** Draws the page soon, and once for many changes. */
export function redraw() {
	if (due) return;
	due = true;
	queueMicrotask(() => {
		due = false;
		draw();
	});
}

/** @type {Map<string, unknown>} */
const values = new Map();

/**
 * A value that lasts until the reader leaves the run.
 * @template T @param {string} name @param {T} initial @returns {[T, (value: T) => void]}
 */
export function local(name, initial) {
	/** @param {T} value */
	const set = (value) => {
		values.set(name, value);
		redraw();
	};
	return [values.has(name) ? /** @type {T} */ (values.get(name)) : initial, set];
}

export const forgetLocals = () => values.clear();

/** @type {Map<string, string>} */
const unstored = new Map();

/**
 * A value that outlasts a reload, where the browser allows storage.
 * @param {"sessionStorage" | "localStorage"} storage @param {string} name
 */
export function kept(storage, name) {
	// Two servers under one origin must not get each other's token.
	const key = `airlock ${name} ${location.pathname}`;
	return {
		get() {
			try {
				return unstored.get(key) ?? window[storage].getItem(key) ?? "";
			} catch {
				return "";
			}
		},
		/** @param {string} value */
		set(value) {
			try {
				if (value) window[storage].setItem(key, value);
				else window[storage].removeItem(key);
			} catch {
				unstored.set(key, value);
			}
			redraw();
		},
	};
}
