// The focus's source beside its instructions, with the samples of each line.

import type { App } from "./app";
import { bar, figure } from "./columns";
import { element } from "./dom";
import { type Line, LineKind, type Listing } from "./engine";
import type { Panel } from "./panel";

export class Source implements Panel {
	readonly element = element("div", { class: "source", tabindex: "0" });
	private shown = -1;

	constructor(private readonly app: App) {
		this.element.addEventListener("click", (event) => {
			const line = event.target instanceof Element ? event.target.closest<HTMLElement>(".line") : null;
			if (line) this.markLine(line);
		});
	}

	update(): void {
		const { engine, resultVersion } = this.app;
		if (this.shown === resultVersion) return;
		this.shown = resultVersion;
		const source = engine.listing(false);
		if (!source.lines.length) {
			const text = `This page lists only the hottest functions, and ${source.name} is not among them.`;
			this.element.replaceChildren(element("p", "note", text));
			return;
		}
		this.element.replaceChildren(
			this.pane(source.name, source),
			this.pane("Instructions", engine.listing(true)),
		);
		for (const hottest of this.element.querySelectorAll(".hottest"))
			hottest.scrollIntoView({ block: "center", inline: "start" });
	}

	focus(): void {
		this.element.querySelector("section")?.focus();
	}

	private pane(title: string, { notes, lines }: Listing): HTMLElement {
		const heading = (style: string, text: string) => element("div", style, text);
		const head = element(
			"div",
			"head",
			heading("weight", "Total"),
			heading("weight", "Self"),
			heading("", title),
		);
		const most = lines.reduce((weight, line) => Math.max(weight, line.inclusive), 0);
		const hottest = lines.find((line) => line.inclusive === most);
		const pane = element(
			"section",
			{ tabindex: "0" },
			head,
			...notes.map((note) => element("p", "aside", note)),
		);
		for (const line of lines) {
			const shown = pane.appendChild(this.line(line));
			shown.classList.toggle("hottest", line === hottest);
			shown.style.setProperty("--heat", `${most && (100 * line.inclusive) / most}%`);
		}
		return pane;
	}

	private line(line: Line): HTMLElement {
		if (line.kind === LineKind.File) return element("p", "aside", line.text);
		if (line.kind === LineKind.Gap) return element("p", "aside", "⋯");
		const weight = (value: number, share: number) =>
			element(
				"div",
				"weight",
				...(value ? [figure(value, this.app.format.weight(value)), bar(this.app, share)] : []),
			);
		return element(
			"div",
			{ class: line.inclusive ? "line" : "line cold", "data-line": String(line.line) },
			weight(line.inclusive, line.inclusivePercent),
			weight(line.exclusive, line.exclusivePercent),
			element("div", "place", line.kind === LineKind.Source ? String(line.line || "?") : line.address),
			element("div", "code", line.text, element("span", "module", line.inlined)),
		);
	}

	/** Marks a line of the source together with its instructions. */
	private markLine(clicked: HTMLElement): void {
		for (const line of this.element.querySelectorAll<HTMLElement>(".line"))
			line.ariaSelected = String(line.dataset.line === clicked.dataset.line);
		for (const pane of this.element.children)
			if (!pane.contains(clicked))
				pane.querySelector("[aria-selected=true]")?.scrollIntoView({
					block: "nearest",
					inline: "start",
				});
	}
}
