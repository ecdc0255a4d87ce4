#include "symbols/kallsyms.h"

#include <errno.h>

#include "io/inside.h"
#include "support/strings.h"
#include "support/text.h"
#include "symbols/aliases.h"
#include "symbols/ranges.h"
#include "symbols/tail.h"

enum {
	/** The list has no sizes, and the last function of a module is followed by a void. */
	LARGEST_FUNCTION = 128 << 10,
};

/** Kept in one buffer, each with its name after it. */
struct __attribute__((packed)) entry {
	uint16_t module;
	char type; /**< As nm prints it; 0 where code ends. */
	char name[];
};

struct clew_kallsyms {
	struct clew_tail file;
	bool is_read;
	clew_ranges starts; /**< Of entries, by their offsets. */
	clew_buffer entries;
	struct clew_strings modules;
};

struct clew_error *clew_kallsyms_open(const char *path, struct clew_kallsyms **ret)
{
	path = path ? path : "/proc/kallsyms";
	int fd = clew_open_inside(CLEW_OWN_ROOT, path);
	if (fd < 0)
		return clew_error_os(errno, "opening %s", path);
	*ret = CLEW_NEW(struct clew_kallsyms);
	(*ret)->file.fd = fd;
	return NULL;
}

void clew_kallsyms_destroy(struct clew_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	clew_tail_cleanup(&kallsyms->file);
	CLEW_RELEASE(&kallsyms->starts);
	CLEW_RELEASE(&kallsyms->entries);
	clew_strings_cleanup(&kallsyms->modules);
	free(kallsyms);
}

static bool is_code(char type)
{
	return type == 'T' || type == 't' || type == 'W' || type == 'w';
}

/** Padding before a function, ARM's marks of code and data, and the linker's of a section's bounds. */
static bool is_mark(const char *name)
{
	if (name[0] != '_' || name[1] != '_')
		return name[0] == '$';
	return clew_starts_with(name, "__pfx_") || clew_starts_with(name, "__cfi_") ||
	       strstr(name, "_text_start") || strstr(name, "_text_end");
}

static bool ends_code(const char *name)
{
	return *name == '_' && (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0);
}

static void add_entry(struct clew_kallsyms *kallsyms, uint64_t address, char type, char *name)
{
	size_t length = strlen(name);
	const char *module = length && name[length - 1] == ']' ? strchr(name, '[') : NULL;
	if (module)
		length = strcspn(name, " \t");
	name[length] = '\0';
	bool is_function = is_code(type) && !ends_code(name);
	struct entry entry = { .type = is_function ? type : 0 };
	if (module)
		entry.module =
			(uint16_t)clew_strings_add(&kallsyms->modules, module + 1, strcspn(module + 1, "]"));
	CLEW_PUSH(&kallsyms->starts, { .start = address, .value = (uint32_t)kallsyms->entries.count });
	clew_put(&kallsyms->entries, &entry, sizeof(entry));
	if (is_function)
		clew_put(&kallsyms->entries, name, length + 1);
}

/** Lines are "ADDRESS TYPE NAME [MODULE]". */
static void read_list(struct clew_kallsyms *kallsyms)
{
	bool is_whole = true;
	for (char *line; is_whole && (line = clew_tail_line(&kallsyms->file, &is_whole));) {
		uint64_t address;
		if (!clew_take_hex_field(&line, &address) || !line[0] || !clew_is_blank(line[1]))
			continue;
		char *name = clew_skip_blanks(line + 1);
		if (!address && is_code(line[0]) && !kallsyms->starts.count)
			break; // The addresses are hidden.
		if (address && !is_mark(name))
			add_entry(kallsyms, address, line[0], name);
	}
	clew_ranges_sort(&kallsyms->starts);
	kallsyms->is_read = true;
}

/** Among those that start where the one before @p rank does. */
static const struct entry *best_alias(const struct clew_kallsyms *kallsyms, size_t rank)
{
	const struct clew_interval *starts = kallsyms->starts.items;
	const struct entry *best = NULL;
	uint64_t best_rank = UINT64_MAX;
	for (size_t i = rank; i-- && starts[i].start == starts[rank - 1].start;) {
		const struct entry *entry = (const struct entry *)(kallsyms->entries.items + starts[i].value);
		if (!entry->type)
			continue;
		uint64_t alias_rank = clew_alias_rank(entry->name, entry->type == 'T' ? CLEW_BINDING_GLOBAL
										      : CLEW_BINDING_LOCAL);
		if (alias_rank <= best_rank) {
			best = entry;
			best_rank = alias_rank;
		}
	}
	return best;
}

bool clew_kallsyms_find(struct clew_kallsyms *kallsyms, uint64_t address, struct clew_symbol *ret,
			const char **module)
{
	if (!kallsyms->is_read)
		read_list(kallsyms);
	size_t rank = clew_ranges_rank(&kallsyms->starts, address);
	const struct entry *entry = best_alias(kallsyms, rank);
	if (!entry)
		return false;
	uint64_t start = kallsyms->starts.items[rank - 1].start;
	uint64_t next = rank < kallsyms->starts.count ? kallsyms->starts.items[rank].start : UINT64_MAX;
	uint64_t size = CLEW_MIN(next - start, LARGEST_FUNCTION);
	if (address - start >= size)
		return false;
	*ret = (struct clew_symbol){ .name = entry->name, .start = start, .size = size };
	*module = entry->module ? clew_strings_get(&kallsyms->modules, entry->module).text : NULL;
	return true;
}
