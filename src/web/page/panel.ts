/** What a tab shows. */
export interface Panel {
	readonly element: HTMLElement;
	/** Called when it comes into the document, before update(). */
	enter?(): void;
	/** Called while it is shown, after each change of the state. */
	update(): void;
	/** Called while it is shown, after the selection has moved. */
	showSelection?(): void;
	/** Selects the next row that the search has found. */
	findNext?(): void;
	focus(): void;
}
