#include <inttypes.h>

#include "annotate/hits.h"
#include "disasm/arm_guess.h"
#include "disasm/listing.h"
#include "support/buffer.h"

enum {
	/** A function of more instructions is shown only around its samples. */
	LONGEST_WHOLE_LISTING = 100,
	CONTEXT_INSTRUCTIONS = 8,
	WORD = 4,
};

struct lister {
	struct clew_listing_draft *draft;
	struct clew_symbols *symbols;
	const struct clew_hit *next_hit, *end_hit;
	clew_source_frames sources;
	clew_buffer text;
	const struct clew_arch *arch;
	struct clew_disassembler *plain, *thumb;
};

static const char *readable(struct lister *lister, const char *name)
{
	return name ? clew_symbols_readable(lister->symbols, name) : "";
}

static const char *describe(struct lister *lister, struct clew_listed_instruction instruction,
			    const struct clew_function *host)
{
	struct clew_symbol symbol;
	lister->text.count = 0;
	clew_put_text(&lister->text, instruction.text);
	if (instruction.target && instruction.target - host->start >= host->size &&
	    clew_symbols_find(lister->symbols, instruction.target, &symbol)) {
		clew_put_format(&lister->text, " <%s", readable(lister, symbol.name));
		if (instruction.target != symbol.start)
			clew_put_format(&lister->text, "+0x%" PRIx64, instruction.target - symbol.start);
		clew_put_byte(&lister->text, '>');
	}
	return clew_draft_text(lister->draft, clew_buffer_text(&lister->text));
}

/** Gives @p row its place in the source. Returns false if the instruction is not the function's. */
static bool locate(struct lister *lister, const struct clew_function *host, struct clew_listing_row *row)
{
	const struct clew_profile *profile = lister->draft->profile;
	uint32_t name = profile->functions.items[lister->draft->function].name;
	clew_source_frames *sources = &lister->sources;
	clew_symbols_sources(lister->symbols, row->address, sources);
	size_t own = host->name != name;
	while (own && own < sources->count &&
	       strcmp(readable(lister, sources->items[own].name), clew_profile_text(profile, name)) != 0)
		own++;
	if (own >= sources->count)
		return host->name == name;
	row->file = clew_draft_text(lister->draft, sources->items[own].file);
	row->line = sources->items[own].line;
	if (own + 1 < sources->count)
		row->inlined = clew_draft_text(lister->draft, readable(lister, CLEW_LAST(sources).name));
	return true;
}

/** Returns false, with a note, if the module's code cannot be listed. */
static bool start_disassembling(struct lister *lister, uint16_t machine)
{
	if (lister->arch)
		return lister->plain;
	lister->arch = clew_arch_find(machine);
	CLEW_AUTO(error)
	struct clew_error *err = clew_disassembler_create(lister->arch, false, &lister->plain);
	if (!err && lister->arch == &clew_arch_arm)
		err = clew_disassembler_create(lister->arch, true, &lister->thumb);
	if (err)
		clew_draft_note(lister->draft, "it cannot be disassembled: %s", err->message);
	return !err;
}

static struct clew_listed_instruction list_at(struct lister *lister, const struct clew_window *code,
					      uint64_t address)
{
	enum clew_arm_mode mode = clew_symbols_arm_mode(lister->symbols, address);
	if (mode == CLEW_MODE_DATA) {
		bool is_word = address % WORD == 0 &&
			       clew_symbols_arm_mode(lister->symbols, address + WORD - 1) == mode;
		return clew_list_data(code, address, is_word ? WORD : WORD / 2);
	}
	bool is_thumb =
		mode == CLEW_MODE_THUMB || (lister->thumb && mode == CLEW_MODE_UNKNOWN &&
					    clew_guess_arm_mode(code, code->address) >= CLEW_LIKELY_THUMB);
	return clew_list_instruction(is_thumb ? lister->thumb : lister->plain, code, address);
}

static void list_host(struct lister *lister, const struct clew_function *host, struct clew_bytes bytes)
{
	struct clew_window code = { host->start, bytes };
	for (uint64_t offset = 0; offset < bytes.size;) {
		uint64_t address = host->start + offset;
		struct clew_listed_instruction instruction = list_at(lister, &code, address);
		offset += instruction.size;
		struct clew_listing_row row = { CLEW_LISTING_INSTRUCTION, .address = address, .file = "",
						.inlined = "" };
		// A caller's address lies inside its call.
		for (; lister->next_hit < lister->end_hit && lister->next_hit->place < host->start + offset;
		     lister->next_hit++) {
			row.self += lister->next_hit->self;
			row.total += lister->next_hit->total;
		}
		bool is_own = locate(lister, host, &row) || row.total != 0;
		row.text = is_own ? describe(lister, instruction, host) : "";
		CLEW_PUSH(&lister->draft->annotation->rows, is_own ? row : CLEW_GAP_ROW);
	}
	CLEW_PUSH(&lister->draft->annotation->rows, CLEW_GAP_ROW);
}

static void note_missing_code(struct clew_listing_draft *draft, struct clew_machine_code code,
			      const struct clew_function *host)
{
	const struct clew_module *module = &draft->profile->modules.items[host->module];
	if (module->kind != CLEW_MODULE_NATIVE || !host->module || !host->size)
		clew_draft_note(draft, "the profile does not say which file holds its code");
	else if (code.bytes.size)
		clew_draft_note(draft, "only x86 and ARM code is disassembled");
	else
		clew_draft_note(
			draft,
			"%s is not here, or is another build; name a folder that holds it with --symbols",
			clew_profile_text(draft->profile, module->path));
}

/** Replaces each run of rows that are more than @p context from any sample by one gap. */
static void fold(struct clew_annotation *annotation, size_t context)
{
	struct clew_listing_row *rows = annotation->rows.items;
	size_t count = annotation->rows.count, kept = 0;
	CLEW_AUTO(free) bool *is_near = CLEW_NEW_ARRAY(bool, count);
	for (size_t i = 0; i < count; i++) {
		size_t first = i - CLEW_MIN(i, context), end = CLEW_MIN(i + context + 1, count);
		if (rows[i].total != 0)
			memset(is_near + first, true, end - first);
	}
	for (size_t i = 0; i < count; i++) {
		if (is_near[i] && rows[i].kind != CLEW_LISTING_GAP)
			rows[kept++] = rows[i];
		else if (kept && rows[kept - 1].kind != CLEW_LISTING_GAP)
			rows[kept++] = CLEW_GAP_ROW;
	}
	annotation->rows.count = kept - (kept && rows[kept - 1].kind == CLEW_LISTING_GAP);
}

void clew_list_instructions(struct clew_listing_draft *draft, struct clew_symbols *symbols)
{
	if (!draft->hits.count)
		return;
	struct lister lister = { draft, symbols, draft->hits.items,
				 .end_hit = draft->hits.items + draft->hits.count };
	while (lister.next_hit < lister.end_hit) {
		const struct clew_function *host = &draft->profile->functions.items[lister.next_hit->host];
		struct clew_machine_code code = { 0 };
		if (symbols && lister.next_hit->place - host->start < host->size)
			code = clew_symbols_code(symbols, host->start, host->size);
		if (code.bytes.size && clew_arch_find(code.machine) &&
		    start_disassembling(&lister, code.machine)) {
			list_host(&lister, host, code.bytes);
			continue;
		}
		if (!draft->annotation->notes.count)
			note_missing_code(draft, code, host);
		CLEW_PUSH(&draft->annotation->rows,
			  clew_draft_row(draft, lister.next_hit++, CLEW_LISTING_INSTRUCTION));
	}
	size_t count = draft->annotation->rows.count;
	fold(draft->annotation, count <= LONGEST_WHOLE_LISTING ? count : CONTEXT_INSTRUCTIONS);
	CLEW_RELEASE(&lister.sources);
	CLEW_RELEASE(&lister.text);
	clew_disassembler_destroy(lister.plain);
	clew_disassembler_destroy(lister.thumb);
}
