// Keeps the engine in step with the state, and tells the parts of the page what has changed.

import {
	type Edit,
	type Engine,
	type Found,
	filterKeys,
	Kind,
	type Metric,
	numberKeys,
	type Profile,
	type Query,
	type QueryKey,
	queryKeys,
	Relation,
	type Row,
	type Totals,
} from "./engine";
import { Format } from "./format";
import {
	decodeDrills,
	decodeState,
	differ,
	emptyState,
	encodeState,
	kindOf,
	needsFocus,
	type State,
	withSettings,
} from "./state";

/** A filter that was left out, and why. Its text is cut in two at the fault. */
export interface Problem {
	key: QueryKey;
	error: string;
	before: string;
	after: string;
}

/** "state" follows any change of the state or the theme. */
type Topic = "state" | "selection";

export class App {
	readonly defaults: State;
	state: State;
	metric: Metric;
	format: Format;
	totals: Totals = { weight: 0, count: 0, stacks: 0, baseline: 0, percent: 0 };
	problem: Problem | undefined;
	found: Found = { count: 0, percent: 0 };
	focusError: string | undefined;
	selection: Row | undefined;

	/** It changes when the ids of rows lose their meaning. */
	resultVersion = 0;
	/** It changes with that, and when rows look different. */
	lookVersion = 0;
	lastChangeMs = 0;

	private readonly listeners: Record<Topic, (() => void)[]> = { state: [], selection: [] };

	constructor(
		readonly engine: Engine,
		readonly profile: Profile,
	) {
		this.defaults = withSettings({ ...emptyState, view: "flame" }, profile.settings);
		this.state = this.stateOfUrl();
		this.metric = engine.chooseMetric(this.state.metric);
		this.format = new Format(this.metric, profile.isDiff, 0);
		this.compute(true, true);
		addEventListener("popstate", () => this.show(this.stateOfUrl()));
	}

	get kind(): Kind {
		return kindOf(this.state);
	}

	get isEmpty(): boolean {
		return !this.totals.stacks && queryKeys.some((key) => this.state[key]);
	}

	on(topic: Topic, listener: () => void): void {
		this.listeners[topic].push(listener);
	}

	/** Changes the state, as a step that Back undoes. */
	go(patch: Partial<State>): void {
		// The URL comes last: if a pattern backtracks without end, reloading gets out of it.
		this.preview(patch);
		const fragment = encodeState(this.state, this.defaults);
		if (fragment !== encodeState(this.stateOfUrl(), this.defaults))
			history.pushState(null, "", `#${fragment}`);
	}

	/** Changes the state within the present step. */
	amend(patch: Partial<State>): void {
		this.preview(patch);
		history.replaceState(null, "", `#${encodeState(this.state, this.defaults)}`);
	}

	/** Changes the state during a gesture, which must end with go(). */
	preview(patch: Partial<State>): void {
		this.show(this.patched(patch));
	}

	edit({ filter, text }: Edit): void {
		this.go({ [filterKeys[filter] as QueryKey]: text });
	}

	select(id: number | undefined): void {
		this.selection = id === undefined ? undefined : this.engine.row(this.kind, id);
		this.announce("selection");
	}

	/** The row after the selected one that the search has found. */
	nextMatch(): number | undefined {
		return this.engine.findNext(this.selection ?? { kind: this.kind, id: 0 });
	}

	setTheme(isDark: boolean): void {
		document.documentElement.dataset.theme = isDark ? "dark" : "light";
		this.engine.setTheme(isDark);
		this.lookVersion++;
		this.announce("state");
		this.select(this.selection?.id);
	}

	private announce(topic: Topic): void {
		for (const listener of this.listeners[topic]) listener();
	}

	private stateOfUrl(): State {
		return decodeState(location.hash.slice(1), this.defaults);
	}

	private patched(patch: Partial<State>): State {
		const next = { ...this.state, ...patch };
		if (differ(next, this.state, "metric")) next.drill = "";
		if (differ(next, this.state, "metric", "drill", "invert", ...queryKeys)) next.zoom = patch.zoom ?? "";
		return next;
	}

	private show(next: State): void {
		const startedAt = performance.now();
		const previous = this.state;
		const selected = this.selection;
		const names = selected && this.engine.path(selected).names;
		this.state = next;

		const isNewMetric = differ(previous, next, "metric");
		const isNewQuery = isNewMetric || differ(previous, next, "drill", ...queryKeys);
		const isNewFocus = differ(previous, next, "focus") || kindOf(previous) !== this.kind;
		if (isNewMetric) this.metric = this.engine.chooseMetric(next.metric);
		this.compute(isNewQuery, isNewFocus, differ(previous, next, "find"));

		const hasNewFocus = isNewFocus && needsFocus(this.kind);
		const isSameView = selected?.kind === this.kind;
		let id = isSameView ? selected.id : undefined;
		if (hasNewFocus) id = this.focusRow();
		else if (isNewMetric) id = undefined;
		else if (names && (isSameView ? isNewQuery : this.kind === Kind.ByName))
			id = this.engine.followNames(this.kind, names);
		this.selection = id === undefined ? undefined : this.engine.row(this.kind, id);
		this.announce("state");
		this.announce("selection");
		this.lastChangeMs = performance.now() - startedAt;
	}

	private focusRow(): number | undefined {
		return this.kind === Kind.CallerCallee ? this.engine.children(this.kind, Relation.Focus)[0] : 0;
	}

	private compute(isNewQuery: boolean, isNewFocus: boolean, isNewSearch = false): void {
		if (isNewQuery) {
			this.replayDrills();
			this.problem = undefined;
			this.totals = this.runWithoutFaults(this.state);
			this.format = new Format(
				this.metric,
				this.profile.isDiff,
				this.totals.baseline || this.totals.weight,
			);
		}
		if (isNewQuery || isNewSearch) this.found = this.engine.find(this.state.find);
		const refocuses = needsFocus(this.kind) && (isNewQuery || isNewFocus);
		if (refocuses) this.focusError = this.engine.setFocus(this.state.focus).error;
		if (isNewQuery || refocuses) this.resultVersion++;
		if (isNewQuery || refocuses || isNewSearch) this.lookVersion++;
	}

	/** Each step chose its row among the samples that the step before it left. */
	private replayDrills(): void {
		this.engine.undrill();
		for (const { state, ranks, isExclusive } of decodeDrills(this.state.drill)) {
			const kind = kindOf(state);
			this.runWithoutFaults(state);
			if (needsFocus(kind)) this.engine.setFocus(state.focus);
			const id = this.engine.followRanks(kind, ranks);
			if (id !== undefined) this.engine.drill({ kind, id }, isExclusive);
		}
	}

	private runWithoutFaults(query: Query): Totals {
		const without = (problem: Problem): Totals => {
			this.problem ??= problem;
			return this.runWithoutFaults(query[problem.key] ? { ...query, [problem.key]: "" } : emptyState);
		};
		const notNumber = numberKeys.find((key) => !Number.isFinite(Number(query[key])));
		if (notNumber)
			return without({ key: notNumber, error: "not a number", before: "", after: query[notNumber] });
		const outcome = this.engine.runQuery(query);
		if (!("error" in outcome)) return outcome;
		return without({ ...outcome, key: filterKeys[outcome.filter] ?? (query.start ? "start" : "end") });
	}
}
