// Numbers as text. Intl.NumberFormat is not used: its first use takes longer than the first paint.

import { type Metric, Unit } from "./engine";

export function grouped(value: number, digits = 0): string {
	const [whole = "", fraction] = Math.abs(value).toFixed(digits).split(".");
	const text = whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
	return value < 0 ? `−${text}` : text;
}

export function count(value: number): string {
	return grouped(value, 1).replace(/\.0$/, "");
}

export function plural(value: number, one: string, many = `${one}s`): string {
	return `${count(value)} ${value === 1 ? one : many}`;
}

export function percent(value: number): string {
	return Number.isFinite(value) ? `${grouped(value, 1)}%` : "";
}

/** With the digits that tell apart two times `precision` milliseconds from each other. */
export function time(ms: number, precision = Math.abs(ms) / 100, scale = ms): string {
	const [unit, size] = Math.abs(scale) >= 1000 ? ["s", 1000] : ["ms", 1];
	const digits = precision ? Math.ceil(-Math.log10(precision / size) - 1e-9) : 0;
	return `${grouped(ms / size, Math.min(Math.max(digits, 0), 9))} ${unit}`;
}

/** Weights of one result: all have the same digits, so that a column lines up. */
export class Format {
	readonly unit: string;
	private readonly digits: number;

	constructor(
		private readonly metric: Metric,
		private readonly isDiff: boolean,
		total: number,
	) {
		this.unit = { [Unit.Count]: "", [Unit.Milliseconds]: "ms", [Unit.Bytes]: "bytes" }[metric.unit];
		const size = Math.abs(total);
		this.digits = Number.isInteger(total) || size >= 10_000 ? 0 : size >= 100 ? 1 : 2;
	}

	amount(weight: number): string {
		return grouped(weight, this.digits);
	}

	/** In a diff, a weight is a change. */
	weight(weight: number): string {
		return this.plus(weight) + this.amount(weight);
	}

	share(value: number): string {
		return this.plus(value) + percent(value);
	}

	withUnit(text: string): string {
		return `${text} ${this.unit}`.trim();
	}

	total(weight: number): string {
		const isTime = this.metric.unit === Unit.Milliseconds;
		return this.plus(weight) + (isTime ? time(weight) : this.withUnit(this.amount(weight)));
	}

	private plus(value: number): string {
		return this.isDiff && value > 0 ? "+" : "";
	}
}
