// What the server's routes give, as far as the page reads it.

interface Usage {
	total_tokens: number;
	cost_usd: number;
	peak_window: number;
	model_calls: number;
	tool_calls: number;
	children: number;
	fuel: number;
	peak_memory: number;
}

interface Limits {
	window?: number;
	tokens?: number;
	cost?: number;
	fuel?: number;
	model_calls?: number;
	tool_calls?: number;
	children?: number;
	memory?: number;
	timeout?: string;
}

interface Failure {
	reason: string;
	message: string;
	setting?: string;
}

interface Denial {
	tool: string;
	message: string;
	grant?: string;
}

interface Result {
	status?: string;
	model?: string;
	conclusion: string;
	output?: unknown;
	confidence?: number;
	assumptions?: string[];
	uncertainties?: string[];
	questions?: string[];
	truncated: boolean;
	handoff?: unknown;
	artifacts?: { name: string; bytes: number }[];
	process_leaked?: boolean;
	changed_resources?: string[];
	interrupted?: { path: string; tool: string; args: string }[];
	denials?: Denial[];
	failure?: Failure;
}

interface Tenant {
	name: string;
	can_run: boolean;
	budget?: { tokens?: number; spent: number; period?: string };
}

interface Approval {
	id: string;
	path: string;
	agent: string;
	tool: string;
	args: unknown;
}

interface Run {
	id: string;
	agent: string;
	goal: string;
	task?: string;
	time: string;
	status: string;
	reason?: string;
	attempts: number;
	usage: Usage;
	waiting?: boolean;
	result?: Result;
	questions?: string[];
	question_id?: string;
	approvals?: Approval[];
}

interface Tree {
	run_id: string;
	agents: Agent[];
}

interface Agent {
	path: string;
	parent?: string;
	agent: string;
	goal: string;
	subject?: string;
	status: string;
	failure?: Failure;
	own: Usage;
	subtree: Usage;
	seconds: number;
	records: AgentRecord[];
}

interface AgentRecord {
	attempt: number;
	status: string;
	started: string;
	seconds: number;
	frames: number;
	spent: Usage;
	limits: Limits;
	in_flight?: Frame;
}

interface Frame {
	frame: number;
	op: string;
	about?: string;
	state: string;
	error?: { code: string; message: string };
	reused?: boolean;
	charge?: Usage;
	fuel: number;
	at: number;
	seconds: number;
	request_bytes: number;
	reply_bytes: number;
	context?: Comparison;
	window?: { prompt_tokens: number; completion_tokens: number };
	stored?: Stored[];
}

interface Comparison {
	since?: number;
	messages: number;
	new: number;
	compacted: number;
	edited: number;
	dropped: number;
	tools_changed?: boolean;
}

interface Stored {
	kind: string;
	name?: string;
	bytes: number;
	shown: string;
	share: number;
	first_frame?: number;
}

interface FrameBody {
	json?: unknown;
	base64?: string;
}

interface Detail extends Frame {
	request: FrameBody;
	reply?: FrameBody;
	messages?: { change: string; was?: EarlierMessage }[];
	dropped?: EarlierMessage[];
	sources?: { name: string; line?: number; text: string }[];
	denials?: Denial[];
}

interface EarlierMessage {
	index: number;
	role: string;
	bytes: number;
	start: string;
}

interface Message {
	role?: string;
	content?: string;
	tool_calls?: { id?: string; name?: string; arguments?: string }[];
	tool_call_id?: string;
}

interface LogEntry {
	frame: number;
	step: string;
	status?: string;
	detail?: string;
}

interface Citation {
	source: string;
	line?: number;
	quote: string;
	verified: boolean;
	passage?: Passage;
}

interface Passage {
	path: string;
	record: number;
	frame?: number;
	line?: number;
	before: string;
	match: string;
	after: string;
	cut_before?: boolean;
	cut_after?: boolean;
}

interface Writer {
	agent?: string;
	agent_id?: string;
	run?: string;
	path?: string;
}

interface Graph {
	nodes: (Writer & { id: string })[];
	edges: { from: string; to: string; layer: string; scope: string; key: string; version: number; via: string }[];
}

interface Note {
	layer: string;
	scope: string;
	task?: string;
	run?: string;
	owner?: string;
	key: string;
	text?: string;
	tags?: string[];
	priority?: number;
	expires?: string;
	source: Writer;
	time: string;
}

interface Entry extends Note {
	version: number;
	status: string;
	archived?: boolean;
	expired?: boolean;
	stale?: boolean;
}

interface Proposal extends Note {
	id: string;
	action: string;
	base: number;
	verdict: string;
}

interface RunEvent {
	kind: string;
	path: string;
	agent: string;
	text?: string;
	status?: string;
	detail?: string;
	brief?: { goal: string };
	charge?: Usage;
	error?: { message: string };
	result?: Result;
}

// The page's own shapes.

type Child = VNode | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: any) => void)>;

interface VNode {
	tag: string;
	attributes: Attributes;
	children: Child[];
}

interface Route {
	path: string[];
	query: Record<string, string>;
}

/** One record of one agent, and the routes that give its parts. */
interface Subject {
	run: string;
	agent: Agent;
	index: number;
	record: AgentRecord;
}

interface JSON {
	rawJSON?(text: string): unknown;
	isRawJSON?(value: unknown): boolean;
}
