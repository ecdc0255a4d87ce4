// Names that look like markup, a very deep stack, and damaged files and fragments.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { pageTest } from "./driver";
import { exported, newPath, serverSamples, writeProfile } from "./profiles";

const hostile: [name: string, shown?: string][] = [
	["</script><img src=x onerror=alert(1)>"],
	["<!--<script>alert(2)</script>"],
	["]]></title><image href='x'/>&amp;\""],
	["=cmd|'calc'!A0"],
	["a;b->c {d} %*"],
	["__proto__"],
	["red\u001b[31m\n\u202egpj.exe", "red\\x1b[31m\\x0a\\xe2\\x80\\xaegpj.exe"],
];
const hostileProfile = writeProfile(
	hostile.map(([name], time) => ({ stack: ["main", name], time, weight: 1 })),
);

pageTest("names stay text in tables, tooltips, filters and the URL", async (driver, page) => {
	const path = exported("html", hostileProfile, "--exc-pats=</script><b>");
	assert.doesNotMatch(readFileSync(path, "utf8"), /alert\(|<b>/);
	await driver.open(path);
	await page.mouse.move(...(await driver.flamePoint(2, 0.05)));
	assert.equal(await page.locator(".tooltip .name").textContent(), hostile[0]?.[0]);
	for (const [name, shown = name] of hostile) {
		await driver.jump({ view: "by-name" });
		await driver.line(shown).click();
		assert.equal(await driver.selectedName(), shown);
		await driver.press("c");
		assert.deepEqual(await driver.names(), ["main", shown]);
		await driver.press("Home", "d");
		assert.equal(await driver.total(), 1, shown);
		await driver.jump({ view: "by-name" });
		await driver.line(shown).click();
		await driver.press("x");
		assert.equal(await driver.total(), hostile.length - 1, shown);
	}
	assert.equal(await page.locator("img, image, b").count(), 0);
});

pageTest("names stay text in the SVG", async (_, page) => {
	await page.goto(`file://${exported("svg", hostileProfile)}`);
	const titles = await page.locator("g > title").allTextContents();
	assert.deepEqual(
		titles.slice(2),
		hostile.map(([name, shown = name]) => `${shown} (1 ms, 14.3%)`),
	);
	assert.equal(await page.locator("script, img, image, parsererror").count(), 0);
});

test("the SVG's boxes are as wide as their share of what the filters leave", () => {
	const weights = { "app!hot": 6, "app!cold": 2, "app!idle": 50 };
	const profile = writeProfile(
		Object.entries(weights).map(([name, weight]) => ({ stack: [name], time: 0, weight })),
	);
	const svg = readFileSync(exported("svg", profile, "--exc-pats=idle"), "utf8");
	const boxes = [...svg.matchAll(/<title>(\S+) .*? width="([\d.]+)"/g)];
	const whole = Number(boxes[0]?.[2]);
	assert.deepEqual(
		boxes.map(([, name, width]) => `${name} ${(Number(width) / whole).toFixed(2)}`),
		["ROOT 1.00", "app!hot 0.75", "app!cold 0.25"],
	);
});

pageTest("a stack 100,000 frames deep works in every view", async (driver, page) => {
	const depth = 100_000;
	const stack = Array.from({ length: depth - 1 }, (_, level) => (level % 2 ? "app!odd" : "app!even"));
	const profile = writeProfile([{ stack: [...stack, "app!leaf"], time: 1, weight: 3 }]);
	assert.equal(readFileSync(exported("svg", profile), "utf8").match(/<title>/g)?.length, depth + 1);
	await driver.open(exported("html", profile), "find=leaf");
	await driver.press("n");
	assert.equal(await driver.selectedName(), "app!leaf");
	assert.ok((await page.locator(".flame .canvas-window").evaluate((view) => view.scrollTop)) > 18 * depth);

	const lastLevel = () => page.locator(".line[aria-selected=true]").getAttribute("aria-level");
	await driver.press("3");
	assert.equal(await lastLevel(), String(depth + 1));
	assert.ok(await driver.line("app!leaf").locator(".label").isVisible());
	await driver.press("5", "Home", "*", "End");
	assert.deepEqual([await driver.selectedName(), await lastLevel()], ["ROOT", String(depth + 1)]);
	await driver.press("6", "Home", "*", "End");
	assert.equal(await driver.selectedName(), "app!leaf");
	await driver.jump({ view: "tree", invert: "1" });
	await driver.press("Home", "*", "End");
	assert.equal(await lastLevel(), String(depth + 1));
	await driver.jump({ view: "caller-callee", focus: "app!odd" });
	assert.deepEqual(await driver.names(), ["app!even", "app!odd", "app!even"]);
	await driver.jump({ view: "by-name" });
	assert.deepEqual(
		(await driver.rows()).map((row) => row.inclusive),
		[3, 3, 3, 3],
	);
});

const server = exported("html", writeProfile(serverSamples));

pageTest("a fragment of nonsense shows the whole profile and what was wrong", async (driver, page) => {
	await driver.open(server);
	const whole = await driver.total();
	const fragments: Record<string, string>[] = [
		{ view: "constructor", metric: "none", zoom: "9,-1", span: "x" },
		{
			drill: "row=0.99.7&view=tree row=4000000000&view=by-name %",
			zoom: "0,1e-320",
			span: "5,5.0000000000001",
		},
		{ start: "soon", "fold-pct": "1e999" },
		{ view: "callers", focus: "absent", find: "{" },
	];
	for (const fragment of fragments) {
		await driver.jump(fragment);
		assert.equal(await driver.total(), whole, JSON.stringify(fragment));
	}
	assert.match(
		(await page.getByRole("alert").allInnerTexts()).join(),
		/Search: .*brace.*no stack has 'absent'/s,
	);
});

pageTest("a range that cannot apply, or filters that leave nothing, say so", async (driver, page) => {
	const sums = newPath("folded");
	writeFileSync(sums, "main;work 3\n");
	await driver.open(exported("html", sums), "start=5");
	assert.match(await page.getByRole("alert").innerText(), /From is not applied: .*no times/);
	assert.equal(await driver.total(), 3);
	await driver.jump({ "inc-pats": "absent" });
	assert.equal(await page.getByRole("alert").innerText(), "The filters leave no sample.");
});

test("a page holds nothing of the processes that were not chosen", () => {
	const script = newPath("txt");
	const sample = (name: string, pid: number) =>
		`${name} ${pid}/${pid} 1.0${pid}: 1 cycles:\n\t10 ${name}_main (/bin/${name})\n\n`;
	writeFileSync(script, sample("secret", 1) + sample("shop", 2));
	const page = readFileSync(exported("html", script, "--process=shop"), "utf8");
	const held = gunzipSync(Buffer.from(page.match(/id="profile">([^<]*)/)?.[1] ?? "", "base64"));
	assert.deepEqual([held.includes("shop_main"), held.includes("secret")], [true, false]);
});

pageTest("a page that was cut short says so", async (driver, page) => {
	const cut = newPath("html");
	writeFileSync(cut, readFileSync(server).subarray(0, -200));
	await driver.open(cut);
	assert.match(await page.getByRole("alert").innerText(), /cut short.*export it again/);
});
