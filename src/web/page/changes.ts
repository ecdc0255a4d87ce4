// A diff's regression report.

import type { App } from "./app";
import { figure, nameCell } from "./columns";
import { element } from "./dom";
import type { Change, NameChange, Row } from "./engine";
import { percent } from "./format";
import { type Column, Table } from "./table";

/** "verdict" is the engine's order: growth that exceeds the noise comes first. */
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
		if (key !== "verdict") changes.sort((a, b) => (measures[key](b) || 0) - (measures[key](a) || 0));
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
		) => ({
			title,
			about,
			style: "number wide",
			sortKey: key,
			cell: (row: Row) => [figure(measures[key](of(row)), text(measures[key](of(row))))],
		});
		const amount = (value: number) => format.withUnit(format.amount(value));
		const change = (value: number) => format.withUnit(format.weight(value));
		return [
			{
				title: "Verdict",
				about: "Whether the exclusive change is more than sampling noise",
				style: "verdict",
				sortKey: "verdict",
				cell: (row) => [verdict(of(row).exclusive)],
			},
			column("exclusive", "Change", "Of the exclusive figure", change),
			column(
				"noise",
				"Noise",
				"The standard deviation that sampling gives the change",
				(v) => `±${amount(v)}`,
			),
			{ title: "Name", about: "", style: "name", cell: nameCell },
			column("before", "Before", "The exclusive figure in the baseline", amount),
			column("after", "After", "The exclusive figure now", amount),
			column("inclusive", "Inclusive", "The change of the inclusive figure", change),
			column(
				"responsibility",
				"Responsibility",
				"Its inclusive change as a share of the total change",
				percent,
			),
			column("overweight", "Overweight", "100% means that it grew as the whole did", percent),
		];
	}
}
