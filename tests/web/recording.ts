// What only a real recording has: lines, instructions, build ids, a verdict on itself, several metrics.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { pageTest } from "./driver";
import { exported, newPath, report, stackclew } from "./profiles";

const program = `#include <time.h>
static volatile unsigned long sink;
__attribute__((noinline)) static void spin(void)
{
	for (int i = 0; i < 1000000; i++)
		sink += sink / 3 + 1; // <b>as text</b>
}
int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		spin();
}
`;

function record(...compilerOptions: string[]): string {
	const [source, binary, profile] = [newPath("c"), newPath("bin"), newPath("nettrace")];
	writeFileSync(source, program);
	execFileSync("cc", ["-O1", ...compilerOptions, source, "-o", binary]);
	stackclew("record", "-o", profile, "--", binary);
	return profile;
}

pageTest(
	"source and instructions come on request, with the samples that the filters leave",
	async (driver, page) => {
		const profile = record("-g");
		await driver.open(exported("html", profile));
		assert.equal(await page.getByRole("tab", { name: "Source" }).count(), 0);

		await driver.open(exported("html", profile, "--source"));
		for (const range of [[], ["--start=100"]]) {
			await driver.jump({ view: "source", focus: "spin", start: range.length ? "100" : "" });
			for (const [index, view] of ["source", "assembly"].entries()) {
				type Line = { text: string; inclusive: number };
				const { rows } = report<Line>(profile, `--view=${view}`, "--focus=spin", ...range);
				const expected = rows.filter((row) => row.inclusive).map((row) => [row.text, row.inclusive]);
				const shown = await page
					.locator(".source section")
					.nth(index)
					.locator(".line:not(.cold)")
					.evaluateAll((lines) =>
						lines.map((line) => [
							line.querySelector(".code")?.textContent,
							Number(line.querySelector("data")?.value),
						]),
					);
				assert.ok(expected.length);
				assert.deepEqual(shown, expected);
			}
		}
		assert.match(await page.locator(".source").innerText(), /<b>as text<\/b>/);
	},
);

pageTest("a stripped program is judged and compared as on the command line", async (driver, page) => {
	const profile = record("-s");
	const { trust, rows } = report<{ remedy: string }>(profile, "--view=trust");
	await driver.open(exported("html", profile));
	await page.getByRole("button", { name: trust }).click();
	const remedies = await page.locator(".trust td:last-child").allTextContents();
	assert.deepEqual(
		remedies,
		rows.map((row) => row.remedy),
	);
	assert.match(remedies.join(), /symbolize/);

	const path = newPath("html");
	stackclew("diff", profile, profile, "--format", "html", "-o", path);
	await driver.open(path, "view=changes");
	assert.ok((await driver.names()).includes(report(profile).rows[0]?.name ?? ""));
});

pageTest("each metric has its own samples", async (driver, page) => {
	const profile = newPath("txt");
	const sample = (seconds: number, period: number, event: string, name: string) =>
		`app 7/7 ${seconds}.000000: ${period} ${event}:\n\t401000 ${name}+0x1 (/bin/app)\n\n`;
	writeFileSync(profile, sample(1, 5, "branch-misses", "guess") + sample(2, 9, "cache-misses", "fetch"));
	await driver.open(exported("html", profile, "--metric=cache-misses"), "view=by-name");
	assert.deepEqual([await driver.total(), (await driver.names())[0]], [9, "app!fetch"]);
	await page.getByLabel("Metric").selectOption("branch-misses");
	assert.deepEqual([await driver.total(), (await driver.names())[0]], [5, "app!guess"]);
});
