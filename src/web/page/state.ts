// All that the page shows follows from its state, which is kept in the URL's fragment.

import { type Interval, Kind, queryKeys } from "./engine";

const keys = ["view", "invert", "metric", ...queryKeys, "focus", "find", "zoom", "span", "drill"] as const;

export type Key = (typeof keys)[number];
export type State = Record<Key, string>;

export const emptyState = Object.fromEntries(keys.map((key) => [key, ""])) as State;

export function withSettings(state: State, settings: Iterable<[string, string]>): State {
	const given = new Map(settings);
	return Object.fromEntries(keys.map((key) => [key, given.get(key) ?? state[key]])) as State;
}

export function decodeState(text: string, defaults: State): State {
	return withSettings(defaults, new URLSearchParams(text));
}

/** Only what differs from the defaults is written. */
export function encodeState(state: State, defaults: State): string {
	const changed = keys.filter((key) => state[key] !== defaults[key]);
	return new URLSearchParams(changed.map((key) => [key, state[key]])).toString().replaceAll("%2C", ",");
}

export function differ(a: State, b: State, ...among: readonly Key[]): boolean {
	return among.some((key) => a[key] !== b[key]);
}

/** The view's rows. The flame graph and the call tree have the same ones; a listing only needs a focus. */
export function kindOf({ view, invert }: State): Kind {
	if (view === "flame" || view === "tree") return invert ? Kind.Inverted : Kind.Tree;
	if (view === "caller-callee" || view === "source") return Kind.CallerCallee;
	if (view === "callers") return Kind.Callers;
	return view === "callees" ? Kind.Callees : Kind.ByName;
}

export function needsFocus(kind: Kind): boolean {
	return kind === Kind.CallerCallee || kind === Kind.Callers || kind === Kind.Callees;
}

export function decodeInterval(text: string, whole: Interval): Interval {
	const [left = Number.NaN, right = Number.NaN] = text.split(",").map(Number);
	const inside = { left: Math.max(left, whole.left), right: Math.min(right, whole.right) };
	return inside.left < inside.right ? inside : whole;
}

export function encodeInterval({ left, right }: Interval, whole: Interval): string {
	if (left <= whole.left && right >= whole.right) return "";
	const digits = Math.max(0, 5 - Math.floor(Math.log10(right - left)));
	return [left, right].map((value) => Number(value.toFixed(Math.min(digits, 20)))).join(",");
}

/** One step of drilling: a row, and the state in which it was chosen. */
export interface Drill {
	state: State;
	ranks: Uint32Array;
	isExclusive: boolean;
	label: string;
}

export function decodeDrills(text: string): Drill[] {
	return text
		.split(" ")
		.filter(Boolean)
		.map((step) => {
			const fields = new URLSearchParams(step);
			return {
				state: decodeState(step, emptyState),
				ranks: Uint32Array.from(fields.get("row")?.match(/\d+/g) ?? [], Number),
				isExclusive: fields.has("exclusive"),
				label: fields.get("label") ?? "",
			};
		});
}

export function encodeDrills(drills: Drill[]): string {
	const encode = ({ state, ranks, isExclusive, label }: Drill): string => {
		const fields = new URLSearchParams({
			row: ranks.join("."),
			label,
			...(isExclusive && { exclusive: "1" }),
		});
		return `${fields}&${encodeState({ ...state, drill: "", find: "", zoom: "", span: "" }, emptyState)}`;
	};
	return drills.map(encode).join(" ");
}
