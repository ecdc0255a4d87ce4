import type { App } from "./app";

export function followSystemTheme(app: App): void {
	const dark = matchMedia("(prefers-color-scheme: dark)");
	dark.addEventListener("change", () => app.setTheme(dark.matches));
	app.setTheme(dark.matches);
}

export function toggleTheme(app: App): void {
	app.setTheme(document.documentElement.dataset.theme !== "dark");
}
