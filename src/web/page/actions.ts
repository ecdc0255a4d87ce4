// What can be done with a row, from its menu or by a key.

import type { App } from "./app";
import { Action, type Row } from "./engine";
import { type MenuItem, showMenu } from "./popups";
import { decodeDrills, encodeDrills } from "./state";

const drillLabelColumns = 32;

function drill(app: App, row: Row, isExclusive: boolean): void {
	const { label } = app.engine.row(row.kind, row.id, drillLabelColumns);
	const step = { state: app.state, ranks: app.engine.path(row).ranks, isExclusive, label };
	const drills = [...decodeDrills(app.state.drill), step];
	app.go({ drill: encodeDrills(drills), "inc-pats": "", "exc-pats": "" });
}

/** Without a row, the items can be listed but not run. */
export function rowActions(app: App, row: Row | undefined): MenuItem[] {
	const focus = (view: string) => row && (() => app.go({ view, focus: row.name }));
	const change = (action: Action) => {
		const edit = row && app.engine.applyAction(action, row);
		return edit && (() => app.edit(edit));
	};
	const hasOwnSamples = row && (row.exclusive !== 0 || undefined);
	return [
		{ title: "Show callers and callees", key: "c", run: focus("caller-callee") },
		{ title: "Show the tree of callers", key: "<", run: focus("callers") },
		{ title: "Show the tree of callees", key: ">", run: focus("callees") },
		...(app.profile.hasListings ? [{ title: "Show its source", key: "s", run: focus("source") }] : []),
		{ title: "Drill into", key: "d", run: row && (() => drill(app, row, false)), startsGroup: true },
		{
			title: "Drill into its self samples",
			key: "D",
			run: hasOwnSamples && (() => drill(app, row, true)),
		},
		{ title: "Fold into its caller", key: "f", run: change(Action.Fold), startsGroup: true },
		{ title: "Fold its module", key: "F", run: change(Action.FoldModule) },
		{ title: "Group its module", key: "g", run: change(Action.GroupModule) },
		{ title: "Ungroup its module", key: "G", run: change(Action.Ungroup) },
		{ title: "Include only stacks with it", key: "o", run: change(Action.Include), startsGroup: true },
		{ title: "Exclude stacks with it", key: "x", run: change(Action.Exclude) },
		{
			title: "Copy its name",
			key: "y",
			run: row && (() => navigator.clipboard.writeText(row.name)),
			startsGroup: true,
		},
	];
}

export function showRowMenu(app: App, x: number, y: number): void {
	if (app.selection) showMenu(x, y, rowActions(app, app.selection));
}
