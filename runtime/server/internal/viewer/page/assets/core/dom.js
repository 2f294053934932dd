// Views describe the page, and this module makes the document match. It changes
// only what differs, so focus, scrolling and typing outlast a refresh. Strings
// become text nodes and attribute values, and never markup.

import { tamed } from "./text.js";

const svgTags = new Set(["svg", "g", "path", "rect", "line", "circle", "text", "defs", "marker", "foreignObject"]);

/** @type {WeakMap<Node, {key: string, attributes: Attributes}>} */
const made = new WeakMap();

/**
 * Describes an element. The attribute "key" tells it from its siblings, and "on…" is a listener.
 * @param {string} selector a tag and its classes, as in "p.note"
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 * @returns {VNode}
 */
export function h(selector, attributes = {}, ...children) {
	const [tag, ...classes] = selector.split(".");
	const all = [...classes, attributes.class].filter(Boolean).join(" ");
	return { tag, attributes: all ? { ...attributes, class: all } : attributes, children };
}

/** @param {Element} parent @param {Child[]} children */
export function patch(parent, children) {
	const wanted = flatten(children, "", new Map());
	/** @type {Map<string, ChildNode>} */
	const kept = new Map();
	for (const node of [...parent.childNodes]) {
		const key = made.get(node)?.key;
		if (key !== undefined && wanted.has(key)) kept.set(key, node);
		else node.remove();
	}
	let next = parent.firstChild;
	for (const [key, child] of wanted) {
		const node = kept.get(key) ?? create(child);
		// A node that is moved loses the focus, so those before it make way instead.
		if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
		else parent.insertBefore(node, next);
		update(node, key, child);
	}
}

/**
 * Keys a child by its place among the arguments, which an absent sibling does not shift.
 * @param {Child[]} children @param {string} prefix @param {Map<string, VNode | string>} flat
 */
function flatten(children, prefix, flat) {
	children.forEach((child, index) => {
		const place = `${prefix}${index}`;
		if (Array.isArray(child)) flatten(child, `${place}.`, flat);
		else if (typeof child === "number" || (typeof child === "string" && child)) flat.set(place, String(child));
		else if (child && typeof child === "object") {
			const key = `${prefix}${child.tag}:${child.attributes.key}`;
			flat.set(child.attributes.key === undefined || flat.has(key) ? `${place}${child.tag}` : key, child);
		}
	});
	return flat;
}

/** @param {VNode | string} child @returns {ChildNode} */
function create(child) {
	if (typeof child === "string") return document.createTextNode("");
	if (svgTags.has(child.tag)) return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
	return document.createElement(child.tag);
}

/** @param {ChildNode} node @param {string} key @param {VNode | string} child */
function update(node, key, child) {
	if (typeof child === "string") {
		const text = tamed(child);
		if (node.nodeValue !== text) node.nodeValue = text;
		made.set(node, { key, attributes: {} });
		return;
	}
	const element = /** @type {Element} */ (node);
	const before = made.get(node)?.attributes ?? {};
	made.set(node, { key, attributes: child.attributes });
	for (const name in { ...before, ...child.attributes }) {
		const value = child.attributes[name];
		if (value === before[name] || name === "key") continue;
		if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
		else if (name === "value") fill(/** @type {HTMLInputElement} */ (element), String(value ?? ""));
		else if (value === undefined || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
		else element.setAttribute(name, tamed(String(value)));
	}
	patch(element, child.children);
}

/** A field that is being typed in is left alone. @param {HTMLInputElement} field @param {string} value */
function fill(field, value) {
	if (field !== document.activeElement) field.value = value;
}

/** @param {Event} event */
function dispatch(event) {
	const listener = made.get(/** @type {Node} */ (event.currentTarget))?.attributes[`on${event.type}`];
	if (typeof listener === "function") listener(event);
}
