// By Name and Caller-Callee.

import type { App } from "./app";
import { rowColumns } from "./columns";
import { element } from "./dom";
import { Kind, Relation, SortKey } from "./engine";
import type { Panel } from "./panel";
import { type Column, Table } from "./table";

export class ByName extends Table<SortKey> {
	constructor(app: App) {
		super(app, { key: SortKey.Exclusive, ascends: false });
	}

	protected listColumns(): Column<SortKey>[] {
		return rowColumns(this.app);
	}

	protected listIds(): number[] {
		return [...this.app.engine.children(Kind.ByName, 0, this.order.key, this.order.ascends)];
	}
}

/** One of the three parts of Caller-Callee. */
class Relatives extends Table<SortKey> {
	above: Relatives | undefined;
	below: Relatives | undefined;

	constructor(
		app: App,
		private readonly relation: Relation,
		private readonly title: string,
	) {
		super(app, { key: SortKey.Inclusive, ascends: false });
		this.element.classList.add(relation === Relation.Focus ? "focus" : "relatives");
		this.element.ariaLabel = title;
	}

	protected listColumns(): Column<SortKey>[] {
		return rowColumns(this.app, { title: this.title });
	}

	protected listIds(): number[] {
		const ids = this.app.engine.children(
			Kind.CallerCallee,
			this.relation,
			this.order.key,
			this.order.ascends,
		);
		this.element.style.setProperty("--lines", String(Math.max(ids.length, 1)));
		return [...ids];
	}

	protected override moveBy(lines: number): void {
		const from = this.selectedIndex;
		const neighbour = lines < 0 ? this.above : this.below;
		const isAtEdge = from >= 0 && from === (lines < 0 ? 0 : this.ids.length - 1);
		if (isAtEdge && neighbour?.ids.length) {
			neighbour.focus();
			this.app.select(neighbour.ids.at(lines < 0 ? -1 : 0));
		} else {
			super.moveBy(lines);
		}
	}
}

export class CallerCallee implements Panel {
	readonly element: HTMLElement;
	private readonly parts: [Relatives, Relatives, Relatives];

	constructor(private readonly app: App) {
		const callers = new Relatives(app, Relation.Caller, "Callers");
		const focus = new Relatives(app, Relation.Focus, "Focus");
		const callees = new Relatives(app, Relation.Callee, "Callees");
		[callers.below, focus.above, focus.below, callees.above] = [focus, callers, callees, focus];
		this.parts = [callers, focus, callees];
		this.element = element("div", "caller-callee", ...this.parts.map((part) => part.element));
	}

	update(): void {
		for (const part of this.parts) part.update();
	}

	showSelection(): void {
		for (const part of this.parts) part.showSelection();
	}

	findNext(): void {
		this.app.select(this.app.nextMatch());
	}

	focus(): void {
		this.parts[1].focus();
	}
}
