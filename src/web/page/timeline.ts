// Weight over time, in all and for each thread. Dragging on it sets the time range.

import type { App } from "./app";
import { type Frame, followPress, ScrollingCanvas } from "./canvas";
import { button, clamp, debounced, element } from "./dom";
import type { Interval, Lane, Timeline as Weights } from "./engine";
import { plural, time } from "./format";
import { hideTooltip, showTooltip } from "./popups";
import { decodeInterval, encodeInterval, type State } from "./state";

const labelWidth = 190;
const inset = 10;
const rulerHeight = 22;
const sumHeight = 34;
const headHeight = rulerHeight + sumHeight;
const laneHeight = 19;
const lanesAtFirst = 4.5;
const pixelsPerBucket = 3;
const pixelsPerTick = 90;
/** A bucket that holds fewer samples of a busy thread than this shows their rhythm, not its load. */
const samplesPerBucket = 4;
const grip = 5;
/** If a change takes less than this, the views follow the drag. */
const liveLimitMs = 60;
const highlightDelayMs = 80;

/** What chooses the samples that are drawn. The range and the threads are only marked. */
function chosenBy(state: State): string[] {
	const patterns = [state["inc-pats"], state["exc-pats"]];
	const renaming = patterns.some(Boolean) ? [state["group-pats"], state["fold-pats"]] : [];
	return [state.metric, state.drill, state.process, ...patterns, ...renaming];
}

function peak(weights: Float32Array): number {
	return weights.reduce((most, weight) => Math.max(most, weight), 0);
}

function sum(weights: Float32Array): number {
	return weights.reduce((total, weight) => total + weight, 0);
}

function laneName(lane: Lane): string {
	return lane.thread || lane.process || (lane.tid ? "Thread" : "No thread");
}

/** 1, 2 or 5 times a power of ten. */
function roundStep(least: number): number {
	const power = 10 ** Math.floor(Math.log10(least));
	return ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power;
}

export class Timeline {
	readonly element: HTMLElement;
	private readonly surface = new ScrollingCanvas({ "aria-label": "Timeline", role: "img" }, (frame) =>
		this.paint(frame),
	);
	private readonly zoomButton: HTMLElement;
	private weights: Weights = { lanes: [], sum: new Float32Array() };
	private lanePeak = 0;
	private computedFor = "";
	private highlight: { sum: Float32Array; lanes: Map<number, Float32Array> } | undefined;
	private dragged: Interval | undefined;
	private trackWidth = 1;

	private readonly highlightSoon = debounced(highlightDelayMs, () => {
		const { selection, engine } = this.app;
		const weights = selection && engine.rowTimeline(selection, this.span, this.weights.sum.length);
		this.highlight = weights && {
			sum: weights.sum,
			lanes: new Map(weights.lanes.map((l) => [l.id, l.weights])),
		};
		this.surface.request();
	});

	constructor(private readonly app: App) {
		this.zoomButton = button({ class: "link" }, () => app.go({ span: this.nextSpan() }));
		this.element = element("section", "timeline", this.surface.element, this.zoomButton);
		const { canvas } = this.surface;
		canvas.addEventListener("pointerdown", (event) => this.press(event));
		canvas.addEventListener("pointermove", (event) => this.hover(event));
		canvas.addEventListener("pointerleave", hideTooltip);
		app.on("state", () => this.update());
		app.on("selection", () => this.element.hidden || this.highlightSoon());
	}

	private get whole(): Interval {
		return { left: this.app.metric.start, right: this.app.metric.end };
	}

	private get span(): Interval {
		return decodeInterval(this.app.state.span, this.whole);
	}

	private get range(): Interval | undefined {
		const { start, end } = this.app.state;
		if (this.dragged || !(start || end)) return this.dragged;
		return { left: start ? Number(start) : this.whole.left, right: end ? Number(end) : this.whole.right };
	}

	private get chosenThreads(): string[] {
		return this.app.state.thread.split(/\s*,\s*/).filter(Boolean);
	}

	/** With a single thread, the sum says it all. */
	private get lanes(): Lane[] {
		return this.weights.lanes.length > 1 ? this.weights.lanes : [];
	}

	private nextSpan(): string {
		const wanted = this.range ? encodeInterval(this.range, this.whole) : "";
		return wanted === this.app.state.span ? "" : wanted;
	}

	private update(): void {
		const { metric, profile, state } = this.app;
		this.element.hidden = profile.isDiff || !metric.hasTimes || metric.end <= metric.start;
		this.zoomButton.hidden = !this.range && !state.span;
		this.zoomButton.textContent = this.nextSpan() ? "Zoom to the range" : "Show the whole time";
		this.surface.request();
	}

	private compute(): void {
		const { state, metric, engine } = this.app;
		const { span } = this;
		const sampled = metric.period
			? (span.right - span.left) / (samplesPerBucket * metric.period)
			: Infinity;
		const buckets = Math.ceil(Math.min(this.trackWidth / pixelsPerBucket, sampled));
		const key = JSON.stringify([buckets, span, chosenBy(state)]);
		if (key === this.computedFor) return;
		this.computedFor = key;
		this.weights = engine.timeline(span, buckets);
		const totals = new Map(this.weights.lanes.map((lane) => [lane, sum(lane.weights)]));
		this.weights.lanes.sort((a, b) => (totals.get(b) ?? 0) - (totals.get(a) ?? 0));
		this.lanePeak = this.weights.lanes.reduce((most, lane) => Math.max(most, peak(lane.weights)), 0);
		this.highlight = undefined;
		if (this.app.selection) this.highlightSoon();
		const height = (lanes: number) => headHeight + Math.ceil(lanes * laneHeight);
		this.surface.contentHeight = height(this.lanes.length);
		this.element.style.setProperty(
			"--first-height",
			`${height(Math.min(this.lanes.length, lanesAtFirst))}px`,
		);
	}

	private xOf(ms: number): number {
		const { left, right } = this.span;
		return labelWidth + clamp((ms - left) / (right - left), 0, 1) * this.trackWidth;
	}

	private timeAt(event: MouseEvent): number {
		const { left, right } = this.span;
		return (
			left +
			clamp((this.surface.pointOf(event).x - labelWidth) / this.trackWidth, 0, 1) * (right - left)
		);
	}

	private paint(frame: Frame): void {
		const { context, width, height, scrollTop, style } = frame;
		this.trackWidth = Math.max(1, width - labelWidth - inset);
		this.compute();
		context.font = `11.5px ${style("sans")}`;
		const first = Math.floor(scrollTop / laneHeight);
		this.lanes.slice(first, first + Math.ceil(height / laneHeight)).forEach((lane, index) => {
			this.paintLane(frame, lane, headHeight + (first + index) * laneHeight - scrollTop);
		});
		context.fillStyle = style("page");
		context.fillRect(0, 0, width, headHeight);
		this.paintRuler(frame);
		const [only] = this.weights.lanes;
		if (only && !this.lanes.length)
			this.paintLabel(frame, laneName(only), only.tid, rulerHeight + sumHeight / 2);
		else this.paintLabel(frame, plural(this.lanes.length, "thread"), 0, rulerHeight + sumHeight / 2);
		const { sum: all } = this.weights;
		this.paintTrack(frame, [all, this.highlight?.sum], peak(all), headHeight, sumHeight);
		this.paintRange(frame);
	}

	private paintLane(frame: Frame, lane: Lane, top: number): void {
		const { context, style } = frame;
		const chosen = this.chosenThreads;
		const isChosen = chosen.includes(String(lane.tid)) || chosen.includes(lane.thread);
		if (isChosen) {
			context.fillStyle = style("accent-wash");
			context.fillRect(0, top, frame.width, laneHeight);
		}
		context.globalAlpha = chosen.length && !isChosen ? 0.4 : 1;
		this.paintLabel(frame, laneName(lane), lane.tid, top + laneHeight / 2);
		const layers = [lane.weights, this.highlight?.lanes.get(lane.id)];
		this.paintTrack(frame, layers, this.lanePeak, top + laneHeight, laneHeight);
		context.globalAlpha = 1;
	}

	private paintLabel({ context, style }: Frame, name: string, tid: number, middle: number): void {
		const number = tid ? String(tid) : "";
		const numberLeft = labelWidth - inset - context.measureText(number).width;
		context.fillStyle = style("muted");
		context.fillText(number, numberLeft, middle);
		context.save();
		context.beginPath();
		context.rect(0, middle - laneHeight / 2, numberLeft - inset / 2, laneHeight);
		context.clip();
		context.fillStyle = style("text");
		context.fillText(name, inset + 2, middle);
		context.restore();
	}

	/** The second layer is the selected row's part of the first. */
	private paintTrack(
		frame: Frame,
		layers: (Float32Array | undefined)[],
		most: number,
		bottom: number,
		height: number,
	) {
		const { context, style } = frame;
		context.fillStyle = style("line");
		context.fillRect(0, bottom - 1, frame.width, 1);
		const colors = [style(this.highlight ? "track-rest" : "track"), style("accent")];
		layers.forEach((weights, layer) => {
			context.fillStyle = colors[layer] ?? "";
			weights?.forEach((weight, bucket) => {
				if (weight <= 0) return;
				const x = (edge: number) =>
					Math.round(labelWidth + (edge / weights.length) * this.trackWidth);
				const rise = clamp((weight / most) * (height - 4), 1, height - 4);
				context.fillRect(x(bucket), bottom - 1 - rise, x(bucket + 1) - x(bucket), rise);
			});
		});
	}

	private paintRuler({ context, width, style }: Frame): void {
		const { left, right } = this.span;
		const step = roundStep(((right - left) * pixelsPerTick) / this.trackWidth);
		const first = Math.ceil(left / step);
		for (
			let count = 0;
			count <= this.trackWidth / pixelsPerTick && (first + count) * step <= right;
			count++
		) {
			const ms = (first + count) * step;
			const x = Math.round(this.xOf(ms));
			context.fillStyle = style("line");
			context.fillRect(x, 5, 1, headHeight - 5);
			context.fillStyle = style("muted");
			const text = time(ms, step, right);
			if (x + 5 + context.measureText(text).width <= width)
				context.fillText(text, x + 5, rulerHeight / 2 + 1);
		}
	}

	private paintRange({ context, width, height, style }: Frame): void {
		const { range } = this;
		if (!range) return;
		const [left, right] = [Math.round(this.xOf(range.left)), Math.round(this.xOf(range.right))];
		context.fillStyle = style("veil");
		context.fillRect(labelWidth, 0, left - labelWidth, height);
		context.fillRect(right, 0, width - right, height);
		const text = time(range.right - range.left);
		const tagWidth = context.measureText(text).width + inset;
		const tagLeft = clamp((left + right - tagWidth) / 2, labelWidth, width - tagWidth);
		context.fillStyle = style("accent");
		context.fillRect(left - 1, 0, 2, height);
		context.fillRect(right - 1, 0, 2, height);
		context.beginPath();
		context.roundRect(tagLeft, 3, tagWidth, rulerHeight - 5, 4);
		context.fill();
		context.fillStyle = style("on-accent");
		context.fillText(text, tagLeft + inset / 2, rulerHeight / 2 + 1);
	}

	private laneAt(event: MouseEvent): Lane | undefined {
		const { y } = this.surface.pointOf(event);
		if (y < headHeight) return undefined;
		return this.lanes[Math.floor((y - headHeight + this.surface.element.scrollTop) / laneHeight)];
	}

	/** If the pointer is on an edge of the range, the time of the other edge. */
	private oppositeEdge(event: MouseEvent): number | undefined {
		const { range } = this;
		const isOn = (ms: number) => Math.abs(this.xOf(ms) - this.surface.pointOf(event).x) <= grip;
		if (range && isOn(range.left)) return range.right;
		return range && isOn(range.right) ? range.left : undefined;
	}

	private hover(event: PointerEvent): void {
		const isOnLabel = this.surface.pointOf(event).x < labelWidth - grip;
		const onTrack = this.oppositeEdge(event) === undefined ? "text" : "ew-resize";
		this.surface.canvas.style.cursor = isOnLabel ? "pointer" : onTrack;
		const lane = isOnLabel && !event.buttons ? this.laneAt(event) : undefined;
		if (!lane?.tid) {
			hideTooltip();
			return;
		}
		showTooltip(event, [
			element("div", "name", `${laneName(lane)} (${lane.tid})`),
			element("div", {}, lane.pid ? `in ${lane.process} (${lane.pid})` : ""),
			element("div", "muted", "Click to see only this thread; with Ctrl, to add it."),
		]);
	}

	private chooseThread(event: MouseEvent): void {
		const tid = String(this.laneAt(event)?.tid || "");
		const chosen = this.chosenThreads;
		const others = event.ctrlKey || event.metaKey ? chosen.filter((each) => each !== tid) : [];
		const threads = chosen.includes(tid) || !tid ? others : [...others, tid];
		this.app.go({ thread: threads.join(",") });
	}

	private press(down: PointerEvent): void {
		if (this.surface.pointOf(down).x < labelWidth - grip) {
			if (down.button === 0) this.chooseThread(down);
			return;
		}
		const anchor = this.oppositeEdge(down) ?? this.timeAt(down);
		const { left, right } = this.span;
		const digits = clamp(Math.ceil(-Math.log10((right - left) / this.trackWidth)), 0, 6);
		const patch = () => ({
			start: this.dragged?.left.toFixed(digits) ?? "",
			end: this.dragged?.right.toFixed(digits) ?? "",
		});
		const finish = () => {
			const chosen = patch();
			this.dragged = undefined;
			this.app.go(chosen);
		};
		followPress(down, {
			drag: (event) => {
				const ms = this.timeAt(event);
				this.dragged = { left: Math.min(anchor, ms), right: Math.max(anchor, ms) };
				if (this.app.lastChangeMs < liveLimitMs) this.app.preview(patch());
				this.surface.request();
			},
			drop: finish,
			click: finish,
		});
	}
}
