// The one tooltip and the one menu.

import { type Child, dispatchKey, element, icon, placeAt } from "./dom";

const tooltip = element("div", { class: "popup tooltip", role: "tooltip" });
const pointerGap = 14;

export function showTooltip(event: MouseEvent, content: Child[]): void {
	tooltip.replaceChildren(...content);
	if (!tooltip.isConnected) document.body.append(tooltip);
	placeAt(tooltip, event.clientX, event.clientY, pointerGap);
}

export function hideTooltip(): void {
	tooltip.remove();
}

export interface MenuItem {
	title: string;
	about?: string;
	key?: string;
	isChecked?: boolean;
	startsGroup?: boolean;
	/** An item without it is disabled. */
	run: (() => void) | undefined;
}

function menuEntry(item: MenuItem): HTMLButtonElement {
	const entry = element("button", { role: "menuitem", class: item.startsGroup ? "starts-group" : "" });
	if (item.isChecked !== undefined) {
		entry.role = "menuitemcheckbox";
		entry.ariaChecked = String(item.isChecked);
		entry.append(icon("check"));
	}
	entry.append(element("span", "title", item.title));
	if (item.about) entry.append(element("span", "muted", item.about));
	if (item.key) entry.append(element("kbd", {}, item.key));
	entry.disabled = !item.run;
	entry.addEventListener("pointermove", () => entry.focus());
	return entry;
}

export function showMenu(x: number, y: number, items: MenuItem[]): void {
	const opener = document.activeElement;
	const menu = element("div", { class: "popup menu", role: "menu", tabindex: "-1" });
	const choose = (item: MenuItem | undefined) => {
		if (opener instanceof HTMLElement) opener.focus();
		menu.parentElement?.remove();
		item?.run?.();
	};
	for (const item of items) menu.appendChild(menuEntry(item)).addEventListener("click", () => choose(item));
	const enabled = [...menu.querySelectorAll<HTMLElement>("button:enabled")];
	const step = (by: number) => {
		const at = enabled.indexOf(document.activeElement as HTMLElement);
		enabled.at((at < 0 && by < 0 ? by : at + by) % enabled.length)?.focus();
	};
	menu.addEventListener("keydown", (event) => {
		event.stopPropagation();
		dispatchKey(event, {
			...Object.fromEntries(items.map((item) => [item.key, () => choose(item)])),
			ArrowDown: () => step(1),
			ArrowUp: () => step(-1),
			Escape: () => choose(undefined),
			Tab: () => choose(undefined),
		});
	});
	const backdrop = element("div", "backdrop", menu);
	backdrop.addEventListener("pointerdown", (event) => event.target === backdrop && choose(undefined));
	backdrop.addEventListener("contextmenu", (event) => event.preventDefault());
	hideTooltip();
	document.body.append(backdrop);
	placeAt(menu, x, y);
	menu.focus();
}

export function showMenuUnder(anchor: HTMLElement, items: MenuItem[]): void {
	const { left, bottom } = anchor.getBoundingClientRect();
	showMenu(left, bottom + 4, items);
}
