// Text reaches the document only as text nodes and attribute values, never as markup.

export type Child = Node | string;
type Attributes = Record<string, string>;

function withAttributes<E extends Element>(node: E, attributes: Attributes): E {
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
	return node;
}

/** A string in place of the attributes is the class. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
	tag: Tag,
	attributes: Attributes | string = {},
	...children: Child[]
): HTMLElementTagNameMap[Tag] {
	const node = document.createElement(tag);
	node.append(...children);
	return withAttributes(node, typeof attributes === "string" ? { class: attributes } : attributes);
}

export function button(attributes: Attributes, onClick: () => void, ...children: Child[]): HTMLButtonElement {
	const node = element("button", attributes, ...children);
	node.addEventListener("click", onClick);
	return node;
}

export function drawing(className: string, viewBox: string, path: string): SVGElement {
	const namespace = "http://www.w3.org/2000/svg";
	const svg = document.createElementNS(namespace, "svg");
	svg.append(withAttributes(document.createElementNS(namespace, "path"), { d: path }));
	return withAttributes(svg, {
		class: className,
		viewBox,
		preserveAspectRatio: "none",
		"aria-hidden": "true",
	});
}

const icons = {
	back: "M10 3 5 8l5 5",
	forward: "m6 3 5 5-5 5",
	down: "m4 6 4 4 4-4",
	close: "m4.5 4.5 7 7m0-7-7 7",
	check: "m3.5 8.5 3 3 6-7",
	warning: "M8 2 1.5 13.5h13zM8 6.5v3m0 2v.01",
	search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9m3.3 7.8 3.2 3.2",
	theme: "M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7",
	help: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M6.2 6.3a1.8 1.8 0 1 1 1.8 2v.9m0 2.2v.01",
	clew: "M8 8a1 1 0 0 1 2 0 2.3 2.3 0 0 1-4.6 0 3.6 3.6 0 0 1 7.2 0A5 5 0 0 1 2.5 8C2.5 4 5 1.5 9 1.5",
};

export function icon(name: keyof typeof icons): SVGElement {
	return drawing("icon", "0 0 16 16", icons[name]);
}

export function iconButton(name: keyof typeof icons, title: string, onClick: () => void): HTMLButtonElement {
	return button({ class: "plain", title, "aria-label": title }, onClick, icon(name));
}

const colorStyles = new Map<number, string>();

/** The CSS for 0xRRGGBB. */
export function colorStyle(color: number): string {
	let style = colorStyles.get(color);
	if (!style) {
		style = `#${color.toString(16).padStart(6, "0")}`;
		colorStyles.set(color, style);
	}
	return style;
}

export function swatch(color: number): HTMLElement {
	return element("span", { class: "swatch", style: `background:${colorStyle(color)}` });
}

export function clamp(value: number, low: number, high: number): number {
	return Math.max(low, Math.min(value, high));
}

/** Puts a fixed element at a point of the window, or as near as it fits. */
export function placeAt(node: HTMLElement, x: number, y: number, gap = 0): void {
	const margin = 6;
	const { offsetWidth: width, offsetHeight: height } = node;
	const left = clamp(x + gap, margin, innerWidth - width - margin);
	const top = y + gap + height + margin > innerHeight ? Math.max(margin, y - gap - height) : y + gap;
	node.style.translate = `${left}px ${top}px`;
}

/** Calls `action` once `delay` milliseconds have passed without another call. */
export function debounced(delay: number, action: () => void): () => void {
	let timer = 0;
	return () => {
		clearTimeout(timer);
		timer = window.setTimeout(action, delay);
	};
}

/** Runs the entry of `keys` for a key pressed without Ctrl, Alt or Meta. */
export function dispatchKey(event: KeyboardEvent, keys: Record<string, () => void>): void {
	const action = keys[event.key];
	if (!action || event.ctrlKey || event.altKey || event.metaKey || event.defaultPrevented) return;
	event.preventDefault();
	action();
}
