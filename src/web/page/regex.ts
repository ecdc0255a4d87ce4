// The browser's side of analysis/regex.h.

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** As enum clew_match. */
enum Match {
	None,
	Found,
	GaveUp,
}

/** Finding captures costs time, so it has an expression of its own. */
interface Compiled {
	plain: RegExp;
	capturing: RegExp;
}

/** For each UTF-16 unit of the decoded bytes, and for their end, the offset in bytes. */
function byteOffsets(bytes: Uint8Array): number[] {
	const streaming = new TextDecoder("utf-8", { ignoreBOM: true });
	const offsets: number[] = [];
	let start = 0;
	for (let end = 1; end <= bytes.length; end++) {
		const { length } = streaming.decode(bytes.subarray(end - 1, end), { stream: end < bytes.length });
		for (let unit = 0; unit < length; unit++) offsets.push(start);
		if (length) start = end;
	}
	return [...offsets, bytes.length];
}

export class Regexes {
	private readonly compiled = new Map<number, Compiled>();
	private lastHandle = 0;

	/** Returns a handle, or 0. */
	compile(source: string): number {
		try {
			const compiled = { plain: new RegExp(source, "is"), capturing: new RegExp(source, "dis") };
			this.compiled.set(++this.lastHandle, compiled);
			return this.lastHandle;
		} catch {
			return 0;
		}
	}

	/** Fills `captures`, if given, with the start and end of each group. */
	match(handle: number, bytes: Uint8Array, captures?: Uint32Array): Match {
		const regex = this.compiled.get(handle);
		const text = decoder.decode(bytes);
		let found: RegExpExecArray | null | undefined;
		try {
			if (!captures) return regex?.plain.test(text) ? Match.Found : Match.None;
			found = regex?.capturing.exec(text);
		} catch {
			return Match.GaveUp;
		}
		if (!found) return Match.None;
		const offsets = text.length === bytes.length ? undefined : byteOffsets(bytes);
		captures.fill(0);
		found.indices?.slice(0, captures.length / 2).forEach((group, index) => {
			if (group) captures.set(offsets ? group.map((unit) => offsets[unit] ?? 0) : group, 2 * index);
		});
		return Match.Found;
	}

	destroy(handle: number): void {
		this.compiled.delete(handle);
	}
}
