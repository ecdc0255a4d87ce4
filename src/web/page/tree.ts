// The call tree, inverted or not, and the trees of callers and callees.

import type { App } from "./app";
import { nameCell, rowColumns } from "./columns";
import { element, icon } from "./dom";
import { type Row, SortKey } from "./engine";
import { type Column, type Order, Table } from "./table";

const indent = 12;
/** The share of the name's column that indentation may take before the tree slides left. */
const indentShare = 0.45;
/** A new tree is open along its heaviest path, this deep and down to this share of its root. */
const firstDepth = 64;
const firstShare = 0.05;
/** Browsers cannot scroll an element much taller than this many lines. */
const mostExpanded = 250_000;

export class Tree extends Table<SortKey> {
	protected override labelShare = 0.6;
	private expanded = new Set<number>();
	private readonly children = new Map<number, Uint32Array>();
	private grownFor = "";

	constructor(app: App) {
		super(app, { key: SortKey.Inclusive, ascends: false }, "treegrid");
	}

	override update(): void {
		const rows = `${this.app.resultVersion} ${this.app.kind}`;
		if (rows !== this.grownFor) {
			this.grownFor = rows;
			this.children.clear();
			this.expanded = new Set(this.hotPath());
			this.element.scrollTop = 0;
		}
		super.update();
	}

	override showSelection(): void {
		const { selection, engine } = this.app;
		if (selection && this.selectedIndex < 0) {
			for (const id of [0, ...engine.path(selection).rows.slice(0, -1)]) this.expanded.add(id);
			this.relist();
		}
		super.showSelection();
	}

	override findNext(): void {
		this.app.select(this.app.nextMatch());
	}

	protected listColumns(): Column<SortKey>[] {
		return rowColumns(this.app, { cell: (row) => [this.twisty(row), ...nameCell(row)] });
	}

	protected listIds(): number[] {
		const ids: number[] = [];
		this.walk(0, (id) => {
			ids.push(id);
			return this.expanded.has(id);
		});
		return ids;
	}

	protected override sortBy(order: Order<SortKey>): void {
		this.children.clear();
		super.sortBy(order);
	}

	protected override decorate(line: HTMLElement, row: Row): void {
		line.ariaLevel = String(row.depth + 1);
		line.style.setProperty("--depth", String(row.depth));
		if (row.hasChildren) line.ariaExpanded = String(this.expanded.has(row.id));
	}

	protected override drawn(rows: Row[]): void {
		const room = (this.nameWidth * indentShare) / indent;
		const deepest = Math.max(0, ...rows.map((row) => row.depth));
		this.body.style.setProperty("--hidden-depth", String(Math.max(0, Math.ceil(deepest - room))));
	}

	protected override keys(): Record<string, () => void> {
		const row = this.app.selection;
		if (!row) return super.keys();
		const isOpen = row.hasChildren && this.expanded.has(row.id);
		return {
			...super.keys(),
			ArrowRight: () => (isOpen ? this.moveBy(1) : this.toggle(row)),
			ArrowLeft: () => (isOpen ? this.toggle(row) : this.app.select(row.parent)),
			" ": () => this.toggle(row),
			"*": () => this.expandAll(row),
		};
	}

	private childrenOf(id: number): Uint32Array {
		const { engine, kind } = this.app;
		const children =
			this.children.get(id) ?? engine.children(kind, id, this.order.key, this.order.ascends);
		this.children.set(id, children);
		return children;
	}

	/** In pre-order, going down wherever `visit` returns true. It does not recurse: stacks can be deep. */
	private walk(root: number, visit: (id: number) => boolean): void {
		const pending = [root];
		for (let id = pending.pop(); id !== undefined; id = pending.pop())
			if (visit(id)) for (const child of this.childrenOf(id).toReversed()) pending.push(child);
	}

	private hotPath(): number[] {
		const { engine, kind } = this.app;
		const weight = (id: number) => Math.abs(engine.row(kind, id, 0).inclusive);
		const least = weight(0) * firstShare;
		const path = [0];
		for (let [id] = engine.children(kind, 0); id && weight(id) >= least; [id] = engine.children(kind, id))
			if (path.push(id) === firstDepth) break;
		return path;
	}

	private toggle(row: Row): void {
		if (!this.expanded.delete(row.id)) this.expanded.add(row.id);
		this.relist();
	}

	private expandAll(row: Row): void {
		this.walk(row.id, (id) => this.expanded.add(id).size < mostExpanded);
		this.relist();
	}

	private twisty(row: Row): HTMLElement {
		const twisty = element("span", "twisty", ...(row.hasChildren ? [icon("forward")] : []));
		twisty.addEventListener("click", (event) => (event.altKey ? this.expandAll(row) : this.toggle(row)));
		twisty.addEventListener("dblclick", (event) => event.stopPropagation());
		return twisty;
	}
}
