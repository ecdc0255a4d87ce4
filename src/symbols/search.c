#include "symbols/search.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "elf/elf.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "support/buffer.h"

/** Loaded on request: with its TLS libraries it would double the start-up time of every command. */
static struct {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_find_debuginfo) *find_debug_file;
	__typeof__(debuginfod_end) *end;
} debuginfod;

char *clew_build_id_text(struct clew_bytes build_id)
{
	clew_buffer hex = { 0 };
	for (size_t i = 0; i < build_id.size; i++)
		clew_put_format(&hex, "%02x", build_id.data[i]);
	return clew_buffer_text(&hex);
}

static void note_file(struct clew_symbol_search *search, const char *path)
{
	CLEW_AUTO(mapping) struct clew_bytes file = clew_map_inside(CLEW_OWN_ROOT, path);
	struct clew_elf elf;
	if (clew_elf_open(file, &elf) && clew_elf_build_id(&elf).size)
		CLEW_PUSH(&search->known_files,
			  { clew_build_id_text(clew_elf_build_id(&elf)), clew_copy_text(path) });
}

struct clew_error *clew_search_add(struct clew_symbol_search *search, const char *path)
{
	char *roots[] = { (char *)path, NULL };
	FTS *walk = access(path, R_OK) == 0
			    ? fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)
			    : NULL;
	if (!walk)
		return clew_error_os(errno, "looking for symbols in %s", path);
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			note_file(search, entry->fts_path);
	}
	fts_close(walk);
	CLEW_PUSH(&search->folders, path);
	return NULL;
}

struct clew_error *clew_search_use_debuginfod(struct clew_symbol_search *search, const char *url)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	if (!library)
		return clew_error_new("asking %s: %s; install libdebuginfod1", url, dlerror());
	debuginfod.begin = dlsym(library, "debuginfod_begin");
	debuginfod.find_debug_file = dlsym(library, "debuginfod_find_debuginfo");
	debuginfod.end = dlsym(library, "debuginfod_end");
	search->debuginfod_url = url;
	return NULL;
}

void clew_symbol_search_cleanup(struct clew_symbol_search *search)
{
	CLEW_EACH(file, &search->known_files) {
		free(file->build_id);
		free(file->path);
	}
	CLEW_RELEASE(&search->known_files);
	CLEW_RELEASE(&search->folders);
}

char *clew_search_download(const struct clew_symbol_search *search, const char *build_id)
{
	// An id from a recording becomes part of a URL and of a path.
	if (!search->debuginfod_url || !debuginfod.begin || !*build_id ||
	    build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	// The library knows no other way to be told.
	setenv(DEBUGINFOD_URLS_ENV_VAR, search->debuginfod_url, true);
	debuginfod_client *client = debuginfod.begin();
	if (!client)
		return NULL;
	char *path = NULL;
	int fd = debuginfod.find_debug_file(client, (const unsigned char *)build_id, 0, &path);
	if (fd >= 0)
		close(fd);
	debuginfod.end(client);
	return path;
}
