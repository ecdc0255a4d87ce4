// The boxes that edit the query, its presets, and what has been drilled into.

import type { App } from "./app";
import { button, dispatchKey, element, icon, iconButton } from "./dom";
import { type QueryKey, queryKeys } from "./engine";
import { showMenuUnder } from "./popups";
import { decodeDrills, encodeDrills, type State } from "./state";

interface Field {
	title: string;
	example: string;
	about: string;
	isShort?: true;
}

const fields: Record<QueryKey, Field> = {
	"group-pats": {
		title: "Group",
		example: "libc*!->libc",
		about: "PATTERN->NAME renames frames; => keeps entry points",
	},
	"fold-pats": { title: "Fold", example: "malloc;free", about: "Frames whose samples go to their callers" },
	"fold-pct": {
		title: "Fold %",
		example: "0",
		about: "Folds what is smaller than this share",
		isShort: true,
	},
	"inc-pats": {
		title: "Include",
		example: "parse|lex",
		about: "Keeps the stacks that match every pattern",
	},
	"exc-pats": { title: "Exclude", example: "BROKEN", about: "Drops the stacks that match any pattern" },
	process: {
		title: "Process",
		example: "all",
		about: "Pids or names, with commas between them",
		isShort: true,
	},
	thread: {
		title: "Thread",
		example: "all",
		about: "Tids or names, with commas between them",
		isShort: true,
	},
	start: {
		title: "From",
		example: "ms",
		about: "The start of the time range, in milliseconds",
		isShort: true,
	},
	end: { title: "To", example: "ms", about: "The end of the time range, in milliseconds", isShort: true },
};

export function clearFilters(app: App): void {
	const cleared: Partial<State> = Object.fromEntries(queryKeys.map((key) => [key, ""]));
	app.go({ ...cleared, drill: "", span: "" });
}

function box(app: App, key: QueryKey, leave: () => void): HTMLElement {
	const { title, example, about, isShort } = fields[key];
	const input = element("input", {
		name: key,
		placeholder: example,
		spellcheck: "false",
		autocomplete: "off",
	});
	const label = element(
		"label",
		{ class: isShort ? "field short" : "field", title: about },
		element("span", {}, title),
		input,
	);
	const revert = () => {
		const isEdited = document.activeElement === input || !key.endsWith("-pats");
		const text = isEdited ? app.state[key] : app.engine.describe(app.state[key]);
		if (input.value !== text) input.value = text;
	};
	input.addEventListener("focus", revert);
	input.addEventListener("blur", revert);
	input.addEventListener("change", () => app.go({ [key]: input.value }));
	input.addEventListener("keydown", (event) =>
		dispatchKey(event, {
			Escape: () => {
				revert();
				leave();
			},
		}),
	);
	let shown: string | undefined;
	app.on("state", () => {
		if (shown !== app.state[key]) revert();
		shown = app.state[key];
		label.classList.toggle("is-set", shown !== "");
		label.hidden = (key === "start" || key === "end") && !app.metric.hasTimes && !shown;
		input.ariaInvalid = String(app.problem?.key === key);
	});
	return label;
}

function presets(app: App): HTMLElement {
	const open = () => {
		const items = app.engine.presets().map((preset) => ({
			title: preset.name,
			about: preset.about,
			isChecked: preset.isOn,
			run: () => app.edit(preset),
		}));
		showMenuUnder(opener, items);
	};
	const opener = button({ "aria-haspopup": "menu" }, open, "Presets", icon("down"));
	return opener;
}

function problems({ problem, found, focusError, isEmpty }: App): HTMLElement[] {
	const alert = (...children: (Node | string)[]) =>
		element("p", { class: "problem", role: "alert" }, icon("warning"), ...children);
	const emptiness = isEmpty && "The filters leave no sample.";
	const alerts = [emptiness, found.error && `Search: ${found.error}`, focusError].flatMap((text) =>
		text ? [alert(text)] : [],
	);
	if (!problem) return alerts;
	const [faulty = " ", ...rest] = problem.after;
	const marked = element("code", {}, problem.before, element("mark", {}, faulty), rest.join(""));
	marked.hidden = !problem.before && !problem.after;
	return [alert(`${fields[problem.key].title} is not applied: ${problem.error}`, marked), ...alerts];
}

function drillTrail(app: App): HTMLElement[] {
	const drills = decodeDrills(app.state.drill);
	const steps = drills.map(({ label, isExclusive }, index) => {
		const undo = iconButton("close", "Drill out", () =>
			app.go({ drill: encodeDrills(drills.slice(0, index)) }),
		);
		return element("span", "chip", isExclusive ? `${label} (self)` : label, undo);
	});
	return steps.length ? [element("p", "drills", element("span", "muted", "Drilled into"), ...steps)] : [];
}

/** `leave` gives the keyboard back to the view. */
export function filters(app: App, leave: () => void): HTMLElement {
	const clear = button({ title: "Clear all filters (r)" }, () => clearFilters(app), "Clear");
	const boxes = (Object.keys(fields) as QueryKey[]).map((key) => box(app, key, leave));
	const notices = element("div");
	app.on("state", () => {
		clear.disabled = !app.state.drill && queryKeys.every((key) => !app.state[key]);
		notices.replaceChildren(...problems(app), ...drillTrail(app));
	});
	return element("section", "filters", element("div", "boxes", presets(app), ...boxes, clear), notices);
}
