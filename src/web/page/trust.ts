// Can I trust this profile?

import type { App } from "./app";
import { element, icon } from "./dom";
import type { Trust } from "./engine";
import { percent } from "./format";
import type { Panel } from "./panel";

/** In the order of enum clew_topic. */
const topics = ["Coverage", "Lost samples", "Throttling", "Broken stacks", "Unnamed frames", "Note"];

/** The class and icon that go with the headline. A file without verdicts earns neither praise nor blame. */
export function mood(trust: Trust): [className: string, icon: SVGElement] {
	if (trust.isDoubtful) return ["doubtful", icon("warning")];
	return Number.isNaN(trust.wholePercent) ? ["unknown", icon("help")] : ["sound", icon("check")];
}

function findings(trust: Trust): HTMLElement {
	const line = (tag: "th" | "td", ...texts: string[]) =>
		element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
	const lines = trust.findings.map((f) =>
		line("td", topics[f.topic] ?? "", percent(f.percent), f.what, f.module, f.remedy),
	);
	if (!lines.length) return element("p", "muted", "Nothing is known to be missing.");
	return element("table", {}, line("th", "Topic", "Share", "What", "Module", "Remedy"), ...lines);
}

function report(title: string, trust: Trust): HTMLElement {
	const card = (value: number, about: string) =>
		element(
			"div",
			"card",
			element("strong", {}, percent(value) || "unknown"),
			element("span", "muted", about),
		);
	return element(
		"section",
		{},
		element("h2", {}, title),
		element("p", ...mood(trust), trust.headline),
		element(
			"div",
			"cards",
			card(trust.wholePercent, "of stacks are whole"),
			card(trust.namedPercent, "of samples end in a named frame"),
		),
		findings(trust),
	);
}

export class TrustPanel implements Panel {
	readonly element = element("div", { class: "trust", tabindex: "0" });

	constructor(private readonly app: App) {}

	update(): void {
		const titles = this.app.profile.isDiff ? ["Before", "After"] : ["Can I trust this profile?"];
		this.element.replaceChildren(
			...titles.map((title, part) => report(title, this.app.engine.trust(part))),
		);
	}

	focus(): void {
		this.element.focus();
	}
}
