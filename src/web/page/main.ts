import { rowActions, showRowMenu } from "./actions";
import { App } from "./app";
import { detailsBar } from "./details";
import { dispatchKey, element } from "./dom";
import { Engine } from "./engine";
import { clearFilters, filters } from "./filters";
import { header } from "./header";
import { showHelp } from "./help";
import { followSystemTheme, toggleTheme } from "./theme";
import { Timeline } from "./timeline";
import { Views } from "./views";
import { Wasm } from "./wasm";

/** After the first paint, and before anyone has typed a pattern. */
const restMs = 50;

/** The bytes of a block that put_blob() in page.c wrote. */
async function takeBlob(id: string): Promise<Uint8Array<ArrayBuffer>> {
	const block = document.getElementById(id);
	const text = atob(block?.textContent ?? "");
	block?.remove();
	const packed = new Uint8Array(text.length);
	for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
	const { readable, writable } = new DecompressionStream("gzip");
	const writer = writable.getWriter();
	const [unpacked] = await Promise.all([
		new Response(readable).arrayBuffer(),
		writer.write(packed),
		writer.close(),
	]);
	return new Uint8Array(unpacked);
}

function pressKey(app: App, views: Views, event: KeyboardEvent): void {
	if (event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select")) return;
	const actions = rowActions(app, app.selection).map(({ key, run }) => [key, run]);
	const tabs = views.offered.map((view, index) => [index + 1, () => views.choose(view)]);
	dispatchKey(event, {
		...Object.fromEntries([...actions, ...tabs]),
		"/": () => views.search.select(),
		n: () => views.findNext(),
		i: () => views.toggleInversion(),
		r: () => clearFilters(app),
		m: () => showRowMenu(app, innerWidth, innerHeight),
		t: () => toggleTheme(app),
		"[": () => history.back(),
		"]": () => history.forward(),
		"?": () => showHelp(app),
	});
}

function showFailure(cause: unknown): void {
	console.warn(cause);
	const words = cause instanceof Error ? cause.message : String(cause);
	const text = `stackclew cannot show this profile: ${words}. If the file was cut short or changed, export it again.`;
	document.body.prepend(element("p", { class: "problem", role: "alert" }, text));
}

async function start(): Promise<void> {
	const parsed = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
	const [wasm, data] = await Promise.all([
		takeBlob("engine").then(WebAssembly.compile).then(Wasm.start),
		parsed.then(() => takeBlob("profile")),
	]);
	const engine = new Engine(wasm);
	const app = new App(engine, engine.load(data));
	const views = new Views(app);
	const boxes = filters(app, () => views.panel.focus());
	document.body.replaceChildren(
		header(app),
		new Timeline(app).element,
		boxes,
		views.bar,
		views.stage,
		detailsBar(app),
	);
	addEventListener("keydown", (event) => pressKey(app, views, event));
	followSystemTheme(app);
	requestAnimationFrame(() => setTimeout(() => engine.prepare(), restMs));
}

addEventListener("error", (event) => event.error && showFailure(event.error));
start().catch(showFailure);
