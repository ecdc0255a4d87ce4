// measure.ts PAGE ROUNDS SPEEDSCOPE_FILE ROUNDS: prints, as JSON, what the page and speedscope take in Chromium.
// A time that was not measured is null.

import { pathToFileURL } from "node:url";
import { type Browser, errors, type Page } from "playwright-core";
import { launch } from "../../tests/web/chromium";

const viewport = { width: 1440, height: 900 };
const patienceMs = 15_000;
const gestureFrames = 40;

/** Each starts from the unfiltered flame graph. */
const changes: Record<string, Record<string, string>> = {
	exclude: { "exc-pats": "alloc|17" },
	"group by module": { "group-pats": "{%}!->module $1" },
	fold: { "fold-pats": "part1" },
	"Fold %": { "fold-pct": "1" },
	"time range": { start: "100", end: "900" },
	search: { find: "a*1" },
	invert: { invert: "1" },
	"by name": { view: "by-name" },
	"call tree": { view: "tree" },
	callers: { view: "callers" },
};

/**
 * One yardstick for both: the end of the task in which a canvas first gets text once the title names the
 * file. The time between a page's loading and its being handed a file is not counted.
 */
function watchFirstPaint(): void {
	let idleMs = 0;
	addEventListener("load", () => {
		const loadedAt = performance.now();
		addEventListener(
			"change",
			() => {
				idleMs = performance.now() - loadedAt;
			},
			{ capture: true },
		);
	});
	const { fillText } = CanvasRenderingContext2D.prototype;
	CanvasRenderingContext2D.prototype.fillText = function (...values) {
		if (document.title.includes(" ")) {
			CanvasRenderingContext2D.prototype.fillText = fillText;
			setTimeout(() => console.log(`painted ${performance.now() - idleMs}`));
		}
		fillText.apply(this, values);
	};
}

async function open(browser: Browser, path: string, file?: string): Promise<{ page: Page; paintMs: number }> {
	const page = await browser.newPage({ viewport });
	page.setDefaultTimeout(patienceMs);
	await page.addInitScript(watchFirstPaint);
	const painted = page
		.waitForEvent("console", (line) => line.text().startsWith("painted"))
		.then((line) => Number(line.text().split(" ")[1]))
		.catch((error) =>
			file && error instanceof errors.TimeoutError ? patienceMs : Promise.reject(error),
		);
	await page.goto(pathToFileURL(path).href);
	if (file) await page.setInputFiles("#file", file);
	return { page, paintMs: await painted };
}

async function firstPaintMs(browser: Browser, path: string, file?: string): Promise<number> {
	const { page, paintMs } = await open(browser, path, file);
	await page.close();
	return paintMs;
}

function show(page: Page, state: Record<string, string>): Promise<unknown> {
	return page.evaluate(async (fragment) => {
		history.replaceState(null, "", `#${fragment}`);
		dispatchEvent(new PopStateEvent("popstate"));
		await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
	}, new URLSearchParams(state).toString());
}

function gesture(page: Page, kind: "zoom" | "scroll"): Promise<void> {
	return page.evaluate(
		async ([kind, frames]) => {
			const view = document.querySelector("main .canvas-window, main .table");
			for (let frame = 0; frame < frames; frame++) {
				const pinch = { ctrlKey: true, deltaY: -15, clientX: innerWidth / 3, cancelable: true };
				if (kind === "zoom")
					view?.querySelector("canvas")?.dispatchEvent(new WheelEvent("wheel", pinch));
				else view?.scrollBy(0, frame < frames / 2 ? 40 : -40);
				await new Promise(requestAnimationFrame);
			}
		},
		[kind, gestureFrames] as const,
	);
}

/** CPU time of the page's main thread: script, layout and painting. */
async function interactions(page: Page): Promise<Record<string, Record<string, number>>> {
	const session = await page.context().newCDPSession(page);
	await session.send("Performance.enable", { timeDomain: "threadTicks" });
	const clock = async () => {
		const { metrics } = await session.send("Performance.getMetrics");
		return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
	};
	const cost = async (from: Record<string, string>, action: () => Promise<unknown>) => {
		await show(page, from);
		const before = await clock();
		await action();
		return (await clock()) - before;
	};
	const changeMs: Record<string, number> = {};
	for (const [name, state] of Object.entries(changes))
		changeMs[name] = await cost({}, () => show(page, state));
	await show(page, { view: "by-name", end: "1e9" });
	const before = await clock();
	await page.evaluate(async () => {
		while (!document.querySelector(".chart")) await new Promise((done) => setTimeout(done, 50));
	});
	changeMs["then the When column"] = (await clock()) - before;
	const frameMs = {
		"scroll the flame graph": (await cost({}, () => gesture(page, "scroll"))) / gestureFrames,
		"scroll By Name": (await cost({ view: "by-name" }, () => gesture(page, "scroll"))) / gestureFrames,
		"zoom the flame graph": (await cost({}, () => gesture(page, "zoom"))) / gestureFrames,
	};
	return { changeMs, frameMs };
}

async function main(path = "", rounds = "1", peerFile = "", peerRounds = "0"): Promise<void> {
	const browser = await launch();
	try {
		const speedscope = require.resolve("speedscope/dist/release/index.html");
		let [paintMs, peerMs] = [Infinity, Infinity];
		// In turns, so that a change of the machine's load meets both.
		for (let round = 0; round < Number(rounds); round++) {
			paintMs = Math.min(paintMs, await firstPaintMs(browser, path));
			if (round < Number(peerRounds))
				peerMs = Math.min(peerMs, await firstPaintMs(browser, speedscope, peerFile));
		}
		const { page } = await open(browser, path);
		console.log(
			JSON.stringify({
				paintMs,
				peerMs,
				peerGaveUp: peerMs === patienceMs,
				...(await interactions(page)),
			}),
		);
	} finally {
		await browser.close();
	}
}

void main(...process.argv.slice(2));
