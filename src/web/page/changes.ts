// A diff's regression report.

import type { App } from "./app";
import { figure, nameCell } from "./columns";
import { element } from "./dom";
import type { Change, NameChange, Row } from "./engine";
import { percent } from "./format";
import { type Column, Table } from "./table";

/** "verdict" is the engine's order: growth that exceeds the noise comes first, and mere callers last. */
type Key = "verdict" | keyof typeof measures;

const measures = {
	before: (row: NameChange) => row.exclusive.before,
	after: (row: NameChange) => row.exclusive.after,
	exclusive: (row: NameChange) => row.exclusive.change,
	noise: (row: NameChange) => row.exclusive.noise,
	inclusive: (row: NameChange) => row.inclusive.change,
	responsibility: (row: NameChange) => row.responsibility,
	overweight: (row: NameChange) => row.overweight,
};

export function verdict({ change, isSignificant }: Change): HTMLElement {
	if (!isSignificant) return element("span", "muted", change ? "within noise" : "same");
	const direction = change > 0 ? "grew" : "shrank";
	return element("span", `tag ${direction}`, direction);
}

export class Changes extends Table<Key> {
	private changes = new Map<number, NameChange>();

	constructor(app: App) {
		super(app, { key: "verdict", ascends: false });
	}

	protected listIds(): number[] {
		const changes = this.app.engine.changes();
		this.changes = new Map(changes.map((change) => [change.row, change]));
		const { key, ascends } = this.order;
		const onlyCalls = ({ exclusive }: NameChange) => Number(!exclusive.before && !exclusive.after);
		if (key === "verdict") changes.sort((a, b) => onlyCalls(a) - onlyCalls(b));
		else changes.sort((a, b) => (measures[key](b) || 0) - (measures[key](a) || 0));
		return (ascends ? changes.reverse() : changes).map((change) => change.row);
	}

	protected listColumns(): Column<Key>[] {
		const { format } = this.app;
		const of = (row: Row) => this.changes.get(row.id) as NameChange;
		const column = (
			key: keyof typeof measures,
			title: string,
			about: string,
			text: (value: number) => string,
			style = "",
		) => ({
			title,
			about,
			style: `number wide ${style}`,
			sortKey: key,
			cell: (row: Row) => [figure(measures[key](of(row)), text(measures[key](of(row))))],
		});
		const amount = (value: number) => format.withUnit(format.amount(value));
		const change = (value: number) => format.withUnit(format.weight(value));
		return [
			{
				title: "Verdict",
				about: "Whether the self change is more than sampling noise",
				style: "verdict",
				sortKey: "verdict",
				cell: (row) => [verdict(of(row).exclusive)],
			},
			column("exclusive", "Change", "Of the self weight", change),
			column(
				"noise",
				"Noise",
				"The standard deviation that sampling gives the change",
				(v) => (v ? `±${amount(v)}` : ""),
				"spare",
			),
			{ title: "Name", about: "", style: "name", cell: nameCell },
			column("before", "Before", "The self weight in the baseline", amount, "spare"),
			column("after", "After", "The self weight now", amount, "spare"),
			column("inclusive", "Total", "The change of the total weight", change, "spare"),
			column(
				"responsibility",
				"Responsibility",
				"The change of its total as a share of the whole change",
				percent,
				"optional",
			),
			column(
				"overweight",
				"Overweight",
				"100% means that it grew as the whole did",
				percent,
				"optional",
			),
		];
	}
}
