// Input files, and what the command line makes of them.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Sample {
	/** Root first. */
	stack: string[];
	time: number;
	weight: number;
}

export interface ReportRow {
	name: string;
	inclusive: number;
	exclusive: number;
	inclusive_count: number;
	depth?: number;
}

const scratch = mkdtempSync(join(tmpdir(), "stackclew-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
let files = 0;

export function newPath(suffix: string): string {
	return join(scratch, `${++files}.${suffix}`);
}

export function stackclew(...words: string[]): string {
	return execFileSync(process.argv[2] ?? "stackclew", words, {
		encoding: "utf8",
		maxBuffer: 1 << 28,
		stdio: "pipe",
	});
}

export function writeProfile(samples: Sample[]): string {
	const path = newPath("perfView.json");
	const Samples = samples.map((s) => ({ Time: s.time, Metric: s.weight, Stack: [...s.stack].reverse() }));
	writeFileSync(path, JSON.stringify({ StackSource: { Samples } }));
	return path;
}

export function exported(format: "html" | "svg", profile: string, ...options: string[]): string {
	const path = newPath(format);
	stackclew("export", profile, "--format", format, "-o", path, ...options);
	return path;
}

export function report<Row = ReportRow>(
	profile: string,
	...options: string[]
): { total: number; trust: string; rows: Row[] } {
	return JSON.parse(stackclew("report", profile, "--format", "json", ...options));
}

const server = "/usr/bin/server!";
const libc = "/usr/lib/libc.so.6!";
const serverStacks = [
	[
		`${server}main`,
		`${server}serve`,
		`${server}parse`,
		`${server}value`,
		`${server}list`,
		`${server}value`,
	],
	[`${server}main`, `${server}serve`, `${server}parse`, `${server}value`, `${libc}malloc`],
	[`${server}main`, `${server}serve`, `${server}render`],
	[
		`${server}main`,
		`${server}serve`,
		`${server}render`,
		`${libc}qsort`,
		`${libc}msort`,
		`${server}compare`,
	],
	[`${server}main`, `${server}serve`, `${server}render`, `${libc}malloc`],
	[`${server}main`, `${server}serve`, `${server}render`],
	["BROKEN", `${libc}memcpy`],
];

/** A second of two threads, with recursion and fractional weights. Thread 12 stops half way. */
export const serverSamples: Sample[] = Array.from({ length: 1000 }, (_, index) => ({
	stack: [
		"Process server (11) Args: server",
		index < 500 && index % 3 === 0 ? "Thread (12)" : "Thread (11)",
		...(serverStacks[index % serverStacks.length] ?? []),
	],
	time: index + 0.0625,
	weight: 1 + (index % 5) / 4,
}));
