import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes } from "../core/format.js";
import { local } from "../core/state.js";
import { empty, loaded, notice, section } from "../parts/basic.js";
import { long } from "../parts/prose.js";
import { linkTo, routeOf, usePart } from "../parts/subject.js";

/** @param {Subject} subject @param {string} [chosen] */
export function artifacts(subject, chosen) {
	return loaded(usePart(subject, ["result"]), (/** @type {Result} */ { artifacts }) => {
		if (!artifacts?.length) return empty("No artifacts", "This agent has saved none.");
		const name = chosen ?? artifacts[0].name;
		return h("div.stack", {}, section("Artifacts", artifactList(subject, artifacts, name)), content(subject, name));
	});
}

/** @param {Subject} subject @param {NonNullable<Result["artifacts"]>} artifacts @param {string} [current] */
export function artifactList(subject, artifacts, current) {
	const links = artifacts.map(({ name, bytes: size }) => {
		const place = { href: linkTo(subject, "artifacts", name), "aria-current": name === current ? "true" : undefined };
		return h("a.button", place, h("bdi.clip", {}, name), h("span.muted", {}, bytes(size)));
	});
	return h("nav.buttons", { "aria-label": "Artifacts" }, links);
}

/** @param {Subject} subject @param {string} name */
function content(subject, name) {
	const path = routeOf(subject, "artifacts", name);
	const [error, setError] = local(`error ${path}`, "");
	const onclick = () =>
		download(path, name).then(
			() => setError(""),
			(failure) => setError(failure.message),
		);
	return h(
		"section.card",
		{},
		h("div.heading", {}, h("h2", {}, h("bdi", {}, name)), h("button", { onclick }, "Download")),
		error && notice("bad", error),
		loaded(usePart(subject, ["artifacts", name], String), (/** @type {string} */ text) => long(path, text)),
	);
}

/** @param {string} path @param {string} name */
async function download(path, name) {
	// Under any other type, a browser might show an agent's HTML as a page of this origin.
	const blob = new Blob([await (await request(path)).arrayBuffer()], { type: "application/octet-stream" });
	const href = URL.createObjectURL(blob);
	Object.assign(document.createElement("a"), { href, download: name }).click();
	setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
