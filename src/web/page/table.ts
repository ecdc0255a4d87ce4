// A sortable table of any length: only the lines in sight are in the document.

import { showRowMenu } from "./actions";
import type { App } from "./app";
import { whenChart } from "./columns";
import { type Child, clamp, debounced, dispatchKey, element, icon } from "./dom";
import type { Row } from "./engine";
import type { Panel } from "./panel";

export interface Column<Key> {
	title: string;
	about: string;
	/** The class that gives its width. */
	style: string;
	sortKey?: Key;
	/** Whether the first click sorts it smallest first. */
	ascends?: boolean;
	cell(row: Row): Child[];
}

export interface Order<Key> {
	key: Key;
	ascends: boolean;
}

const lineHeight = 24;
/** The When column takes a pass over the stacks. From this size, it waits for a pause in the scrolling. */
const manySamples = 50_000;
const pauseMs = 60;
const pixelsPerLetter = 6.6;

export abstract class Table<Key> implements Panel {
	readonly element: HTMLElement;
	/** The rows' ids, line by line. */
	protected ids: number[] = [];
	/** The share of the name's column that a label may take. */
	protected labelShare = 0.85;
	protected nameWidth = 0;
	protected readonly body = element("div", { class: "lines", role: "rowgroup" });
	private readonly head = element("div", { class: "head", role: "row" });
	private readonly note = element("p", "note");
	private columns: Column<Key>[] = [];
	private readonly rows = new Map<number, Row>();
	private lines = new Map<number, HTMLElement>();
	private shown = "";
	private width = 0;
	private readonly fillChartsSoon = debounced(pauseMs, () => this.fillCharts());

	constructor(
		protected readonly app: App,
		protected order: Order<Key>,
		role = "grid",
	) {
		this.element = element(
			"div",
			{ class: "table", role, tabindex: "0" },
			this.head,
			this.body,
			this.note,
		);
		this.element.addEventListener("scroll", () => this.draw());
		this.element.addEventListener("keydown", (event) => dispatchKey(event, this.keys()));
		this.element.addEventListener("contextmenu", (event) => {
			event.preventDefault();
			showRowMenu(app, event.clientX, event.clientY);
		});
		new ResizeObserver(() => this.resize()).observe(this.element);
	}

	protected abstract listColumns(): Column<Key>[];
	protected abstract listIds(): number[];

	/** What a double click or Enter does. */
	protected open(row: Row): void {
		this.app.go({ view: "caller-callee", focus: row.name });
	}

	protected decorate?(line: HTMLElement, row: Row): void;
	protected drawn?(rows: Row[]): void;

	update(): void {
		const shown = `${this.app.lookVersion} ${this.app.kind}`;
		if (shown === this.shown) return;
		this.shown = shown;
		this.rows.clear();
		this.drawHead();
		this.relist();
	}

	showSelection(): void {
		const index = this.selectedIndex;
		if (index >= 0) {
			const top = index * lineHeight;
			const room = this.element.clientHeight - this.head.offsetHeight;
			this.element.scrollTop = clamp(this.element.scrollTop, top + lineHeight - room, top);
		}
		this.draw();
	}

	/** A list holds only the rows that the search has found. */
	findNext(): void {
		this.app.select(this.ids[(this.selectedIndex + 1) % this.ids.length]);
	}

	focus(): void {
		this.element.focus();
	}

	protected get selectedIndex(): number {
		return this.app.selection ? this.ids.indexOf(this.app.selection.id) : -1;
	}

	protected relist(): void {
		this.ids = this.listIds();
		this.lines.clear();
		this.body.style.height = `${this.ids.length * lineHeight}px`;
		this.element.ariaRowCount = String(this.ids.length);
		this.note.textContent = this.ids.length
			? ""
			: this.app.state.find
				? "Nothing matches the search."
				: "None.";
		this.draw();
	}

	protected sortBy(order: Order<Key>): void {
		this.order = order;
		this.drawHead();
		this.relist();
	}

	protected keys(): Record<string, () => void> {
		const { selection } = this.app;
		const page = Math.max(1, Math.floor(this.element.clientHeight / lineHeight) - 2);
		const move = (by: number) => () => this.moveBy(by);
		return {
			ArrowDown: move(1),
			ArrowUp: move(-1),
			PageDown: move(page),
			PageUp: move(-page),
			Home: move(-this.ids.length),
			End: move(this.ids.length),
			Enter: () => selection && this.open(selection),
			Escape: () => this.app.select(undefined),
		};
	}

	protected moveBy(lines: number): void {
		this.app.select(this.ids[clamp(this.selectedIndex + lines, 0, this.ids.length - 1)]);
	}

	private resize(): void {
		if (!this.element.clientWidth) return;
		if (this.element.clientWidth !== this.width) {
			this.rows.clear();
			this.lines.clear();
		}
		this.width = this.element.clientWidth;
		this.draw();
	}

	private drawHead(): void {
		this.columns = this.listColumns();
		this.head.replaceChildren(...this.columns.map((column) => this.heading(column)));
	}

	private heading({ title, about, style, sortKey: key, ascends = false }: Column<Key>): HTMLElement {
		const isSortable = key !== undefined;
		const heading: HTMLElement = element(
			isSortable ? "button" : "div",
			{ class: style, title: about, role: "columnheader" },
			title,
		);
		if (!isSortable) return heading;
		const isCurrent = key === this.order.key;
		if (isCurrent) {
			heading.ariaSort = this.order.ascends ? "ascending" : "descending";
			heading.append(icon("down"));
		}
		heading.addEventListener("keydown", (event) => event.key === "Enter" && event.stopPropagation());
		heading.addEventListener("click", () => {
			this.sortBy({ key, ascends: isCurrent ? !this.order.ascends : ascends });
			this.focus();
		});
		return heading;
	}

	private fetch(first: number, end: number): Row[] {
		const inSight = this.ids.slice(first, end);
		const missing = inSight.filter((id) => !this.rows.has(id));
		const letters = Math.floor((this.nameWidth * this.labelShare) / pixelsPerLetter);
		for (const row of this.app.engine.rows(this.app.kind, missing, letters)) this.rows.set(row.id, row);
		return inSight.flatMap((id) => this.rows.get(id) ?? []);
	}

	private fillCharts(): void {
		const waiting = [...this.lines].flatMap(([id, line]) => {
			const cell = line.querySelector(".when:empty");
			return cell?.isConnected ? [{ id, cell }] : [];
		});
		if (!waiting.length) return;
		const charts = this.app.engine.when(
			this.app.kind,
			waiting.map(({ id }) => id),
		);
		for (const [at, when] of charts.entries()) waiting[at]?.cell.append(whenChart(when));
	}

	private draw(): void {
		const { scrollTop, clientHeight } = this.element;
		if (!clientHeight) return;
		this.nameWidth = this.head.querySelector(".name")?.clientWidth ?? 0;
		const first = Math.floor(scrollTop / lineHeight);
		const rows = this.fetch(first, first + Math.ceil(clientHeight / lineHeight) + 1);
		const lines = new Map(
			rows.map((row, at) => [row.id, this.lines.get(row.id) ?? this.line(row, first + at)]),
		);
		for (const [id, line] of lines) line.ariaSelected = String(id === this.app.selection?.id);
		// A line that stays is not touched: taking it out between two clicks would lose a double click.
		const kept = new Set<Element>(lines.values());
		for (const line of [...this.body.children]) if (!kept.has(line)) line.remove();
		[...kept].forEach((line, at) => {
			if (!line.isConnected) this.body.insertBefore(line, this.body.children[at] ?? null);
		});
		this.lines = lines;
		this.drawn?.(rows);
		if (this.app.totals.count < manySamples) this.fillCharts();
		else this.fillChartsSoon();
	}

	private line(row: Row, index: number): HTMLElement {
		const cells = this.columns.map(({ style, cell }) =>
			element("div", { class: style, role: "gridcell" }, ...cell(row)),
		);
		const line = element(
			"div",
			{ class: "line", role: "row", style: `top:${index * lineHeight}px` },
			...cells,
		);
		line.addEventListener("pointerdown", () => this.app.select(row.id));
		line.addEventListener("dblclick", () => this.open(row));
		this.decorate?.(line, row);
		return line;
	}
}
