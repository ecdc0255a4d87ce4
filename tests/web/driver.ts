// Opens a page in the one browser, and reads it as a user would see it.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import type { Browser, Locator, Page } from "playwright-core";
import { launch } from "./chromium";
import type { ReportRow } from "./profiles";

let browser: Browser;
before(async () => {
	browser = await launch();
});
after(() => browser.close());

export class Driver {
	constructor(readonly page: Page) {}

	async open(path: string, fragment = ""): Promise<void> {
		await this.page.goto(`${pathToFileURL(path)}#${fragment}`);
		await this.page.locator("main, .problem").first().waitFor();
		await this.painted();
	}

	/** As if the fragment were edited by hand. */
	async jump(state: Record<string, string>): Promise<void> {
		await this.page.evaluate((fragment) => {
			location.hash = fragment;
		}, new URLSearchParams(state).toString());
		await this.painted();
	}

	async press(...keys: string[]): Promise<void> {
		for (const key of keys) await this.page.keyboard.press(key);
		await this.painted();
	}

	async painted(): Promise<void> {
		await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
	}

	async state(key: string): Promise<string | null> {
		return new URLSearchParams((await this.page.evaluate(() => location.hash)).slice(1)).get(key);
	}

	async total(): Promise<number> {
		return Number(await this.page.locator(".summary data").getAttribute("value"));
	}

	selectedName(): Promise<string | null> {
		return this.page.locator(".details .name").textContent();
	}

	line(name: string): Locator {
		return this.page.getByRole("row").filter({ has: this.page.getByTitle(name, { exact: true }) });
	}

	/** Every line of the view's tables, found by scrolling through them. */
	rows(): Promise<ReportRow[]> {
		return this.page.evaluate(() =>
			[...document.querySelectorAll(".table")].flatMap((table) => {
				const lines = new Map<string, ReportRow>();
				for (let top = 0; top < table.scrollHeight; top += table.clientHeight) {
					table.scrollTop = top;
					table.dispatchEvent(new Event("scroll"));
					for (const line of table.querySelectorAll<HTMLElement>(".line")) {
						const [inclusive = 0, exclusive = 0, inclusive_count = 0] = [
							...line.querySelectorAll("data"),
						].map((data) => Number(data.value));
						const name = line.querySelector<HTMLElement>(".label")?.title ?? "";
						const depth = line.ariaLevel && { depth: Number(line.ariaLevel) - 1 };
						lines.set(line.style.top, { name, inclusive, exclusive, inclusive_count, ...depth });
					}
				}
				return [...lines.values()];
			}),
		);
	}

	async names(): Promise<string[]> {
		return (await this.rows()).map((row) => row.name);
	}

	/** A point of the flame graph, by its level and its share of the width. */
	async flamePoint(depth: number, share: number): Promise<[number, number]> {
		await this.painted();
		const [margin, levelHeight] = [8, 19];
		const box = await this.page.locator(".flame canvas").boundingBox();
		assert.ok(box);
		return [
			box.x + margin + share * (box.width - 2 * margin),
			box.y + margin + (depth + 0.5) * levelHeight,
		];
	}

	async flameColor(depth: number, share: number): Promise<number[]> {
		return this.page.locator(".flame canvas").evaluate(
			(canvas: HTMLCanvasElement, [x, y]) => {
				const { left, top } = canvas.getBoundingClientRect();
				const aboveLabel = 7;
				return [
					...(canvas.getContext("2d")?.getImageData(x - left, y - top - aboveLabel, 1, 1).data ??
						[]),
				];
			},
			await this.flamePoint(depth, share),
		);
	}
}

/** Each test also fails on any error of a script, dialog, refusal by the page's policy, or request. */
export function pageTest(name: string, body: (driver: Driver, page: Page) => Promise<void>): void {
	test(name, async () => {
		const page = await browser.newPage({
			viewport: { width: 1280, height: 720 },
			reducedMotion: "reduce",
		});
		page.setDefaultTimeout(20_000);
		const mishaps: string[] = [];
		page.on("pageerror", (error) => mishaps.push(String(error.stack)));
		page.on("console", (message) => message.type() === "error" && mishaps.push(message.text()));
		page.on("dialog", (dialog) => mishaps.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
		page.on("request", (request) => {
			if (!request.isNavigationRequest() || !request.url().startsWith("file:"))
				mishaps.push(request.url());
		});
		try {
			await body(new Driver(page), page);
		} finally {
			await page.close();
			assert.deepEqual(mishaps, []);
		}
	});
}
