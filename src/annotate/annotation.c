#include "annotate/annotation.h"

#include "annotate/hits.h"
#include "annotate/recorded_module.h"
#include "profile/names.h"

struct module_files {
	bool was_sought;
	struct clew_symbols *symbols;
};

struct clew_annotator {
	const struct clew_profile *profile;
	struct clew_symbol_search search; /**< Borrowed. */
	double *weights;
	CLEW_VECTOR(struct module_files) modules;
};

struct clew_annotator *clew_annotator_create(const struct clew_profile *profile,
					     const struct clew_symbol_search *search)
{
	struct clew_annotator *annotator = CLEW_NEW(struct clew_annotator);
	annotator->profile = profile;
	if (search)
		annotator->search = *search;
	annotator->weights = CLEW_NEW_ARRAY(double, profile->stacks.count);
	return annotator;
}

void clew_annotator_destroy(struct clew_annotator *annotator)
{
	if (!annotator)
		return;
	CLEW_EACH(module, &annotator->modules)
		clew_symbols_destroy(module->symbols);
	CLEW_RELEASE(&annotator->modules);
	free(annotator->weights);
	free(annotator);
}

void clew_annotator_set_weights(struct clew_annotator *annotator, double *weights)
{
	free(annotator->weights);
	annotator->weights = weights;
}

static bool is_called(const char *full_name, const char *name)
{
	const char *bang = strchr(full_name, '!');
	return strcmp(full_name, name) == 0 || strcmp(clew_short_name(full_name), name) == 0 ||
	       (bang && strcmp(bang + 1, name) == 0);
}

uint32_t clew_annotator_find(const struct clew_annotator *annotator, const char *name)
{
	const struct clew_profile *profile = annotator->profile;
	CLEW_AUTO(free) double *weights = CLEW_NEW_ARRAY(double, profile->functions.count);
	for (size_t i = 1; i < profile->stacks.count; i++)
		weights[profile->frames.items[profile->stacks.items[i].frame].function] +=
			annotator->weights[i];
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	uint32_t hottest = 0;
	for (uint32_t function = 1; function < profile->functions.count; function++) {
		text.count = 0;
		clew_put_full_name(&text, profile, function);
		if (is_called(clew_buffer_text(&text), name) &&
		    (!hottest || weights[function] > weights[hottest]))
			hottest = function;
	}
	return hottest;
}

static struct clew_symbols *symbols_of(struct clew_annotator *annotator, uint32_t module)
{
	struct module_files *files = CLEW_AT(&annotator->modules, module);
	if (!files->was_sought)
		*files = (struct module_files){ true, clew_open_recorded_module(annotator->profile, module,
										&annotator->search) };
	return files->symbols;
}

struct clew_annotation clew_annotate(struct clew_annotator *annotator, uint32_t function,
				     enum clew_listing listing)
{
	const struct clew_profile *profile = annotator->profile;
	struct clew_annotation annotation = { 0 };
	struct clew_listing_draft draft = { profile, &annotator->search, function,
					    .annotation = &annotation };
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_put_full_name(&name, profile, function);
	annotation.name = clew_draft_text(&draft, clew_short_name(clew_buffer_text(&name)));
	clew_draft_count(&draft, annotator->weights, listing == CLEW_LISTING_INSTRUCTIONS);
	if (listing == CLEW_LISTING_INSTRUCTIONS)
		clew_list_instructions(&draft,
				       symbols_of(annotator, profile->functions.items[function].module));
	else
		clew_list_lines(&draft);
	CLEW_RELEASE(&draft.hits);
	return annotation;
}

void clew_annotation_cleanup(struct clew_annotation *annotation)
{
	CLEW_RELEASE(&annotation->rows);
	CLEW_RELEASE(&annotation->notes);
	clew_strings_cleanup(&annotation->texts);
}
