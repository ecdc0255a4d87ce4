import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

/** The `chromium` on PATH, unless $CHROMIUM names another. */
export function launch(): Promise<Browser> {
	const onPath = () => execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
	return chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath(), args: ["--disable-quic"] });
}
