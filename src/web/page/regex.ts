// The browser's side of analysis/regex.h.

const encoder = new TextEncoder();

/** As enum clew_match. */
enum Match {
	None,
	Found,
	GaveUp,
}

/** On ASCII the two agree, and the first is much the faster. */
interface Compiled {
	ascii: RegExp;
	unicode: RegExp;
}

export class Regexes {
	private readonly compiled = new Map<number, Compiled>();
	private lastHandle = 0;

	/** Returns a handle, or 0. */
	compile(source: string): number {
		try {
			const unicode = new RegExp(source, "isu");
			const isAscii = encoder.encode(source).length === source.length;
			this.compiled.set(++this.lastHandle, {
				ascii: isAscii ? new RegExp(source, "is") : unicode,
				unicode,
			});
			return this.lastHandle;
		} catch {
			return 0;
		}
	}

	/** `text` takes `size` bytes in C. Fills `captures` with where in those the text of each group stands. */
	match(handle: number, text: string, size: number, captures: Uint32Array): Match {
		const isAscii = text.length === size;
		let found: RegExpExecArray | null | undefined;
		try {
			const regex = this.compiled.get(handle)?.[isAscii ? "ascii" : "unicode"];
			if (!captures.length) return regex?.test(text) ? Match.Found : Match.None;
			found = regex?.exec(text);
		} catch {
			return Match.GaveUp;
		}
		if (!found) return Match.None;
		const offset = (units: number) => (isAscii ? units : encoder.encode(text.slice(0, units)).length);
		for (let index = 0; index < captures.length / 2; index++) {
			// Any place with the group's text will do, and is cheaper to find than the true one.
			const group = found[index] ?? "";
			const start = group ? text.indexOf(group, found.index) : 0;
			captures[2 * index] = offset(start);
			captures[2 * index + 1] = offset(start + group.length);
		}
		return Match.Found;
	}

	destroy(handle: number): void {
		this.compiled.delete(handle);
	}
}
