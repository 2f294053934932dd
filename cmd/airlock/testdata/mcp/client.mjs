// Drives a server with the official TypeScript SDK, for mcp_clients_test.go. It prints a line
// of JSON for each step, and reads a line before it cancels and another before it closes.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

/**
 * @typedef {object} Setup
 * @property {string} packages a folder from which the SDK can be required
 * @property {boolean} sessionless whether to use the SDK's second line, and the newest protocol
 * @property {string[]} [command] starts a server on stdio
 * @property {string} [url] is that of a server over HTTP
 * @property {string} [token]
 */

/** @type {Setup} */
const setup = JSON.parse(process.argv[2]);
const require = createRequire(`${setup.packages}/`);
const sdk = setup.sessionless
	? { ...require("@modelcontextprotocol/client"), ...require("@modelcontextprotocol/client/stdio") }
	: Object.assign(
			{},
			...["client/index", "client/stdio", "client/streamableHttp", "types"].map((part) =>
				require(`@modelcontextprotocol/sdk/${part}.js`),
			),
		);

const client = new sdk.Client(
	{ name: "test", version: "1" },
	{ capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: "2026-07-28" } } },
);
client.setRequestHandler(setup.sessionless ? "elicitation/create" : sdk.ElicitRequestSchema, () => ({
	action: "accept",
	content: { answer_1: "the ferry" },
}));
await client.connect(
	setup.command
		? new sdk.StdioClientTransport({ command: setup.command[0], args: setup.command.slice(1), env: process.env })
		: new sdk.StreamableHTTPClientTransport(new URL(String(setup.url)), {
				requestInit: { headers: { Authorization: `Bearer ${setup.token}` } },
			}),
);

/**
 * @param {string} name
 * @param {{ signal?: AbortSignal, onprogress?: (update: object) => void }} [options]
 * @returns {Promise<object>}
 */
function call(name, options) {
	const params = { name, arguments: { goal: "When does it leave?" } };
	return setup.sessionless ? client.callTool(params, options) : client.callTool(params, undefined, options);
}

/** @param {unknown} value */
function report(value) {
	console.log(JSON.stringify(value));
}

const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
report(await client.listTools());
for (const name of ["quoter", "asker", "hostile"]) {
	report(await call(name));
}
const abort = new AbortController();
report(await new Promise((onprogress) => call("thinker", { signal: abort.signal, onprogress }).catch(() => {})));
await input.next();
abort.abort();
await input.next();
await client.close();
process.exit(0);
