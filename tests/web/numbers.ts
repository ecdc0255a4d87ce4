// The page shows what `stackclew report` prints.

import assert from "node:assert/strict";
import { pageTest } from "./driver";
import {
	exported,
	newPath,
	type ReportRow,
	report,
	serverSamples,
	stackclew,
	writeProfile,
} from "./profiles";

const profile = writeProfile(serverSamples);

function rounded(rows: ReportRow[]): unknown[] {
	return rows.map((r) => [
		r.name,
		r.depth,
		...[r.inclusive, r.exclusive, r.inclusive_count].map((n) => n.toFixed(3)),
	]);
}

const queries: Record<string, string>[] = [
	{},
	{ "group-pats": "{%}!=>module $1" },
	{ "fold-pats": "malloc;msort", "exc-pats": "BROKEN" },
	{ "fold-pct": "20", "inc-pats": "serve" },
	{ start: "100.0625", end: "612.5", thread: "12" },
];

pageTest("every view has the rows of report, under every kind of filter", async (driver) => {
	await driver.open(exported("html", profile));
	for (const query of queries) {
		for (const view of ["by-name", "tree", "caller-callee", "callers", "callees"]) {
			const hasFocus = view.startsWith("call");
			const focus = query["group-pats"] ? "module server <<server!main>>" : "server!value";
			const state = { ...query, view, ...(hasFocus && { focus }) };
			const expected = report(
				profile,
				...Object.entries(state).map(([key, value]) => `--${key}=${value}`),
			);
			await driver.jump(state);
			if (expected.rows[0]?.depth === 0) await driver.press("Home", "*");
			assert.deepEqual(rounded(await driver.rows()), rounded(expected.rows), JSON.stringify(state));
			assert.equal(await driver.total(), expected.total);
		}
	}
});

pageTest("the exporter's filters are the first state, and can be cleared", async (driver, page) => {
	const options = ["--inc-pats=render", "--fold-pct=2.5", "--start=250"];
	await driver.open(exported("html", profile, ...options));
	assert.equal(await page.locator("[name=inc-pats]").inputValue(), "render");
	assert.equal(await driver.total(), report(profile, ...options).total);
	await page.getByRole("button", { name: "Clear" }).click();
	await page.reload();
	assert.equal(await driver.total(), report(profile).total);
	assert.throws(() => exported("html", profile, "--fold-pats={open"), /brace is not closed/);
});

pageTest("a profile that the filters empty shows ROOT alone", async (driver) => {
	await driver.open(exported("html", profile), "inc-pats=nothing");
	for (const key of ["2", "3", "5", "6"]) {
		await driver.press(key);
		assert.deepEqual(
			(await driver.rows()).map((row) => [row.name, row.inclusive]),
			[["ROOT", 0]],
		);
	}
});

pageTest(
	"a diff is red where it grew and blue where it shrank, and reports the growth first",
	async (driver) => {
		const samples = (counts: Record<string, number>) =>
			Object.entries(counts).flatMap(([name, length]) =>
				Array.from({ length }, (_, time) => ({
					stack: ["app!main", `app!${name}`],
					time,
					weight: 1,
				})),
			);
		const before = writeProfile(samples({ slower: 1000, faster: 1200, same: 800 }));
		const after = writeProfile(samples({ slower: 2000, faster: 800, same: 800 }));
		const path = newPath("html");
		stackclew("diff", before, after, "--format", "html", "-o", path);
		await driver.open(path);
		assert.equal(await driver.total(), 600);
		const hue = async (share: number) => {
			const [red = 0, , blue = 0] = await driver.flameColor(2, share);
			return red > blue + 20 ? "red" : blue > red + 20 ? "blue" : "grey";
		};
		assert.deepEqual([await hue(0.2), await hue(0.6), await hue(0.9)], ["red", "blue", "grey"]);
		await driver.jump({ view: "changes" });
		assert.equal((await driver.names())[0], "app!slower");
		assert.match(await driver.line("app!slower").innerText(), /^grew\s+\+1,000/);
		assert.match(await driver.line("app!faster").innerText(), /^shrank\s+−400/);
	},
);
