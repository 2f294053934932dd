const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4 });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} n */
export const number = (n) => whole.format(n);

/** @param {number} n */
export const short = (n) => (n < 10_000 ? number(n) : compact.format(n));

/** @param {number} n */
export const money = (n) => dollars.format(n);

/** @param {number} n @param {string} one @param {string} [many] */
export const counted = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** @param {string} time */
export const date = (time) => dated.format(new Date(time));

/** @param {string} name such as "window_exceeded" */
export const words = (name) => name.replaceAll("_", " ");

/** A share as a length in SVG. @param {number} share */
export const percent = (share) => `${(100 * Math.min(Math.max(share || 0, 0), 1)).toFixed(2)}%`;

/** @param {number} n */
export function bytes(n) {
	if (n < 1024) return `${n} B`;
	return n < 1 << 20 ? `${(n / 1024).toFixed(1)} KiB` : `${(n / (1 << 20)).toFixed(1)} MiB`;
}

/** @param {number} seconds */
export function duration(seconds) {
	if (seconds < 0.9995) return `${Number((seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0))} ms`;
	if (seconds < 59.95) return `${Number(seconds.toFixed(1))} s`;
	const all = Math.round(seconds);
	return all < 3600 ? `${Math.floor(all / 60)}m ${all % 60}s` : `${Math.floor(all / 3600)}h ${Math.floor(all / 60) % 60}m`;
}

/** @param {string} time @param {number} now */
export function ago(time, now) {
	const minutes = Math.floor((now - Date.parse(time)) / 60_000);
	if (minutes < 1) return "just now";
	if (minutes < 60) return `${minutes} min ago`;
	return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : date(time);
}

/** Round marks for an axis of seconds, from 0 and short of its end. @param {number} span @param {number} most */
export function ticks(span, most) {
	const steps = [0.001, 0.01, 0.1, 1].flatMap((unit) => [unit, 2 * unit, 5 * unit]).concat(10, 20, 30, 60, 120, 300, 600, 1800);
	const step = steps.find((step) => span / step <= most) ?? 3600 * Math.ceil(span / most / 3600);
	return Array.from({ length: Math.ceil((0.9 * span) / step) }, (_, i) => i * step);
}
