// The mouse, the keyboard and the history.

import assert from "node:assert/strict";
import { pageTest } from "./driver";
import { exported, report, serverSamples, writeProfile } from "./profiles";

const profile = writeProfile(serverSamples);
const server = exported("html", profile);
const whole = report(profile);
const inclusive = (name: string) => whole.rows.find((row) => row.name === name)?.inclusive;

pageTest("the flame graph selects, zooms, inverts and follows the keys", async (driver, page) => {
	await driver.open(server);
	const nameAt = async (depth: number, share: number) => {
		await page.mouse.click(...(await driver.flamePoint(depth, share)));
		return driver.selectedName();
	};
	assert.equal(await nameAt(2, 0.95), "Thread (12)");
	await page.mouse.dblclick(...(await driver.flamePoint(5, 0.1)));
	await driver.painted();
	assert.equal(await nameAt(5, 0.99), "server!render");
	await driver.press("Escape");
	assert.equal(await driver.state("zoom"), null);
	await driver.press("ArrowRight", "ArrowDown");
	assert.equal(await driver.selectedName(), "server!value");

	await page.mouse.move(...(await driver.flamePoint(0, 0.99)));
	await page.keyboard.down("Control");
	await page.mouse.wheel(0, -600);
	await page.keyboard.up("Control");
	await page.waitForURL(/zoom=/);
	assert.equal(await nameAt(2, 0.01), "Thread (12)");

	await driver.press("i");
	assert.equal(await nameAt(1, 0.01), whole.rows[0]?.name);
});

pageTest("dragging on the timeline sets the range, and a label picks its thread", async (driver, page) => {
	await driver.open(server);
	const box = await page.locator(".timeline canvas").boundingBox();
	assert.ok(box);
	await page.mouse.move(box.x + box.width * 0.4, box.y + 40);
	await page.mouse.down();
	await page.mouse.move(box.x + box.width * 0.7, box.y + 40, { steps: 4 });
	await page.mouse.up();
	const [start, end] = [await driver.state("start"), await driver.state("end")];
	assert.ok(
		Number(start) > 250 && Number(end) < 700 && Number(end) - Number(start) > 300,
		`${start} ${end}`,
	);
	assert.equal(await driver.total(), report(profile, `--start=${start}`, `--end=${end}`).total);
	await page.goBack();
	assert.equal(await driver.total(), whole.total);
	await page.mouse.click(box.x + 30, box.y + box.height - 8);
	assert.equal(await driver.total(), inclusive("Thread (12)"));
});

pageTest("the menu folds, groups and excludes, and Back and Forward retrace it", async (driver, page) => {
	await driver.open(server, "view=by-name");
	const choose = async (name: string, item: string) => {
		await driver.line(name).click({ button: "right" });
		await page.getByRole("menuitem", { name: item }).first().click();
		return driver.names();
	};
	assert.ok(!(await choose("libc.so.6!malloc", "Fold into")).includes("libc.so.6!malloc"));
	assert.equal(await driver.total(), whole.total);
	const grouped = await choose("libc.so.6!memcpy", "Group its module");
	assert.deepEqual(
		grouped.filter((name) => name.includes("libc")),
		["module libc.so.6"],
	);
	await choose("server!render", "Exclude");
	const left = whole.total - Number(inclusive("server!render"));
	assert.equal(await driver.total(), left);
	await page.goBack();
	assert.deepEqual(await driver.names(), grouped);
	await page.goForward();
	assert.equal(await driver.total(), left);
});

pageTest("drilling nests, and outlasts a reload", async (driver, page) => {
	await driver.open(server, "view=by-name");
	await driver.line("server!parse").click();
	await driver.press("d");
	assert.equal(await driver.total(), inclusive("server!parse"));
	await driver.line("libc.so.6!malloc").click();
	await driver.press("D");
	await page.reload();
	assert.equal(await driver.total(), report(profile, "--inc-pats=parse;malloc").total);
	await page.getByRole("button", { name: "Drill out" }).last().click();
	assert.equal(await driver.total(), inclusive("server!parse"));
});

pageTest("tables sort by any column, either way", async (driver, page) => {
	await driver.open(server, "view=by-name");
	const weights = whole.rows.map((row) => row.inclusive).sort((a, b) => b - a);
	await page.getByRole("columnheader", { name: "Total" }).click();
	assert.deepEqual(
		(await driver.rows()).map((row) => row.inclusive),
		weights,
	);
	await page.getByRole("columnheader", { name: "Total" }).click();
	assert.deepEqual(
		(await driver.rows()).map((row) => row.inclusive),
		weights.reverse(),
	);
	await page.getByRole("columnheader", { name: "Name" }).click();
	assert.deepEqual((await driver.names()).slice(0, 3), ["BROKEN", "server!compare", "server!list"]);
});

pageTest("search narrows By Name, and leads through a closed tree", async (driver, page) => {
	await driver.open(server, "view=by-name");
	await driver.press("/", ..."sort");
	assert.deepEqual((await driver.names()).sort(), ["libc.so.6!msort", "libc.so.6!qsort"]);
	const share = (100 * Number(inclusive("libc.so.6!qsort"))) / whole.total;
	assert.equal(await page.locator(".search output").textContent(), `2 names · ${share.toFixed(1)}%`);
	await driver.jump({ view: "tree", find: "memcpy" });
	await driver.press("Enter");
	assert.equal(await page.locator(".line[aria-selected=true] mark").textContent(), "memcpy");
});

pageTest("a preset toggles, and a bad pattern is marked at its fault", async (driver, page) => {
	await driver.open(server, "view=by-name");
	for (const isOn of [true, false]) {
		await page.getByRole("button", { name: "Presets" }).click();
		await page.getByRole("menuitemcheckbox", { name: /^modules/ }).click();
		assert.equal((await driver.names()).includes("module server"), isOn);
	}
	await page.locator("[name=exc-pats]").fill("é;a}b");
	await driver.press("Enter");
	assert.equal(await page.locator(".problem mark").textContent(), "}");
	assert.equal(await page.locator(".problem code").textContent(), "é;a}b");
});

pageTest("the theme follows the system and the key, and help opens and closes", async (driver, page) => {
	await page.emulateMedia({ colorScheme: "dark" });
	await driver.open(server);
	const isDark = async () =>
		(await driver.flameColor(3, 0.5)).slice(0, 3).every((channel) => channel < 150);
	assert.ok(await isDark());
	await driver.press("t");
	assert.ok(!(await isDark()));
	await driver.press("?");
	assert.match(await page.getByRole("dialog").innerText(), /Drill into/);
	await driver.press("Escape");
	await page.getByRole("dialog").waitFor({ state: "detached" });
});

pageTest(
	"a graph of many processes offers to merge them, and a tall one opens where it branches",
	async (driver, page) => {
		const trunk = Array.from({ length: 40 }, (_, level) => `cc!level${level}`);
		const samples = Array.from({ length: 3000 }, (_, id) => ({
			stack: [`Process cc (${id + 1}) Args: cc`, `Thread (${id + 1})`, ...trunk, `cc!leaf${id % 2}`],
			time: id,
			weight: 1,
		}));
		const path = exported("html", writeProfile(samples));
		await driver.open(path);
		await page.getByRole("button", { name: "Merge the 3,000 threads" }).click();
		await page.mouse.click(...(await driver.flamePoint(3, 0.5)));
		assert.equal(await driver.selectedName(), "cc!level0");
		await page.reload();
		await page.getByRole("button", { name: "levels above" }).click();
		await page.getByRole("button", { name: "levels above" }).waitFor({ state: "hidden" });
	},
);
