// What surrounds every view.

import { refusal, signIn, token } from "../core/api.js";
import { pulse, staleness, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { link, route } from "../core/route.js";
import { kept } from "../core/state.js";
import { submitting } from "../parts/action.js";
import { empty, loaded, notice } from "../parts/basic.js";
import { meter } from "../parts/budget.js";
import { helpDialog, showHelp } from "./help.js";
import { memoryPage } from "./memory.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

/** "light", "dark", or "" to follow the system. */
export const theme = kept("localStorage", "theme");

/** @returns {Child[]} */
export function shell() {
	/** @type {import("../core/data.js").Loaded<Tenant> | undefined} */
	const tenant = token.get() ? use("tenant", Math.floor(pulse / 8)) : undefined;
	const content = tenant ? loaded(tenant, view) : signInForm();
	const stale = staleness();
	return [
		h("button.skip", { onclick: () => document.querySelector("main")?.focus() }, "Skip to the content"),
		topBar(tenant?.data),
		h("div.stale", { role: "status" }, stale && `${stale.message} What you see may be out of date. Trying again…`),
		h("main", { tabindex: -1 }, h("div", { key: tenant ? route().path.slice(0, 2).join("/") : "sign in" }, content)),
		helpDialog(),
	];
}

/** @param {Tenant} tenant @returns {Child} */
function view(tenant) {
	const [area = "runs", id] = route().path;
	try {
		if (area === "runs") return id ? runPage(id, tenant) : runsPage();
		if (area === "memory") return memoryPage();
	} catch (error) {
		console.error(error);
		return notice("bad", `This view could not be drawn (${error}). In a terminal, airlock show prints the same run.`);
	}
	return empty("There is no such page", h("a", { href: link(["runs"]) }, "Go to the runs"));
}

/** @param {Tenant} [tenant] */
function topBar(tenant) {
	const [area = "runs"] = route().path;
	/** @param {string} name @param {string} to @param {string} key */
	const item = (name, to, key) =>
		h("a", { href: link([to]), "aria-current": area === to ? "page" : undefined, "data-keys": key }, name);
	const budget = tenant?.budget;
	return h(
		"header.top",
		{},
		h("a.brand", { href: link(["runs"]) }, h("img", { src: "assets/icon.svg", alt: "" }), h("span", {}, "Airlock")),
		h("nav", { "aria-label": "Main" }, tenant && [item("Runs", "runs", "R"), item("Memory", "memory", "M")]),
		tenant && h("span.tenant", {}, tenant.name || "operator", !tenant.can_run && " · view only"),
		budget?.tokens ? meter("The tenant's tokens in this period", budget.spent, budget.tokens) : null,
		h("button.quiet", { onclick: switchTheme, "data-keys": "t" }, "Theme"),
		h("button.quiet", { onclick: showHelp, "data-keys": "?", "aria-haspopup": "dialog" }, "Keys"),
		token.get() && h("button.quiet", { onclick: () => signIn("") }, "Sign out"),
	);
}

function switchTheme() {
	const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
	const next = (theme.get() || system) === "dark" ? "light" : "dark";
	theme.set(next === system ? "" : next);
}

function signInForm() {
	return h(
		"form.card.sign-in",
		{ onsubmit: submitting((fields) => signIn(String(fields.get("token")))) },
		h("h1", {}, "Sign in"),
		h("p.muted", {}, "Paste a token from ", h("code", {}, "airlock token new"), ". Only this tab keeps it."),
		h(
			"label",
			{},
			"Token",
			h("input", { name: "token", type: "password", autocomplete: "off", required: true, autofocus: true }),
		),
		refusal && notice("bad", refusal),
		h("button.primary", {}, "Sign in"),
	);
}
