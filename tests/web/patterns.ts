// One table of cases, for PCRE2 in `report` and for RegExp in the page.

import assert from "node:assert/strict";
import { pageTest } from "./driver";
import { exported, report, writeProfile } from "./profiles";

const refused = Symbol();

/** What "PATTERN->$&,$1,$2" makes of the name; undefined if it does not match. */
const cases: [pattern: string, name: string, outcome: string | undefined | typeof refused][] = [
	["MALLOC", "libc!malloc", "malloc,,"],
	["{%}!{*}", "/usr/lib/libc.so.6!free", "libc.so.6!free,libc.so.6,free"],
	["{%}!", "libstdc++.so.6!new", ".so.6!,.so.6,"],
	["^b|c", "abc", "c,,"],
	["{a}|{b}", "xb", "b,,b"],
	["x|{*}b{*}", "abcbd", "abcbd,abc,d"],
	["c{x|*}d", "abcbd", "cbd,b,"],
	["a.c", "abc", undefined],
	["(x)[1]+$\\", "f(x)[1]+$\\", "(x)[1]+$\\,,"],
	["é{%}", "caf!Éclair_ü-x", "Éclair_ü,clair_ü,"],
	["!{*}", "模块🙂!函数🙂", "!函数🙂,函数🙂,"],
	["@^(.)(.)", "🙂é!", "🙂é,🙂,é"],
	["@[🙂\\é]+\\-", "a🙂é-", "🙂é-,,"],
	["a\\x0ab", "a\nb", "a\nb,,"],
	["a*b", "a\nb", "a\nb,,"],
	["@b$", "ab\n", undefined],
	["@(\\w+?)(\\d{2,3})\\b", "v12345 x", "v12345,v12,345"],
	["@[]a-c]+", "x]ab]y", "]ab],,"],
	["@[\\w-.]+", "a-b.c+d", "a-b.c,,"],
	["@a\\!b", "a!b", "a!b,,"],
	["@a{,2}", "a{,2}", "a{,2},,"],
	["@(?:a|ab)(c|bcd)(?!x)", "abcd", "abcd,bcd,"],
	["@\\x41\\s\\S", "a b", "a b,,"],
	["@(?<n>a)", "a", refused],
	["@(?'n'a)", "a", refused],
	["@(?>a)", "a", refused],
	["@(?i)a", "a", refused],
	["@\\Aa", "a", refused],
	["@(?<=a+)b", "aab", refused],
	["@a++", "a", refused],
	["@(a)\\1", "aa", refused],
	["{a", "a", refused],
];

const shown = (name: string) => name.replaceAll("\n", "\\x0a");

pageTest("patterns mean the same to both regex engines", async (driver, page) => {
	// A sample's time picks its case, and its weight finds its row.
	const profile = writeProfile(cases.map(([, name], time) => ({ stack: [name], time, weight: 1 })));
	await driver.open(exported("html", profile));
	for (const [time, [pattern, name, outcome]] of cases.entries()) {
		const query = { "group-pats": `${pattern}->$&,$1,$2`, start: `${time}`, end: `${time}.5` };
		const native = () =>
			report(profile, ...Object.entries(query).map(([key, value]) => `--${key}=${value}`));
		await driver.jump({ ...query, view: "by-name" });
		assert.equal(await page.getByRole("alert").count(), outcome === refused ? 1 : 0, pattern);
		if (outcome === refused) {
			assert.throws(native, pattern);
		} else {
			assert.equal(shown(native().rows[0]?.name ?? ""), shown(outcome ?? name), `PCRE2: ${pattern}`);
			assert.equal((await driver.names())[0], shown(outcome ?? name), `RegExp: ${pattern}`);
		}
	}
});
