// Agents write most of what the page shows. These keep their text from passing for other text.

/** Controls, and the marks that reorder what is around them. */
const disruptive = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Those, and all else that is not drawn or looks like a plain space. */
export const invisible = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** @param {string} character */
export function escaped(character) {
	const code = (character.codePointAt(0) ?? 0).toString(16);
	return code.length > 4 ? `\\u{${code}}` : `\\u${code.padStart(4, "0")}`;
}

/** Every string passes through this on its way into the document. @param {string} text */
export const tamed = (text) => text.replaceAll("\r\n", "\n").replace(disruptive, escaped);

/** Parses JSON, and keeps the digits of a number that JavaScript would round. @param {string} text @returns {unknown} */
export function parseExactly(text) {
	/** @param {string} _ @param {unknown} value @param {{source?: string}} [context] */
	const keep = (_, value, { source } = {}) =>
		typeof value === "number" && source && source !== String(value) ? (JSON.rawJSON?.(source) ?? value) : value;
	const value = JSON.parse(text);
	return isShallow(value, 200) ? JSON.parse(text, keep) : value;
}

/** Indentation grows with the square of the depth, so a deep value gets none. @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, isShallow(value, 32) ? 2 : 0) ?? "";

/** @param {unknown} value @param {number} depth @returns {boolean} */
function isShallow(value, depth) {
	if (typeof value !== "object" || value === null) return true;
	return depth > 0 && Object.values(value).every((item) => isShallow(item, depth - 1));
}

/**
 * Reads a field of a guest's JSON as the host did, in any letter case.
 * @param {unknown} object @param {string} name @returns {unknown}
 */
export function field(object, name) {
	return Object.entries(object ?? {}).findLast(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}
