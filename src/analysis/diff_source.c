/* Gives the frames of two runs or builds the same names. */
#include <ctype.h>

#include "analysis/diff.h"
#include "analysis/lanes.h"
#include "analysis/noise.h"
#include "profile/names.h"
#include "support/text.h"

enum {
	BEFORE,
	AFTER,
	SIDES,
	RUST_HASH_DIGITS = 16,
	USUAL_DRIFT_PERCENT = 3,
};

/** A module's base name. */
struct file {
	bool is_on[SIDES];
	const char *build_ids[SIDES];
	uint32_t function_count;
	uint32_t successor; /**< Of one that only the baseline has: what it is called afterwards, or 0. */
};

struct aligner {
	struct clew_strings names; /**< Of files and functions. */
	CLEW_VECTOR(struct file) files;
	clew_buffer scratch;
};

/** The length without what a compiler adds to a copy of a function: " [clone .cold]", ".isra.0". */
static size_t plain_length(const char *function)
{
	static const char *const marks[] = {
		" [clone ",   " (.",	".constprop.", ".isra.", ".part.",
		".lto_priv.", ".llvm.", ".__uniq.",    ".cold.",
	};
	size_t length = strlen(function);
	for (size_t i = 0; i < CLEW_COUNT(marks); i++) {
		const char *mark = strstr(function, marks[i]);
		// Go and Java have packages called "part" or "llvm".
		if (mark && (*mark == ' ' || isdigit((unsigned char)mark[strlen(marks[i])])))
			length = CLEW_MIN(length, (size_t)(mark - function));
	}
	size_t hash_length = strlen("::h") + RUST_HASH_DIGITS;
	const char *hash = length > hash_length ? function + length - hash_length : "";
	if (clew_starts_with(hash, "::h") &&
	    strspn(hash + strlen("::h"), "0123456789abcdef") == RUST_HASH_DIGITS)
		return length - hash_length;
	return length == strlen(function) && clew_ends_with(function, ".cold") ? length - strlen(".cold")
									       : length;
}

static uint32_t file_of(struct aligner *a, const struct clew_profile *profile, uint32_t module)
{
	const char *path = clew_profile_text(profile, profile->modules.items[module].path);
	return clew_strings_add_text(&a->names, clew_base_name(path));
}

static void list_files(struct aligner *a, const struct clew_profile *profile, int side)
{
	for (uint32_t module = 1; module < profile->modules.count; module++) {
		struct file *file = CLEW_AT(&a->files, file_of(a, profile, module));
		file->is_on[side] = true;
		file->build_ids[side] = clew_profile_text(profile, profile->modules.items[module].build_id);
	}
}

/** Yields the file and the plain name of a function whose file only its own side has. */
static bool is_in_lone_file(struct aligner *a, const struct clew_profile *profile,
			    const struct clew_function *function, uint32_t *file, uint32_t *name)
{
	if (!function->module || !function->name)
		return false;
	*file = file_of(a, profile, function->module);
	if (a->files.items[*file].is_on[BEFORE] && a->files.items[*file].is_on[AFTER])
		return false;
	const char *text = clew_profile_text(profile, function->name);
	*name = clew_strings_add(&a->names, text, plain_length(text));
	a->files.items[*file].function_count++;
	return true;
}

/** A file that was renamed, like app-1.2 or libz.so.1.3, shares half of its functions with its successor. */
static void find_successors(struct aligner *a, const struct clew_profile *before,
			    const struct clew_profile *after)
{
	CLEW_AUTO(table) struct clew_table new_files = { 0 }; // By function name.
	CLEW_AUTO(table) struct clew_table votes = { 0 };     // By old and new file.
	uint32_t file, name;
	CLEW_EACH(function, &after->functions) {
		if (is_in_lone_file(a, after, function, &file, &name) && file)
			clew_table_set(&new_files, name, file);
	}
	CLEW_EACH(function, &before->functions) {
		uint32_t new_file;
		if (!is_in_lone_file(a, before, function, &file, &name) ||
		    !(new_file = clew_table_get(&new_files, name)))
			continue;
		uint32_t count = clew_table_get(&votes, clew_pair(file, new_file)) + 1;
		clew_table_set(&votes, clew_pair(file, new_file), count);
		uint32_t *successor = &a->files.items[file].successor;
		if (count >= clew_table_get(&votes, clew_pair(file, *successor)))
			*successor = new_file;
	}
	for (uint32_t old = 0; old < a->files.count; old++) {
		struct file *f = &a->files.items[old];
		uint32_t fewer = CLEW_MIN(f->function_count, a->files.items[f->successor].function_count);
		if (2 * clew_table_get(&votes, clew_pair(old, f->successor)) < fewer)
			f->successor = 0;
	}
}

static struct file find_file(struct aligner *a, const char *name, size_t length)
{
	return *CLEW_AT(&a->files, clew_strings_add(&a->names, name, length));
}

static void put_file_name(struct aligner *a, const char *name, size_t length)
{
	uint32_t successor = find_file(a, name, length).successor;
	if (successor)
		clew_put_text(&a->scratch, clew_strings_get(&a->names, successor).text);
	else
		clew_put(&a->scratch, name, length);
}

static bool is_one_build(struct file file)
{
	return file.is_on[BEFORE] && file.is_on[AFTER] && *file.build_ids[BEFORE] &&
	       strcmp(file.build_ids[BEFORE], file.build_ids[AFTER]) == 0;
}

static void put_code_name(struct aligner *a, const char *text)
{
	const char *function = text, *bang = strchr(text, '!');
	if (bang) {
		const char *base = clew_short_name(text);
		clew_put(&a->scratch, text, (size_t)(base - text));
		put_file_name(a, base, (size_t)(bang - base));
		clew_put_byte(&a->scratch, '!');
		function = bang + 1;
		// An address names the same function only within one build.
		if (clew_starts_with(function, "0x") &&
		    !is_one_build(find_file(a, base, (size_t)(bang - base))))
			function = "?";
	}
	clew_put(&a->scratch, function, plain_length(function));
}

static void align_name(void *context, clew_buffer *name)
{
	struct aligner *a = context;
	const char *text = clew_buffer_text(name);
	struct clew_string process;
	uint32_t id;
	a->scratch.count = 0;
	if (clew_parse_process_frame(text, &process, &id)) {
		clew_put_text(&a->scratch, "Process ");
		put_file_name(a, process.text, process.length);
	} else if (clew_parse_thread_frame(text, &id)) {
		clew_put_text(&a->scratch, "Thread");
	} else if (clew_starts_with(text, "WOKEN_BY ") && clew_ends_with(text, ")") && strstr(text, " (")) {
		clew_put(&a->scratch, text,
			 (size_t)(strrchr(text, '(') - text) - strlen(" ")); // Without its tid.
	} else {
		put_code_name(a, text);
	}
	name->count = 0;
	clew_put(name, a->scratch.items, a->scratch.count);
}

struct clew_source *clew_source_create_diff(const struct clew_profile *before,
					    const struct clew_metric *before_metric,
					    const struct clew_profile *after,
					    const struct clew_metric *after_metric)
{
	struct aligner aligner = { 0 };
	list_files(&aligner, before, BEFORE);
	list_files(&aligner, after, AFTER);
	find_successors(&aligner, before, after);

	struct clew_source *source = clew_source_create_empty();
	const struct clew_renamer renamer = { align_name, &aligner };
	clew_source_add(source, (struct clew_part){ .profile = before, .metric = before_metric, .sign = -1 },
			&renamer);
	clew_source_add(source, (struct clew_part){ .profile = after, .metric = after_metric, .sign = 1 },
			&renamer);
	// A timer's own noise is so small that a machine's would pass for a regression.
	if (clew_noise_of(&source->parts.items[BEFORE]).is_timer ||
	    clew_noise_of(&source->parts.items[AFTER]).is_timer)
		source->drift_percent = USUAL_DRIFT_PERCENT;
	clew_strings_cleanup(&aligner.names);
	CLEW_RELEASE(&aligner.files);
	CLEW_RELEASE(&aligner.scratch);
	return source;
}
