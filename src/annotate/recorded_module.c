#include "annotate/recorded_module.h"

#include "support/text.h"

/** Whether its functions start and end where the recorded ones do. A rebuild moves nearly all. */
static bool has_same_layout(const struct clew_profile *profile, uint32_t module, struct clew_symbols *symbols)
{
	bool has_witness = false;
	CLEW_EACH(function, &profile->functions) {
		struct clew_symbol symbol;
		if (function->module != module || !function->size)
			continue;
		bool is_found = clew_symbols_find(symbols, function->start, &symbol);
		// The unwind tables cover the whole PLT as one function.
		if (!is_found || symbol.may_overrun || clew_ends_with(symbol.name, "@plt") ||
		    *symbol.name == '.')
			continue;
		if (symbol.start != function->start || symbol.size != function->size)
			return false;
		has_witness = true;
	}
	return has_witness;
}

struct clew_symbols *clew_open_recorded_module(const struct clew_profile *profile, uint32_t module,
					       const struct clew_symbol_search *search)
{
	const struct clew_module *recorded = &profile->modules.items[module];
	if (!module || recorded->kind != CLEW_MODULE_NATIVE)
		return NULL;
	CLEW_AUTO(symbols)
	struct clew_symbols *symbols = clew_symbols_open(
		(struct clew_recorded_file){ .path = clew_profile_text(profile, recorded->path),
					     .build_id = clew_profile_text(profile, recorded->build_id),
					     .debug_link = clew_profile_text(profile, recorded->debug_link) },
		search);
	return symbols && (recorded->build_id || has_same_layout(profile, module, symbols))
		       ? CLEW_TAKE(symbols)
		       : NULL;
}
