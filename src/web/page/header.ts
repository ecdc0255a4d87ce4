// The top line: what the profile is, what it adds up to, and how far it can be trusted.

import type { App } from "./app";
import { verdict } from "./changes";
import { button, element, icon, iconButton } from "./dom";
import type { Totals } from "./engine";
import { plural } from "./format";
import { showHelp } from "./help";
import { toggleTheme } from "./theme";
import { mood } from "./trust";

function metricChoice(app: App): HTMLElement {
	const { metrics } = app.profile;
	const choice = element(
		"select",
		{ "aria-label": "Metric" },
		...metrics.map((name) => new Option(name, name)),
	);
	choice.hidden = metrics.length < 2;
	choice.addEventListener("change", () => app.go({ metric: choice.value }));
	app.on("state", () => {
		choice.value = app.metric.name;
	});
	return choice;
}

function summary(app: App): HTMLElement {
	const line = element("div", "summary");
	let shown: Totals | undefined;
	app.on("state", () => {
		if (shown === app.totals) return;
		shown = app.totals;
		const { totals, format, metric, profile } = app;
		const total = element("data", { value: String(totals.weight) }, format.total(totals.weight));
		const name = profile.metrics.length < 2 ? metric.name : "";
		const about = profile.isDiff
			? `${format.share(totals.percent)} against the baseline:`
			: plural(totals.count, "sample");
		line.replaceChildren(total, element("span", {}, name), element("span", "muted", about));
		if (!profile.isDiff) return;
		const change = app.engine.totalChange();
		line.append(
			change.isInconclusive
				? element("span", "tag doubtful", "too few samples to tell")
				: verdict(change.total),
		);
	});
	return line;
}

function trustBadge(app: App): HTMLElement {
	const badge = button({ hidden: "" }, () => app.go({ view: "trust" }));
	let assessed: string | undefined;
	const show = () => {
		if (assessed === app.metric.name) return;
		assessed = app.metric.name;
		const trust = app.engine.trust(app.profile.isDiff ? 1 : 0);
		const [className, mark] = mood(trust);
		Object.assign(badge, { className: `badge ${className}`, title: trust.headline, hidden: false });
		badge.replaceChildren(mark, element("span", {}, trust.headline));
	};
	// It takes a pass over the stacks, which the first paint should not wait for.
	app.on("state", () => requestAnimationFrame(() => setTimeout(show)));
	return badge;
}

export function header(app: App): HTMLElement {
	const { title, command } = app.profile;
	document.title = `${title} – stackclew`;
	return element(
		"header",
		{},
		element("span", { class: "logo", title: "stackclew" }, icon("clew")),
		iconButton("back", "Back", () => history.back()),
		iconButton("forward", "Forward", () => history.forward()),
		element("h1", {}, title),
		element("span", { class: "command muted", title: command }, command),
		metricChoice(app),
		summary(app),
		trustBadge(app),
		iconButton("theme", "Light or dark (t)", () => toggleTheme(app)),
		iconButton("help", "Help (?)", () => showHelp(app)),
	);
}
