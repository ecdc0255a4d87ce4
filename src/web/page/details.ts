// One row in full: in the flame graph's tooltip, and in the bar at the foot of the page.

import { rowActions } from "./actions";
import type { App } from "./app";
import { button, type Child, element, icon, swatch } from "./dom";
import type { Row } from "./engine";
import { count } from "./format";
import { showMenuUnder } from "./popups";

function figures(app: App, row: Row): HTMLElement {
	const { format } = app;
	const figure = (title: string, value: string, share = "") =>
		element("div", {}, element("dt", {}, title), element("dd", {}, value), element("dd", "muted", share));
	const weight = (title: string, value: number, share: number) =>
		figure(title, format.withUnit(format.weight(value)), format.share(share));
	const list = element("dl", "figures");
	if (app.profile.isDiff) {
		const { before, after } = app.engine.sides(row);
		list.append(
			figure("Before", format.withUnit(format.amount(before))),
			figure("After", format.withUnit(format.amount(after))),
		);
	}
	list.append(
		weight("Total", row.inclusive, row.inclusivePercent),
		weight("Self", row.exclusive, row.exclusivePercent),
	);
	if (!app.profile.isDiff) list.append(figure("Samples", count(row.count)));
	return list;
}

export function rowTooltip(app: App, row: Row): Child[] {
	const module = row.module ? [element("div", "muted", swatch(row.color), row.module)] : [];
	return [element("div", "name", row.label), ...module, figures(app, row)];
}

export function detailsBar(app: App): HTMLElement {
	const bar = element("footer", { class: "details", "aria-live": "polite" });
	const show = () => {
		const row = app.selection;
		if (!row) {
			const hint =
				"Click a row or box to select it. Right-click to fold, group or exclude it. Press ? for keys.";
			bar.replaceChildren(element("span", "muted", hint));
			return;
		}
		const actions = button(
			{},
			() => showMenuUnder(actions, rowActions(app, row)),
			"Actions",
			icon("down"),
		);
		const name = element("span", { class: "name", title: row.name }, row.name);
		bar.replaceChildren(swatch(row.color), name, figures(app, row), actions);
	};
	app.on("selection", show);
	return bar;
}
