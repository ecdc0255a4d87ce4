// Calling C: arguments go in through the module's memory, and the answer comes back as reply.wasm.h says.

import { Regexes } from "./regex";

/** A string arrives in C as text with a zero after it, and an array as its address and its length. */
export type Argument = number | boolean | string | Uint8Array | Uint32Array;

type Container = Record<string, unknown> | unknown[];
type Exported = (...values: number[]) => number;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const noCaptures = new Uint32Array();
const wasiBadFile = 8;

export class Wasm {
	private exports: WebAssembly.Exports = {};
	private bytes = new Uint8Array();
	private readonly regexes = new Regexes();
	private readonly keys = new Map<number, string>();
	private readonly names = new Map<number, string>();
	private open: Container[] = [];

	static async start(module: WebAssembly.Module): Promise<Wasm> {
		const wasm = new Wasm();
		const imports = { page: wasm.imports(), wasi_snapshot_preview1: absentSystem(module) };
		wasm.exports = (await WebAssembly.instantiate(module, imports)).exports;
		wasm.run("_initialize");
		return wasm;
	}

	call<Reply>(name: string, ...values: Argument[]): Reply {
		const addresses: number[] = [];
		const copy = (bytes: Uint8Array): number => {
			const address = this.run("allocate", bytes.length) >>> 0;
			this.memory().set(bytes, address);
			addresses.push(address);
			return address;
		};
		const numbers = values.flatMap((value) => {
			if (typeof value === "string") return copy(encoder.encode(`${value}\0`));
			if (typeof value !== "object") return Number(value);
			return [copy(new Uint8Array(value.buffer, value.byteOffset, value.byteLength)), value.length];
		});
		const reply = {};
		this.open = [reply];
		this.run(name, ...numbers);
		for (const address of addresses) this.run("release", address);
		return reply as Reply;
	}

	private run(name: string, ...values: number[]): number {
		return (this.exports[name] as Exported)(...values);
	}

	/** A view goes empty when the memory grows. */
	private memory(): Uint8Array<ArrayBuffer> {
		if (!this.bytes.length)
			this.bytes = new Uint8Array((this.exports.memory as WebAssembly.Memory).buffer);
		return this.bytes;
	}

	/** Addresses from 2 GB up come out of C as negative numbers. */
	private range(address: number, size: number): Uint8Array<ArrayBuffer> {
		return this.memory().subarray(address >>> 0, (address >>> 0) + size);
	}

	private text(address: number): string {
		const start = address >>> 0;
		return decoder.decode(this.range(start, this.memory().indexOf(0, start) - start));
	}

	/** A name keeps its address for as long as its source lives, and decoding it costs more than matching it. */
	private name(address: number, size: number): string {
		let name = this.names.get(address);
		if (name === undefined) {
			name = decoder.decode(this.range(address, size));
			this.names.set(address, name);
		}
		return name;
	}

	private put(key: number, value: unknown): void {
		const container = this.open.at(-1);
		if (Array.isArray(container)) {
			container.push(value);
		} else if (container) {
			const name = this.keys.get(key) ?? this.text(key);
			this.keys.set(key, name);
			container[name] = value;
		}
	}

	private begin(key: number, container: Container): void {
		this.put(key, container);
		this.open.push(container);
	}

	private imports(): WebAssembly.ModuleImports {
		const array =
			(type: typeof Float64Array | typeof Float32Array | typeof Uint32Array) =>
			(key: number, address: number, count: number) =>
				this.put(key, new type(this.range(address, count * type.BYTES_PER_ELEMENT).slice().buffer));
		return {
			replyNumber: (key: number, value: number) => this.put(key, value),
			replyFlag: (key: number, value: number) => this.put(key, value !== 0),
			replyText: (key: number, address: number) => this.put(key, this.text(address)),
			replyNumbers: array(Float64Array),
			replyFloats: array(Float32Array),
			replyIds: array(Uint32Array),
			replyObject: (key: number) => this.begin(key, {}),
			replyList: (key: number) => this.begin(key, []),
			replyEnd: () => this.open.pop(),
			regexCompile: (source: number) => this.regexes.compile(this.text(source)),
			regexMatch: (handle: number, text: number, length: number, captures: number, count: number) =>
				this.regexes.match(
					handle,
					this.name(text, length),
					length,
					count ? new Uint32Array(this.memory().buffer, captures >>> 0, 2 * count) : noCaptures,
				),
			learnName: (text: number, length: number) => this.name(text, length),
			forgetNames: () => this.names.clear(),
			regexDestroy: (handle: number) => this.regexes.destroy(handle),
		};
	}
}

/** libc names some system calls. The engine makes none, except to exit when memory runs out. */
function absentSystem(module: WebAssembly.Module): WebAssembly.ModuleImports {
	return {
		...Object.fromEntries(
			WebAssembly.Module.imports(module).map(({ name }) => [name, () => wasiBadFile]),
		),
		proc_exit: () => {
			throw new Error("the profile needs more memory than the browser gives a page");
		},
	};
}
