import { showRowMenu } from "./actions";
import type { App } from "./app";
import { type Frame, followPress, ScrollingCanvas } from "./canvas";
import { rowTooltip } from "./details";
import { button, clamp, colorStyle, debounced, dispatchKey, element, icon } from "./dom";
import { type Box, type Interval, Kind } from "./engine";
import { plural } from "./format";
import type { Panel } from "./panel";
import { hideTooltip, showTooltip } from "./popups";
import { decodeInterval, encodeInterval } from "./state";

const whole: Interval = { left: 0, right: 1 };
const levelHeight = 19;
const margin = 8;
const labelInset = 4;
const narrowestWithGap = 3;
const narrowestWindow = 1e-9;
const glideMs = 160;
const wheelZoomRate = 0.004;
const keyZoomFactor = 1.6;
const settleMs = 250;
const fadedAlpha = 0.28;
/** Boxes this wide, from the root down, are the trunk. A tall graph opens with just its end in sight. */
const trunkShare = 0.9;
const trunkLevelsShown = 4;
const deepestTrunk = 200;
const manyThreads = 6;

function topOf(depth: number, scrollTop: number): number {
	return margin + depth * levelHeight - Math.round(scrollTop);
}

/** With a level to spare for the grey of thin callees. */
function heightOf(levels: number): number {
	return (levels + 1) * levelHeight + 2 * margin;
}

function withoutGap(width: number): number {
	return width >= narrowestWithGap ? width - 1 : width;
}

export class FlameGraph implements Panel {
	readonly element: HTMLElement;
	private readonly surface = new ScrollingCanvas(
		{ tabindex: "0", role: "application", "aria-label": "Flame graph" },
		(frame) => this.paint(frame),
	);
	private readonly reset: HTMLElement;
	private readonly levelsAbove = element("span");
	private readonly above = button(
		{ class: "floating above", hidden: "" },
		() => this.surface.element.scrollTo(0, 0),
		icon("down"),
		this.levelsAbove,
	);
	private readonly merge = element("button", "floating merge");
	private boxes: Box[] = [];
	private graphWidth = 1;
	private window = whole;
	private glide: { from: Interval; to: Interval; startedAt: number } | undefined;
	private hovered: number | undefined;
	/** The state's zoom, and the rows, that the window was last set for. */
	private zoom: string | undefined;
	private shownKind: Kind | undefined;
	private shownVersion = 0;
	/** Its scroll position is yet to be chosen. */
	private isFresh = true;

	private readonly settle = debounced(settleMs, () => {
		this.zoom = encodeInterval(this.window, whole);
		this.app.amend({ zoom: this.zoom });
	});

	constructor(private readonly app: App) {
		this.reset = button(
			{ class: "floating" },
			() => app.go({ zoom: "" }),
			"Reset zoom",
			element("kbd", {}, "Esc"),
		);
		this.element = element("div", "flame", this.surface.element, this.above, this.reset);
		this.element.append(app.profile.isDiff ? changeLegend() : this.merge);
		const { canvas } = this.surface;
		canvas.addEventListener("pointerdown", (event) => this.press(event));
		canvas.addEventListener("pointermove", (event) => this.hover(event.buttons ? undefined : event));
		canvas.addEventListener("pointerleave", () => this.hover(undefined));
		canvas.addEventListener("dblclick", (event) => this.zoomTo(this.boxAt(event)?.row));
		canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
		this.surface.element.addEventListener("contextmenu", (event) => this.openMenu(event));
		this.surface.element.addEventListener("keydown", (event) => this.pressKey(event));
	}

	enter(): void {
		this.shownKind = undefined;
	}

	update(): void {
		const { state, resultVersion, kind } = this.app;
		const to = decodeInterval(state.zoom, whole);
		this.isFresh ||= kind !== this.shownKind;
		if (this.isFresh || resultVersion !== this.shownVersion) {
			[this.window, this.glide, this.boxes] = [to, undefined, []];
			this.hover(undefined);
		} else if (state.zoom !== this.zoom) {
			const isInstant = matchMedia("(prefers-reduced-motion)").matches;
			this.glide = { from: this.window, to, startedAt: isInstant ? -glideMs : performance.now() };
		}
		[this.zoom, this.shownKind, this.shownVersion] = [state.zoom, kind, resultVersion];
		this.reset.hidden = !state.zoom;
		this.offerToMerge();
		this.surface.request();
	}

	showSelection(): void {
		if (this.isFresh) this.scrollToSelection();
		this.surface.request();
	}

	findNext(): void {
		this.moveTo(this.app.nextMatch());
	}

	focus(): void {
		this.surface.element.focus();
	}

	/** Side by side, many threads leave nothing wide enough to read. */
	private offerToMerge(): void {
		const { app, merge } = this;
		const presets = app.engine.presets().filter(({ name }) => name.startsWith("merge-"));
		const mergeAll = presets.find(({ name }) => name === "merge-processes");
		const isApart = app.kind === Kind.Tree && !app.state.thread && !presets.some(({ isOn }) => isOn);
		merge.hidden = !isApart || app.metric.threads < manyThreads;
		merge.textContent = `Merge the ${plural(app.metric.threads, "thread")}`;
		merge.onclick = () => mergeAll && app.edit(mergeAll);
	}

	private get extent(): number {
		return this.window.right - this.window.left;
	}

	private advanceGlide(): void {
		if (!this.glide) return;
		const { from, to, startedAt } = this.glide;
		const progress = Math.min((performance.now() - startedAt) / glideMs, 1);
		const remaining = (1 - progress) ** 3;
		this.window = {
			left: to.left + (from.left - to.left) * remaining,
			right: to.right + (from.right - to.right) * remaining,
		};
		if (progress < 1) this.surface.request();
		else this.glide = undefined;
	}

	/** Scrolls to where the graph branches, as far as its height allows. */
	private skipTrunk(height: number): number {
		const { engine, kind } = this.app;
		const { boxes } = engine.flame(kind, this.window, 0, deepestTrunk, 1 / trunkShare, 0);
		const { levels } = engine.flame(kind, this.window, 0, 0, this.graphWidth, 0);
		const skipped = boxes.length - trunkLevelsShown;
		const view = this.surface.element;
		this.surface.contentHeight = heightOf(levels);
		view.scrollTop = skipped * levelHeight > height / 4 ? skipped * levelHeight + margin : 0;
		return view.scrollTop;
	}

	private paint(frame: Frame): void {
		this.graphWidth = frame.width - 2 * margin;
		if (this.isFresh && !this.app.selection) frame.scrollTop = this.skipTrunk(frame.height);
		this.isFresh = false;
		const { context, height, scrollTop, style } = frame;
		this.advanceGlide();
		context.font = `11px ${style("mono")}`;
		const top = Math.max(0, Math.floor((scrollTop - margin) / levelHeight) - 1);
		const bottom = Math.ceil((scrollTop + height) / levelHeight);
		const columns = this.graphWidth / context.measureText("m").width;
		const { levels, boxes } = this.app.engine.flame(
			this.app.kind,
			this.window,
			top,
			bottom,
			this.graphWidth,
			columns,
		);
		this.boxes = boxes;
		// While zooming, a shallower part must not pull the picture up from under the pointer.
		const contentHeight = heightOf(levels);
		this.surface.contentHeight =
			this.extent < 1 ? Math.max(contentHeight, scrollTop + height) : contentHeight;
		const hidden = Math.round((scrollTop - margin) / levelHeight);
		this.above.hidden = hidden < 1;
		this.levelsAbove.textContent = `${plural(hidden, "level")} above`;
		this.paintBoxes(frame);
		this.paintOutline(frame, this.hovered, style("muted"), 1);
		this.paintOutline(frame, this.app.selection?.id, style("text"), 2);
	}

	/** Gives the left and right edges of boxes on the canvas, on whole device pixels. */
	private ruler(): (at: number) => number {
		const { graphWidth, extent, window } = this;
		const scale = devicePixelRatio;
		return (at) =>
			Math.round((margin + clamp((at - window.left) / extent, 0, 1) * graphWidth) * scale) / scale;
	}

	private paintBoxes({ context, scrollTop, style }: Frame): void {
		const xOf = this.ruler();
		const fill = (left: number, width: number, depth: number) => {
			const x = xOf(left);
			context.fillRect(x, topOf(depth, scrollTop), withoutGap(xOf(left + width) - x), levelHeight - 1);
		};
		// Callees too thin to draw leave this grey, so that they do not pass for exclusive time.
		context.fillStyle = style("thin-boxes");
		const thinnest = (narrowestWithGap * this.extent) / this.graphWidth;
		for (const box of this.boxes)
			if (box.callingWidth > thinnest) fill(box.left, box.callingWidth, box.depth + 1);

		const isSearching = this.app.state.find !== "" && !this.app.found.error;
		const matchColor = style("match-box");
		for (const box of this.boxes) {
			if (isSearching) context.globalAlpha = box.isMatch ? 1 : fadedAlpha;
			context.fillStyle = box.isMatch ? matchColor : colorStyle(box.color);
			fill(box.left, box.width, box.depth);
		}
		context.fillStyle = style("box-text");
		for (const box of this.boxes) {
			if (!box.label) continue;
			if (isSearching) context.globalAlpha = box.isMatch ? 1 : 2 * fadedAlpha;
			context.fillText(
				box.label,
				xOf(box.left) + labelInset,
				topOf(box.depth, scrollTop) + levelHeight / 2,
			);
		}
		context.globalAlpha = 1;
	}

	private paintOutline(
		{ context, scrollTop }: Frame,
		row: number | undefined,
		color: string,
		weight: number,
	): void {
		const box = this.boxes.find((each) => each.row === row);
		if (!box) return;
		const xOf = this.ruler();
		const [x, y] = [xOf(box.left), topOf(box.depth, scrollTop)];
		const width = withoutGap(xOf(box.left + box.width) - x);
		const outset = 1 - weight / 2;
		Object.assign(context, { strokeStyle: color, lineWidth: weight });
		context.strokeRect(x - outset, y - outset, width + 2 * outset, levelHeight - 1 + 2 * outset);
	}

	private positionOf(event: MouseEvent): number {
		return this.window.left + ((this.surface.pointOf(event).x - margin) / this.graphWidth) * this.extent;
	}

	private boxAt(event: MouseEvent): Box | undefined {
		const depth = Math.floor(
			(this.surface.pointOf(event).y + this.surface.element.scrollTop - margin) / levelHeight,
		);
		const at = this.positionOf(event);
		return this.boxes.find((box) => box.depth === depth && box.left <= at && at < box.left + box.width);
	}

	private hover(event: MouseEvent | undefined): void {
		const row = event && this.boxAt(event)?.row;
		if (event && row !== undefined)
			showTooltip(event, rowTooltip(this.app, this.app.engine.row(this.app.kind, row)));
		else hideTooltip();
		if (row !== this.hovered) this.surface.request();
		this.hovered = row;
	}

	private press(down: PointerEvent): void {
		const { left } = this.window;
		const { scrollTop } = this.surface.element;
		followPress(down, {
			drag: (event) => {
				this.surface.element.scrollTop = scrollTop - (event.clientY - down.clientY);
				this.setWindow(
					left - ((event.clientX - down.clientX) / this.graphWidth) * this.extent,
					this.extent,
				);
			},
			drop: this.settle,
			click: () => this.app.select(this.boxAt(down)?.row),
		});
	}

	private openMenu(event: MouseEvent): void {
		event.preventDefault();
		if (event.target === this.surface.canvas) this.app.select(this.boxAt(event)?.row);
		showRowMenu(this.app, event.clientX, event.clientY);
	}

	/** A pinch on a touchpad arrives as a wheel with Ctrl. */
	private turnWheel(event: WheelEvent): void {
		this.hover(undefined);
		const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
		if (event.ctrlKey || event.metaKey)
			this.magnify(Math.exp(-event.deltaY * wheelZoomRate), this.positionOf(event));
		else if (Math.abs(sideways) >= Math.abs(event.deltaY))
			this.setWindow(this.window.left + (sideways / this.graphWidth) * this.extent, this.extent);
		else return;
		event.preventDefault();
	}

	private magnify(factor: number, about = this.window.left + this.extent / 2): void {
		const extent = clamp(this.extent / factor, narrowestWindow, 1);
		this.setWindow(about - ((about - this.window.left) / this.extent) * extent, extent);
	}

	private setWindow(wantedLeft: number, extent: number): void {
		const left = clamp(wantedLeft, 0, 1 - extent);
		[this.window, this.glide] = [{ left, right: left + extent }, undefined];
		this.surface.request();
		this.settle();
	}

	private zoomTo(id: number | undefined): void {
		if (id === undefined) return;
		const place = this.app.engine.place({ kind: this.app.kind, id });
		if (place.right - place.left >= narrowestWindow) this.app.go({ zoom: encodeInterval(place, whole) });
		this.hover(undefined);
	}

	/** Selects a row, and brings it into the window. */
	private moveTo(id: number | undefined): void {
		if (id === undefined) return;
		const { app } = this;
		app.select(id);
		const { left, right } = app.engine.place({ kind: app.kind, id });
		const thinnestVisible = 4 / this.graphWidth;
		const extent = clamp((right - left) / thinnestVisible, narrowestWindow, this.extent);
		if (extent < this.extent || right <= this.window.left || left >= this.window.right)
			this.setWindow((left + right - extent) / 2, extent);
		this.scrollToSelection();
	}

	private scrollToSelection(): void {
		const view = this.surface.element;
		const bottom = heightOf(this.app.selection?.depth ?? 0);
		this.surface.contentHeight = Math.max(bottom, view.scrollHeight);
		view.scrollTop = clamp(view.scrollTop, bottom - view.clientHeight, bottom - levelHeight - 2 * margin);
	}

	private pressKey(event: KeyboardEvent): void {
		const { engine, kind, selection } = this.app;
		const sibling = (by: number) => {
			if (!selection?.id) return this.moveTo(0);
			const siblings = engine.children(kind, selection.parent).sort();
			this.moveTo(siblings[siblings.indexOf(selection.id) + by]);
		};
		dispatchKey(event, {
			ArrowUp: () => this.moveTo(selection?.parent ?? 0),
			ArrowDown: () => this.moveTo(selection ? engine.children(kind, selection.id)[0] : 0),
			ArrowLeft: () => sibling(-1),
			ArrowRight: () => sibling(1),
			Enter: () => this.zoomTo(selection?.id),
			Escape: () => (this.app.state.zoom ? this.app.go({ zoom: "" }) : this.app.select(undefined)),
			"+": () => this.magnify(keyZoomFactor),
			"=": () => this.magnify(keyZoomFactor),
			"-": () => this.magnify(1 / keyZoomFactor),
		});
	}
}

function changeLegend(): HTMLElement {
	return element("div", "floating legend", "shrank", element("span", "ramp"), "grew");
}
