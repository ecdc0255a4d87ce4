/* Core dumps, and the walk of their stacks. */
#include "formats/core_stacks.h"
#include "fuzz.h"

void fuzz(struct clew_bytes input)
{
	static const struct clew_symbol_search search;
	CLEW_AUTO(core) struct clew_core core = { 0 };
	if (!fuzz_succeeds(clew_core_open(fuzz_file(input), &core)))
		return;
	CLEW_AUTO(snapshot) struct clew_snapshot snapshot;
	clew_snapshot_init(&snapshot, (struct clew_store_options){ .root_fd = fuzz_root() });
	if (fuzz_succeeds(clew_core_stacks(&core, (struct clew_core_files){ NULL, fuzz_root(), &search },
					   &snapshot)))
		clew_snapshot_finish(&snapshot);
}
