import { signIn, token } from "./core/api.js";
import { isLoading, refresh, tracking } from "./core/data.js";
import { patch } from "./core/dom.js";
import { dropUnfollowed } from "./core/events.js";
import { onKey } from "./core/keys.js";
import { here, replace, route } from "./core/route.js";
import { drawWith, forgetLocals, redraw } from "./core/state.js";
import { shell, theme } from "./views/shell.js";

const page = /** @type {HTMLElement} */ (document.getElementById("page"));

/** @type {string[]} */
let shown = [];

function draw() {
	const { path, query } = route();
	if (query.token !== undefined) {
		signIn(query.token);
		replace(here({ token: undefined }));
		tracking(() => {}); // What another token loaded must go.
		return;
	}
	/** @param {number} parts */
	const moved = (parts) => path.slice(0, parts).join("/") !== shown.slice(0, parts).join("/");
	if (moved(2) || !token.get()) forgetLocals();
	const focused = document.activeElement;
	document.documentElement.dataset.theme = theme.get();
	tracking(() => patch(page, shell()));
	page.dataset.loading = String(isLoading());
	dropUnfollowed();

	document.title = [page.querySelector("h1")?.textContent, "Airlock"].filter(Boolean).join(" · ");
	if (moved(2) || (moved(4) && [path[2], shown[2]].includes("agents"))) scrollTo(0, 0);
	if (focused && !focused.isConnected) page.querySelector("main")?.focus({ preventScroll: true });
	if (moved(Infinity) || !page.querySelector("[data-revealed]")) reveal();
	shown = path;
}

/** Brings the current item of a list into view once, and the focus along if it is in that list. */
function reveal() {
	const item = /** @type {HTMLElement | null} */ (page.querySelector("[data-reveal] [aria-current]"));
	const list = /** @type {HTMLElement | null | undefined} */ (item?.closest("[data-reveal]"));
	if (!item || !list) return;
	list.dataset.revealed = "";
	list.scrollTop = Math.min(Math.max(list.scrollTop, item.offsetTop + item.offsetHeight - list.clientHeight), item.offsetTop);
	if (list.contains(document.activeElement)) item.focus({ preventScroll: true });
}

drawWith(draw);
addEventListener("hashchange", redraw);
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => (document.hidden ? redraw() : refresh()));
redraw();
