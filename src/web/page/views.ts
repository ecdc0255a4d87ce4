// The tabs, the search box, and the panel of the chosen view.

import type { App } from "./app";
import { Changes } from "./changes";
import { button, dispatchKey, element, icon } from "./dom";
import { FlameGraph } from "./flame";
import { percent, plural } from "./format";
import { ByName, CallerCallee } from "./lists";
import type { Panel } from "./panel";
import { hideTooltip } from "./popups";
import { Source } from "./source";
import { kindOf, needsFocus } from "./state";
import { Tree } from "./tree";
import { TrustPanel } from "./trust";

interface View {
	name: string;
	title: string;
	type: new (app: App) => Panel;
	isOffered?: (app: App) => boolean;
}

const flame: View = { name: "flame", title: "Flame graph", type: FlameGraph };

const allViews: View[] = [
	flame,
	{ name: "by-name", title: "By name", type: ByName },
	{ name: "tree", title: "Call tree", type: Tree },
	{ name: "caller-callee", title: "Caller–callee", type: CallerCallee },
	{ name: "callers", title: "Callers", type: Tree },
	{ name: "callees", title: "Callees", type: Tree },
	{ name: "changes", title: "Changes", type: Changes, isOffered: (app) => app.profile.isDiff },
	{ name: "source", title: "Source", type: Source, isOffered: (app) => app.profile.hasListings },
	{ name: "trust", title: "Trust", type: TrustPanel },
];

export class Views {
	readonly bar: HTMLElement;
	readonly stage = element("main", { role: "tabpanel" });
	readonly offered: View[];
	readonly search = element("input", {
		type: "search",
		placeholder: "Search",
		"aria-label": "Search",
		spellcheck: "false",
	});
	private readonly panels = new Map<View, Panel>();

	constructor(private readonly app: App) {
		this.offered = allViews.filter((view) => view.isOffered?.(app) ?? true);
		const tabs = element(
			"div",
			{ class: "tabs", role: "tablist" },
			...this.offered.map((view) => this.tab(view)),
		);
		this.bar = element("nav", {}, tabs, this.invertSwitch(), this.searchBox());
		app.on("state", () => this.update());
		app.on("selection", () => this.panel.showSelection?.());
	}

	get panel(): Panel {
		const panel = this.panels.get(this.current) ?? new this.current.type(this.app);
		this.panels.set(this.current, panel);
		return panel;
	}

	/** The views of one name take the selected one. */
	choose({ name: view }: View): void {
		const { selection, state } = this.app;
		const takesFocus = selection && needsFocus(kindOf({ ...state, view }));
		this.app.go(takesFocus ? { view, focus: selection.name } : { view });
		this.panel.focus();
	}

	toggleInversion(): void {
		if (this.canInvert) this.app.go({ invert: this.app.state.invert ? "" : "1" });
	}

	findNext(): void {
		if (this.app.found.count) this.panel.findNext?.();
	}

	private get current(): View {
		return this.offered.find((view) => view.name === this.app.state.view) ?? flame;
	}

	private get canInvert(): boolean {
		return this.current === flame || this.current.name === "tree";
	}

	private update(): void {
		const { panel } = this;
		if (!panel.element.isConnected) {
			hideTooltip();
			this.stage.replaceChildren(panel.element);
			panel.enter?.();
		}
		panel.update();
		if (document.activeElement === document.body) panel.focus();
	}

	private tab(view: View): HTMLElement {
		const tab = button({ role: "tab" }, () => this.choose(view), view.title);
		this.app.on("state", () => {
			tab.ariaSelected = String(view === this.current);
		});
		return tab;
	}

	private invertSwitch(): HTMLElement {
		const input = element("input", { type: "checkbox" });
		const label = element(
			"label",
			{ class: "switch", title: "Innermost frames first (i)" },
			input,
			"Invert",
		);
		input.addEventListener("change", () => this.toggleInversion());
		this.app.on("state", () => {
			input.checked = this.app.state.invert !== "";
			label.hidden = !this.canInvert;
		});
		return label;
	}

	private searchBox(): HTMLElement {
		const { app, search } = this;
		const outcome = element("output", "muted");
		search.addEventListener("input", () => app.amend({ find: search.value }));
		search.addEventListener("keydown", (event) =>
			dispatchKey(event, {
				Enter: () => this.findNext(),
				ArrowDown: () => this.panel.focus(),
				Escape: () => {
					app.amend({ find: "" });
					this.panel.focus();
				},
			}),
		);
		app.on("state", () => {
			const { found, state, profile } = app;
			if (search.value !== state.find) search.value = state.find;
			const share = found.count && !profile.isDiff ? ` · ${percent(found.percent)}` : "";
			outcome.value = state.find && !found.error ? plural(found.count, "name") + share : "";
		});
		return element("label", "field search", icon("search"), search, outcome);
	}
}
