/* The printer for crash handlers. Its lines are those of the sanitizers, which symbolizers know. */
#include <fcntl.h>

#include "runtime/backtrace.h"
#include "runtime/file.h"
#include "runtime/finder.h"
#include "runtime/kernel.h"
#include "runtime/signal.h"

enum {
	MOST_LINES = 256,
	LONGEST_PATH = 1024,
	DECIMAL = 10,
	HEXADECIMAL = 16,
};

/** A line goes out in one write if it fits, so that the lines of two threads do not mix. */
struct output {
	int fd;
	size_t size;
	char bytes[512];
};

static void flush(struct output *out)
{
	for (size_t done = 0; done < out->size;) {
		long written = CLEW_SYSTEM_CALL(SYS_write, out->fd, out->bytes + done, out->size - done);
		if (written <= 0 && written != -EINTR)
			break;
		done += (size_t)CLEW_MAX(written, 0);
	}
	out->size = 0;
}

static void put_byte(struct output *out, char byte)
{
	out->bytes[out->size++] = byte;
	if (out->size == sizeof(out->bytes) || byte == '\n')
		flush(out);
}

/** Control characters, which could forge a line or steer a terminal, become question marks. */
static void put_text(struct output *out, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
		bool is_c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
		at += is_c1;
		put_byte(out, (char)(is_c1 || *at < ' ' || *at == 0x7f ? '?' : *at));
	}
}

static void put_number(struct output *out, const char *prefix, uintptr_t number, unsigned base)
{
	char digits[3 * sizeof(number) + 1] = { 0 }, *first = &digits[sizeof(digits) - 1];
	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	put_text(out, prefix);
	put_text(out, first);
}

/** The module of the last frame. Most of the cost of a line is in finding out this much. */
struct source {
	struct clew_loaded module;
	struct clew_bytes build_id;
	struct clew_elf file; /**< It has no bytes if it cannot be used. */
	struct clew_bytes symbols, names;
	struct clew_elf_symbol function; /**< The last one found. */
};

static void close_source(struct source *source)
{
	if (source->file.file.data)
		clew_file_close(&source->file);
	*source = (struct source){ 0 };
}

/** Makes it the source of @p address. Returns false if that is in no module. */
static bool reach_source(struct source *source, uintptr_t address)
{
	if (clew_loaded_maps(&source->module, address))
		return true;
	close_source(source);
	struct clew_loaded module;
	if (!clew_find_loaded(address, &module))
		return false;
	source->module = module;
	source->build_id = clew_loaded_build_id(&module);
	struct clew_elf_section table;
	if (clew_file_open(&module, &source->file) &&
	    (clew_elf_find_section(&source->file, ".symtab", &table) ||
	     clew_elf_find_section(&source->file, ".dynsym", &table))) {
		source->symbols = table.bytes;
		source->names = clew_elf_section(&source->file, table.link).bytes;
	}
	return true;
}

CLEW_INLINE bool is_function_of(const struct clew_elf_symbol *symbol, uintptr_t address)
{
	return address - clew_code_address((uintptr_t)symbol->value) < symbol->size &&
	       symbol->type == STT_FUNC && symbol->section != SHN_UNDEF;
}

/** @p address and @p pc are link-time ones. */
static void put_symbol(struct output *out, struct source *source, uintptr_t address, uintptr_t pc)
{
	struct clew_reader r = clew_reader_at(source->symbols, 0);
	struct clew_elf_symbol symbol = source->function;
	while (!is_function_of(&symbol, address)) {
		if (!clew_elf_next_symbol(&r, CLEW_WORD, &symbol))
			return;
	}
	source->function = symbol;
	put_text(out, " in ");
	put_text(out, clew_elf_string(source->names, symbol.name));
	put_number(out, "+0x", pc - clew_code_address((uintptr_t)symbol.value), HEXADECIMAL);
}

static CLEW_NOINLINE void put_program_path(struct output *out, const char *name)
{
	char path[LONGEST_PATH] = { 0 };
	long size = CLEW_SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, name, path, sizeof(path) - 1);
	put_text(out, size > 0 ? path : name);
}

static void put_module(struct output *out, const struct source *source, uintptr_t address)
{
	const struct clew_loaded *module = &source->module;
	put_text(out, " (");
	if (clew_loaded_is_program(module))
		put_program_path(out, clew_loaded_path(module));
	else
		put_text(out, module->path);
	put_number(out, "+0x", address, HEXADECIMAL);
	put_text(out, ")");
	struct clew_bytes id = source->build_id;
	if (!id.size)
		return;
	put_text(out, " (BuildId: ");
	for (size_t i = 0; i < id.size; i++)
		put_number(out, id.data[i] < HEXADECIMAL ? "0" : "", id.data[i], HEXADECIMAL);
	put_text(out, ")");
}

static CLEW_NOINLINE void put_frame(struct output *out, struct source *source, size_t number,
				    const struct clew_cursor *cursor)
{
	uintptr_t pc = clew_code_address(cursor->r[CLEW_PC]), address = clew_cursor_address(cursor);
	put_number(out, "#", number, DECIMAL);
	put_number(out, " 0x", pc, HEXADECIMAL);
	if (reach_source(source, address)) {
		put_symbol(out, source, address - source->module.bias, pc - source->module.bias);
		put_module(out, source, address - source->module.bias);
	}
	put_byte(out, '\n');
}

void clew_enter_print(int fd, const void *context, struct clew_cursor *cursor)
{
	if (context)
		clew_cursor_from_signal(context, cursor);
	struct output out = { .fd = fd };
	struct clew_tracer tracer;
	clew_tracer_start(&tracer, cursor);
	struct source source = { 0 };
	size_t count = 0;
	do {
		if (count < MOST_LINES)
			put_frame(&out, &source, count, cursor);
		count++;
	} while (clew_tracer_step(&tracer));
	close_source(&source);
	if (count > MOST_LINES) {
		put_number(&out, "... ", count - MOST_LINES, DECIMAL);
		put_text(&out, " more frames");
		put_byte(&out, '\n');
	}
	bool is_whole = clew_verdict_is_whole(tracer.verdict);
	put_text(&out, is_whole ? "stack is whole" : "stack is BROKEN: ");
	put_text(&out, is_whole ? "" : clew_verdict_words(tracer.verdict));
	put_byte(&out, '\n');
}
