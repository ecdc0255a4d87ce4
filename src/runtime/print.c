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

/** @p address and @p pc are link-time ones. */
static bool put_symbol_from(struct output *out, const struct clew_elf *elf, const char *table,
			    uintptr_t address, uintptr_t pc)
{
	struct clew_elf_section symbols;
	if (!clew_elf_find_section(elf, table, &symbols))
		return false;
	struct clew_reader r = clew_reader_at(symbols.bytes, 0);
	for (struct clew_elf_symbol symbol; clew_elf_next_symbol(&r, elf->word_size, &symbol);) {
		uintptr_t start = clew_code_address((uintptr_t)symbol.value);
		if (symbol.type != STT_FUNC || symbol.section == SHN_UNDEF || address - start >= symbol.size)
			continue;
		put_text(out, " in ");
		put_text(out, clew_elf_string(clew_elf_section(elf, symbols.link).bytes, symbol.name));
		put_number(out, "+0x", pc - start, HEXADECIMAL);
		return true;
	}
	return false;
}

static void put_symbol(struct output *out, const struct clew_loaded *module, uintptr_t address, uintptr_t pc)
{
	struct clew_elf elf;
	if (!clew_file_open(module, &elf))
		return;
	if (!put_symbol_from(out, &elf, ".symtab", address, pc))
		put_symbol_from(out, &elf, ".dynsym", address, pc);
	clew_file_close(&elf);
}

static CLEW_NOINLINE void put_program_path(struct output *out)
{
	char path[LONGEST_PATH] = { 0 };
	long size = CLEW_SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, CLEW_PROGRAM_PATH, path, sizeof(path) - 1);
	put_text(out, size > 0 ? path : CLEW_PROGRAM_PATH);
}

static void put_module(struct output *out, const struct clew_loaded *module, uintptr_t address)
{
	put_text(out, " (");
	if (clew_loaded_is_program(module))
		put_program_path(out);
	else
		put_text(out, module->path);
	put_number(out, "+0x", address, HEXADECIMAL);
	put_text(out, ")");
	struct clew_bytes id = clew_loaded_build_id(module);
	if (!id.size)
		return;
	put_text(out, " (BuildId: ");
	for (size_t i = 0; i < id.size; i++)
		put_number(out, id.data[i] < HEXADECIMAL ? "0" : "", id.data[i], HEXADECIMAL);
	put_text(out, ")");
}

static CLEW_NOINLINE void put_frame(struct output *out, size_t number, const struct clew_cursor *cursor)
{
	uintptr_t pc = clew_code_address(cursor->r[CLEW_PC]), address = clew_cursor_address(cursor);
	put_number(out, "#", number, DECIMAL);
	put_number(out, " 0x", pc, HEXADECIMAL);
	struct clew_loaded module;
	if (clew_find_loaded(address, &module)) {
		put_symbol(out, &module, address - module.bias, pc - module.bias);
		put_module(out, &module, address - module.bias);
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
	size_t count = 0;
	do {
		if (count < MOST_LINES)
			put_frame(&out, count, cursor);
		count++;
	} while (clew_tracer_step(&tracer));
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
