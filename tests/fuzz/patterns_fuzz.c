/* The filters' patterns, a line for each filter, on a profile that has the rest of the input as a name. */
#include "analysis/presets.h"
#include "formats/formats.h"
#include "fuzz.h"

void fuzz(struct clew_bytes input)
{
	CLEW_AUTO(free) char *text = fuzz_text(input);
	char *rest = text;
	struct clew_query query = { 0 };
	for (size_t filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		query.filters[filter] = strsep(&rest, "\n");
	free(clew_filter_describe(text));
	free(clew_preset_toggle(&query, clew_presets));
	enum clew_filter changed;
	free(clew_action_apply(&query, input.size % (CLEW_ACTION_EXCLUDE + 1), rest ? rest : "a!b",
			       &changed));
	CLEW_AUTO(free)
	char *folded = clew_format("Process a (1);Thread (2);a!main;libc.so.6!qsort;a!less 3\na!main;%s 1\n",
				   rest ? rest : "b");
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	if (!fuzz_succeeds(clew_profile_load(
		    profile, fuzz_file((struct clew_bytes){ (uint8_t *)folded, strlen(folded) }))))
		return;
	if (!profile->metrics.count)
		return;
	CLEW_AUTO(source) struct clew_source *source = clew_source_create(profile, profile->metrics.items[0]);
	CLEW_AUTO(result) struct clew_result *result = NULL;
	fuzz_succeeds(clew_query_run(source, &query, NULL, &result));
}
