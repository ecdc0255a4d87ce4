import { element } from "./dom";

export interface Frame {
	context: CanvasRenderingContext2D;
	width: number;
	height: number;
	scrollTop: number;
	/** The value of a custom property of the style sheet. */
	style: (name: string) => string;
}

/** A canvas the size of its window, on a picture of any height that scrolls natively. */
export class ScrollingCanvas {
	readonly element: HTMLElement;
	readonly canvas = element("canvas");
	private readonly content = element("div", "canvas-content", this.canvas);
	private isRequested = false;

	constructor(
		attributes: Record<string, string>,
		private readonly paint: (frame: Frame) => void,
	) {
		this.element = element("div", attributes, this.content);
		this.element.classList.add("canvas-window");
		this.element.addEventListener("scroll", () => this.request());
		new ResizeObserver(() => this.draw()).observe(this.element);
	}

	set contentHeight(height: number) {
		this.content.style.height = `${height}px`;
	}

	request(): void {
		if (this.isRequested) return;
		this.isRequested = true;
		requestAnimationFrame(() => this.isRequested && this.draw());
	}

	/** Where the pointer is in the window. */
	pointOf(event: MouseEvent): { x: number; y: number } {
		const { left, top } = this.element.getBoundingClientRect();
		return { x: event.clientX - left, y: event.clientY - top };
	}

	private draw(): void {
		this.isRequested = false;
		const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
		const context = this.canvas.getContext("2d", { alpha: false });
		if (!width || !height || !context) return;
		const scale = devicePixelRatio;
		const [pixelsAcross, pixelsDown] = [Math.round(width * scale), Math.round(height * scale)];
		if (this.canvas.width !== pixelsAcross || this.canvas.height !== pixelsDown) {
			Object.assign(this.canvas, { width: pixelsAcross, height: pixelsDown });
			Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
		}
		const computed = getComputedStyle(this.element);
		const style = (name: string) => computed.getPropertyValue(`--${name}`);
		context.setTransform(scale, 0, 0, scale, 0, 0);
		context.textBaseline = "middle";
		context.fillStyle = style("page");
		context.fillRect(0, 0, width + 1, height + 1);
		this.paint({ context, width, height, scrollTop, style });
	}
}

/** Follows a press of the main button. It becomes a drag once it has moved a little; else it is a click. */
export function followPress(
	down: PointerEvent,
	handlers: { drag: (event: PointerEvent) => void; drop: () => void; click: () => void },
): void {
	if (down.button !== 0) return;
	const slack = 3;
	const finished = new AbortController();
	const { signal } = finished;
	let isDragging = false;
	const move = (event: PointerEvent) => {
		isDragging ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > slack;
		if (isDragging) handlers.drag(event);
	};
	const end = (event: PointerEvent) => {
		finished.abort();
		if (isDragging) handlers.drop();
		else if (event.type === "pointerup") handlers.click();
	};
	addEventListener("pointermove", move, { signal });
	addEventListener("pointerup", end, { signal });
	addEventListener("pointercancel", end, { signal });
}
