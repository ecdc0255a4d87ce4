// The functions of src/web/*.wasm.c, with their types. Each enum mirrors one in C.

import type { Wasm } from "./wasm";

export enum Kind {
	ByName,
	Tree,
	CallerCallee,
	Callers,
	Callees,
	Inverted,
}

export enum Relation {
	Caller,
	Focus,
	Callee,
}

export enum Unit {
	Count,
	Milliseconds,
	Bytes,
}

export enum Action {
	Fold,
	FoldModule,
	GroupModule,
	Ungroup,
	Include,
	Exclude,
}

export enum SortKey {
	Exclusive,
	Inclusive,
	First = 3,
	Last,
	Count,
	Folded,
	Name,
}

/** In the order of enum clew_filter. */
export const filterKeys = ["group-pats", "fold-pats", "inc-pats", "exc-pats", "process", "thread"] as const;
export const numberKeys = ["fold-pct", "start", "end"] as const;
export const queryKeys = [...filterKeys, ...numberKeys];
export type QueryKey = (typeof queryKeys)[number];
export type Query = Record<QueryKey, string>;

export interface Profile {
	title: string;
	command: string;
	isDiff: boolean;
	hasListings: boolean;
	metrics: string[];
	settings: [key: string, value: string][];
}

export interface Metric {
	name: string;
	unit: Unit;
	period: number;
	threads: number;
	hasTimes: boolean;
	start: number;
	end: number;
}

export interface Totals {
	weight: number;
	count: number;
	stacks: number;
	baseline: number;
	percent: number;
}

/** The filter's text is cut in two at the fault. */
export interface Fault {
	error: string;
	filter: number;
	before: string;
	after: string;
}

export interface Found {
	error?: string;
	count: number;
	percent: number;
}

export interface Place {
	kind: Kind;
	id: number;
}

export interface Row extends Place {
	nameId: number;
	name: string;
	module: string;
	label: string;
	color: number;
	isMatch: boolean;
	depth: number;
	parent: number;
	hasChildren: boolean;
	inclusive: number;
	inclusivePercent: number;
	exclusive: number;
	exclusivePercent: number;
	count: number;
	folded: number;
	first: number;
	last: number;
}

export interface When {
	weights: Float32Array;
	/** As PerfView spells it. */
	text: string;
}

export interface Path {
	rows: Uint32Array;
	names: Uint32Array;
	ranks: Uint32Array;
}

/** The new text of one filter. */
export interface Edit {
	filter: number;
	text: string;
}

export interface Preset extends Edit {
	name: string;
	about: string;
	isOn: boolean;
}

export interface Trust {
	headline: string;
	isDoubtful: boolean;
	wholePercent: number;
	namedPercent: number;
	findings: { topic: number; what: string; module: string; remedy: string; percent: number }[];
}

export interface Change {
	before: number;
	after: number;
	change: number;
	noise: number;
	isSignificant: boolean;
}

export interface NameChange {
	row: number;
	inclusive: Change;
	exclusive: Change;
	responsibility: number;
	overweight: number;
}

/** A stretch of the flame graph, from 0 to 1, or of time. */
export interface Interval {
	left: number;
	right: number;
}

export interface Box {
	row: number;
	depth: number;
	left: number;
	width: number;
	callingWidth: number;
	color: number;
	isMatch: boolean;
	label: string;
}

export interface Lane {
	id: number;
	pid: number;
	tid: number;
	process: string;
	thread: string;
	weights: Float32Array;
}

export interface Timeline {
	lanes: Lane[];
	sum: Float32Array;
}

export enum LineKind {
	File,
	Source,
	Instruction,
	Gap,
}

export interface Line extends Pick<Row, "inclusive" | "inclusivePercent" | "exclusive" | "exclusivePercent"> {
	kind: LineKind;
	line: number;
	address: string;
	text: string;
	inlined: string;
}

export interface Listing {
	name: string;
	notes: string[];
	lines: Line[];
}

const fieldsOfBox = 7;

export class Engine {
	constructor(private readonly wasm: Wasm) {}

	load(data: Uint8Array): Profile {
		return this.wasm.call("load", data);
	}

	chooseMetric(name: string): Metric {
		return this.wasm.call("chooseMetric", name);
	}

	/** Does ahead what the first pattern, search or table would have to. */
	prepare(): void {
		this.wasm.call("prepare");
	}

	setTheme(isDark: boolean): void {
		this.wasm.call("setTheme", isDark);
	}

	runQuery(query: Query): Totals | Fault {
		const time = (text: string) => (text.trim() ? Number(text) : Number.NaN);
		const filters = filterKeys.map((key) => query[key]);
		return this.wasm.call(
			"runQuery",
			...filters,
			Number(query["fold-pct"]),
			time(query.start),
			time(query.end),
		);
	}

	setFocus(name: string): { error?: string } {
		return this.wasm.call("setFocus", name);
	}

	drill(place: Place, isExclusive: boolean): void {
		this.wasm.call("drill", place.kind, place.id, isExclusive);
	}

	undrill(): void {
		this.wasm.call("undrill");
	}

	find(pattern: string): Found {
		return this.wasm.call("find", pattern);
	}

	findNext(after: Place): number | undefined {
		return this.wasm.call<{ row?: number }>("findNext", after.kind, after.id).row;
	}

	applyAction(action: Action, row: Row): Edit | undefined {
		const edit = this.wasm.call<Edit | Record<string, never>>("applyAction", action, row.nameId);
		return "text" in edit ? (edit as Edit) : undefined;
	}

	/** A filter's text for reading: presets by their names, and no escapes. */
	describe(filter: string): string {
		return this.wasm.call<{ text: string }>("describe", filter).text;
	}

	presets(): Preset[] {
		return this.wasm.call<{ presets: Preset[] }>("presets").presets;
	}

	trust(part: number): Trust {
		return this.wasm.call("trust", part);
	}

	children(kind: Kind, under: number, key = SortKey.Inclusive, ascends = false): Uint32Array {
		const { rows } = this.wasm.call<{ rows: Uint32Array }>("children", kind, under, key);
		const comeAscending = key === SortKey.Name || key === SortKey.First || key === SortKey.Last;
		return ascends === comeAscending ? rows : rows.reverse();
	}

	/** Each label takes at most `columns`. */
	rows(kind: Kind, ids: number[], columns: number): Row[] {
		return this.wasm.call<{ rows: Row[] }>("rows", kind, columns, Uint32Array.from(ids)).rows;
	}

	when(kind: Kind, ids: number[]): When[] {
		return this.wasm.call<{ rows: When[] }>("when", kind, Uint32Array.from(ids)).rows;
	}

	row(kind: Kind, id: number, columns = 200): Row {
		return this.rows(kind, [id], columns)[0] as Row;
	}

	sides(place: Place): { before: number; after: number } {
		return this.wasm.call("sides", place.kind, place.id);
	}

	path(place: Place): Path {
		return this.wasm.call("path", place.kind, place.id);
	}

	followRanks(kind: Kind, ranks: Uint32Array): number | undefined {
		return this.wasm.call<{ row?: number }>("followRanks", kind, ranks).row;
	}

	followNames(kind: Kind, names: Uint32Array): number | undefined {
		return this.wasm.call<{ row?: number }>("followNames", kind, names).row;
	}

	totalChange(): { total: Change; isInconclusive: boolean } {
		return this.wasm.call("totalChange");
	}

	changes(): NameChange[] {
		return this.wasm.call<{ changes: NameChange[] }>("changes").changes;
	}

	flame(kind: Kind, window: Interval, top: number, bottom: number, pixels: number, columns: number) {
		type Reply = { levels: number; fields: Float64Array; labels: string };
		const { left, right } = window;
		const reply = this.wasm.call<Reply>("flame", kind, left, right, top, bottom, pixels, columns);
		const labels = reply.labels.split("\n").slice(0, -1);
		const boxes = labels.map((label, index): Box => {
			const field = (offset: number) => reply.fields[index * fieldsOfBox + offset] ?? 0;
			return {
				row: field(0),
				depth: field(1),
				left: field(2),
				width: field(3),
				callingWidth: field(4),
				color: field(5),
				isMatch: field(6) !== 0,
				label,
			};
		});
		return { levels: reply.levels, boxes };
	}

	listing(wantsCode: boolean): Listing {
		return this.wasm.call("listing", wantsCode);
	}

	place(place: Place): Interval {
		return this.wasm.call("place", place.kind, place.id);
	}

	timeline(span: Interval, buckets: number): Timeline {
		return this.wasm.call("timeline", span.left, span.right, buckets);
	}

	rowTimeline(place: Place, span: Interval, buckets: number): Timeline {
		return this.wasm.call("rowTimeline", place.kind, place.id, span.left, span.right, buckets);
	}
}
