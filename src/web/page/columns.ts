// The columns that the views of rows have in common.

import type { App } from "./app";
import { type Child, drawing, element, swatch } from "./dom";
import { type Row, SortKey, type When } from "./engine";
import { count, grouped } from "./format";
import type { Column } from "./table";

/** A rounded figure, with the exact one behind it. */
export function figure(value: number, text: string): HTMLElement {
	const shown = Number.isFinite(value) ? text : "";
	return element("data", { value: String(value), class: value ? "" : "zero" }, shown);
}

export function bar(app: App, percent: number): HTMLElement {
	const direction = percent < 0 ? "shrank" : "grew";
	const style = `--share:${Math.min(Math.abs(percent), 100)}%`;
	const text = percent ? app.format.share(percent) : "";
	return element("span", { class: `bar ${app.profile.isDiff ? direction : ""}`, style }, text);
}

export function nameCell(row: Row): Child[] {
	const label = element(
		"span",
		{ class: "label", title: row.name },
		row.isMatch ? element("mark", {}, row.label) : row.label,
	);
	const showsModule = !row.label.startsWith(`${row.module}!`);
	return [swatch(row.color), label, element("span", "module", showsModule ? row.module : "")];
}

/** Each row has its own scale: the column tells when, and the others how much. */
export function whenChart({ weights: when, text }: When): HTMLElement {
	const height = 100;
	const thinnest = 7;
	const high = Math.max(...when, 0);
	const scale = height / (high - Math.min(...when, 0) || 1);
	const bars = [...when].map((weight, x) => {
		const rise = Math.sign(weight) * Math.max(Math.abs(weight) * scale, thinnest);
		return weight ? `M${x} ${high * scale}v${-rise}h.75v${rise}z` : "";
	});
	return element("span", { title: text }, drawing("chart", `0 0 ${when.length} ${height}`, bars.join("")));
}

export function rowColumns(app: App, name: Partial<Column<SortKey>> = {}): Column<SortKey>[] {
	const { format, metric, state } = app;
	const titled = (title: string) => (format.unit ? `${title} (${format.unit})` : title);
	const weight = (value: number) => figure(value, format.weight(value));
	const moment = (
		title: string,
		about: string,
		sortKey: SortKey,
		of: (row: Row) => number,
	): Column<SortKey> => ({
		title: `${title} (ms)`,
		about,
		style: "number optional",
		sortKey,
		ascends: true,
		cell: (row) => [figure(of(row), grouped(of(row), 1))],
	});
	const columns: Column<SortKey>[] = [
		{
			title: titled("Total"),
			about: "Inclusive: the samples whose stack passes through the row",
			style: "weight",
			sortKey: SortKey.Inclusive,
			cell: (row) => [weight(row.inclusive), bar(app, row.inclusivePercent)],
		},
		{
			title: titled("Self"),
			about: "Exclusive: the samples whose stack ends at the row",
			style: "weight",
			sortKey: SortKey.Exclusive,
			cell: (row) => [weight(row.exclusive), bar(app, row.exclusivePercent)],
		},
		{
			title: "Name",
			about: "",
			style: "name",
			sortKey: SortKey.Name,
			ascends: true,
			cell: nameCell,
			...name,
		},
		{
			title: "Samples",
			about: "How many samples the total rests on",
			style: "number spare",
			sortKey: SortKey.Count,
			cell: (row) => [figure(row.count, count(row.count))],
		},
	];
	if (state["fold-pats"] || state["fold-pct"])
		columns.push({
			title: titled("Folded"),
			about: "The part of the self weight that folding put there",
			style: "number",
			sortKey: SortKey.Folded,
			cell: (row) => [weight(row.folded)],
		});
	if (metric.hasTimes)
		columns.push(
			{
				title: "When",
				about: "Its samples over the time range",
				style: "when spare",
				cell: () => [] /* The table fills it in. */,
			},
			moment("First", "Its earliest sample", SortKey.First, (row) => row.first),
			moment("Last", "Its latest sample", SortKey.Last, (row) => row.last),
		);
	return columns;
}
