import { rowActions } from "./actions";
import type { App } from "./app";
import { element, iconButton } from "./dom";

type Entries = [keys: string, meaning: string][];

const everywhere: Entries = [
	["1…8", "Choose a view"],
	["/", "Search"],
	["n", "Next match"],
	["i", "Invert the graph or tree"],
	["r", "Clear all filters"],
	["[ ]", "Back, forward"],
	["m", "The selection's menu"],
	["t", "Light or dark"],
];

const moving: Entries = [
	["↑ ↓ ← →", "Move; close and open"],
	["*", "Open all under a row"],
	["Enter", "Zoom to a box; focus on a row"],
	["Double-click", "The same"],
	["+ - Ctrl+wheel", "Zoom in and out"],
	["Drag", "Pan; set the time range"],
	["Esc", "Reset the zoom; deselect"],
];

const patterns: Entries = [
	["*", "Any text"],
	["%", "Letters, digits, _ . and ?"],
	["^", "The start of the name"],
	["a|b", "Either"],
	["a;b", "Several patterns"],
	["@regex", "A regular expression"],
	["{%}!->$1", "Group: rename"],
	["{%}!=>$1", "Group: keep entry points"],
];

function section(title: string, entries: Entries): HTMLElement {
	const lines = entries.map(([keys, meaning]) =>
		element(
			"div",
			{},
			element("dt", {}, ...keys.split(" ").map((key) => element("kbd", {}, key))),
			element("dd", {}, meaning),
		),
	);
	return element("section", {}, element("h2", {}, title), element("dl", {}, ...lines));
}

export function showHelp(app: App): void {
	const actions = rowActions(app, undefined).map(({ key = "", title }): Entries[number] => [key, title]);
	const sections = element(
		"div",
		"sections",
		section("Everywhere", everywhere),
		section("Graph and tables", moving),
		section("On the selection", actions),
		section("Patterns", patterns),
	);
	const dialog = element("dialog", { class: "help", "aria-label": "Help" }, sections);
	dialog.append(iconButton("close", "Close", () => dialog.close()));
	dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
	dialog.addEventListener("keydown", (event) => event.stopPropagation());
	dialog.addEventListener("close", () => dialog.remove());
	document.body.append(dialog);
	dialog.showModal();
}
