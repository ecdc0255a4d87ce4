#include "trace/binary_store.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "support/strings.h"
#include "support/text.h"
#include "trace/procfs.h"

/** The kernel cuts a longer build id to this. */
enum {
	KERNEL_BUILD_ID_SIZE = 20
};

static const char vdso_path[] = "[vdso]";

struct root {
	uint64_t mount, inode;
	int fd;
};

/** A binary's bytes. */
struct file {
	struct clew_bytes bytes;
	bool is_copy; /**< On the heap, and not mapped. */
	uint64_t inode;
	struct timespec modified;
};

/** A binary or generated code, with what it needs. */
struct holding {
	struct clew_binary *binary;
	struct clew_generated *generated;
	uint32_t identity;
	struct file file;
	int root_fd;
	uint64_t era; /**< The last in which it was in use. */
};

struct clew_binary_store {
	struct clew_store_options options;
	struct clew_strings identities;
	clew_u32_vector by_identity; /**< The index of the latest holding, plus 1. */
	CLEW_VECTOR(struct holding) holdings;
	CLEW_VECTOR(struct root) roots;
	struct clew_arena vdso_copies;
	size_t copied_size;
	uint64_t era;
};

/** A process's root folder, or the usual one if it cannot be asked. */
static int root_of(struct clew_binary_store *store, uint32_t pid)
{
	enum {
		MOST_ROOTS = 256
	};
	CLEW_AUTO(free) char *path = clew_format("/proc/%" PRIu32 "/root", pid);
	CLEW_AUTO(fd) int fd = store->options.is_live ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	struct statx status;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status))
		return store->options.root_fd;
	CLEW_EACH(root, &store->roots) {
		if (root->mount == status.stx_mnt_id && root->inode == status.stx_ino)
			return root->fd;
	}
	if (store->roots.count == MOST_ROOTS)
		return store->options.root_fd;
	CLEW_PUSH(&store->roots, { status.stx_mnt_id, status.stx_ino, clew_take_fd(&fd) });
	return CLEW_LAST(&store->roots).fd;
}

struct clew_binary_store *clew_binary_store_create(struct clew_store_options options)
{
	struct clew_binary_store *store = CLEW_NEW(struct clew_binary_store);
	store->options = options;
	struct statx own;
	if (options.is_live && statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &own) == 0)
		CLEW_PUSH(&store->roots, { own.stx_mnt_id, own.stx_ino, CLEW_OWN_ROOT });
	return store;
}

static void release_file(struct clew_binary_store *store, struct file file)
{
	if (!file.is_copy) {
		clew_unmap_file(file.bytes);
		return;
	}
	store->copied_size -= file.bytes.size;
	free((void *)file.bytes.data);
}

static void release(struct clew_binary_store *store, struct holding *holding)
{
	if (holding->binary)
		clew_binary_destroy(holding->binary);
	if (holding->generated) {
		clew_jit_destroy(holding->generated->jit);
		clew_table_cleanup(&holding->generated->notes);
		free(holding->generated);
	}
	release_file(store, holding->file);
}

void clew_binary_store_destroy(struct clew_binary_store *store)
{
	CLEW_EACH(holding, &store->holdings)
		release(store, holding);
	CLEW_EACH(root, &store->roots)
		clew_fd_cleanup(&root->fd);
	clew_strings_cleanup(&store->identities);
	clew_arena_cleanup(&store->vdso_copies);
	CLEW_RELEASE(&store->by_identity);
	CLEW_RELEASE(&store->holdings);
	CLEW_RELEASE(&store->roots);
	free(store);
}

bool clew_mapping_is_anonymous(const struct clew_mapping *mapping)
{
	static const char *const starts[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:doublemapper",
	};
	for (size_t i = 0; i < CLEW_COUNT(starts); i++) {
		if (clew_starts_with(mapping->path, starts[i]))
			return true;
	}
	return mapping->path[0] != '/' && strcmp(mapping->path, vdso_path) != 0 &&
	       !clew_arm_page_named(mapping->path);
}

static bool has_build_id(struct clew_bytes image, struct clew_bytes wanted)
{
	struct clew_elf elf;
	struct clew_bytes found =
		clew_elf_open(image, &elf) ? clew_elf_build_id(&elf) : (struct clew_bytes){ 0 };
	if (!found.size || memcmp(found.data, wanted.data, CLEW_MIN(found.size, wanted.size)) != 0)
		return false;
	// Older tools pad a shorter id with zeros.
	return found.size == wanted.size || wanted.size == KERNEL_BUILD_ID_SIZE;
}

/** A mapping follows what is written to its file, and one just built may soon be written again. */
static void copy_if_fresh(struct clew_binary_store *store, struct file *file)
{
	enum {
		FRESH_SECONDS = 600,
		LARGEST_COPY = 2 << 20,
		ALL_COPIES = 16 << 20
	};
	struct clew_bytes mapped = file->bytes;
	if (time(NULL) - file->modified.tv_sec > FRESH_SECONDS || mapped.size > LARGEST_COPY ||
	    store->copied_size + mapped.size > ALL_COPIES)
		return;
	file->bytes.data = memcpy(clew_reallocate(NULL, mapped.size, 1), mapped.data, mapped.size);
	file->is_copy = true;
	store->copied_size += mapped.size;
	clew_unmap_file(mapped);
}

/** Takes @p opened over, and gives its bytes if it is the mapping's file. */
static struct file read_if_same(struct clew_binary_store *store, int opened,
				const struct clew_mapping *mapping)
{
	CLEW_AUTO(fd) int fd = opened;
	struct stat status;
	bool is_live = store->options.is_live;
	// Only the inode number is compared, because an overlay reports another device than the mapping does.
	if (fd < 0 || fstat(fd, &status) ||
	    (is_live && !mapping->build_id.size && status.st_ino != mapping->inode))
		return (struct file){ 0 };
	struct file file = { .inode = status.st_ino, .modified = status.st_mtim };
	CLEW_AUTO(error) struct clew_error *error = clew_map_file(fd, &file.bytes);
	if (error || !file.bytes.size)
		return (struct file){ 0 };
	if (is_live)
		copy_if_fresh(store, &file);
	if (!mapping->build_id.size || has_build_id(file.bytes, mapping->build_id))
		return file;
	release_file(store, file);
	return (struct file){ 0 };
}

static struct file find_file(struct clew_binary_store *store, const struct clew_mapping *mapping,
			     const char *path, int root_fd)
{
	struct file file = read_if_same(store, clew_open_inside(root_fd, path), mapping);
	if (!file.bytes.size && root_fd != store->options.root_fd)
		file = read_if_same(store, clew_open_inside(store->options.root_fd, path), mapping);
	// These links reach a file that was deleted or replaced, or never had a name.
	char *links[] = {
		clew_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, mapping->pid, mapping->start,
			    mapping->start + mapping->size),
		clew_format("/proc/%" PRIu32 "/exe", mapping->pid),
	};
	for (size_t i = 0; i < CLEW_COUNT(links); i++) {
		if (!file.bytes.size && store->options.is_live)
			file = read_if_same(store, clew_open_inside(CLEW_OWN_ROOT, links[i]), mapping);
		free(links[i]);
	}
	return file;
}

static bool has_own_word_size(const struct clew_mapping *mapping)
{
	return (mapping->start > UINT32_MAX) == (sizeof(void *) == 8);
}

static struct clew_bytes find_vdso(struct clew_binary_store *store, const struct clew_mapping *mapping)
{
	enum {
		LARGEST_VDSO = 1 << 20
	};
	if (mapping->size > LARGEST_VDSO)
		return (struct clew_bytes){ 0 };
	// The process may be gone, and this one's vDSO is the same if its word size is.
	bool own = has_own_word_size(mapping);
	uint8_t *copy = clew_arena_allocate(&store->vdso_copies, (size_t)mapping->size);
	struct clew_bytes image = { copy, 0 };
	if (own || store->options.is_live)
		image.size = clew_read_process(own ? (uint32_t)getpid() : mapping->pid,
					       own ? getauxval(AT_SYSINFO_EHDR) : mapping->start, copy,
					       (size_t)mapping->size);
	bool is_same =
		store->options.is_live || (mapping->build_id.size && has_build_id(image, mapping->build_id));
	return is_same ? image : (struct clew_bytes){ 0 };
}

static uint32_t identify(struct clew_binary_store *store, const struct clew_mapping *mapping,
			 const char *path)
{
	CLEW_AUTO(vector) clew_buffer identity = { 0 };
	uint64_t numbers[] = { mapping->device, mapping->inode, mapping->generation,
			       mapping->start > UINT32_MAX };
	clew_put(&identity, path, strlen(path) + 1);
	if (mapping->build_id.size)
		clew_put(&identity, mapping->build_id.data, mapping->build_id.size);
	else
		clew_put(&identity, numbers, sizeof(numbers));
	return clew_strings_add(&store->identities, identity.items, identity.count);
}

/** @param holding Gets the file, if one had to be mapped. */
static struct clew_bytes find_image(struct clew_binary_store *store, const struct clew_mapping *mapping,
				    const char *path, struct holding *holding)
{
	struct clew_bytes image = mapping->image;
	if (!image.size && strcmp(path, vdso_path) == 0)
		image = find_vdso(store, mapping);
	else if (!image.size)
		image = (holding->file = find_file(store, mapping, path, holding->root_fd)).bytes;
	if (!image.size && mapping->spare_path)
		image = (holding->file = read_if_same(
				 store, clew_open_inside(CLEW_OWN_ROOT, mapping->spare_path), mapping))
				.bytes;
	return image;
}

/** Whether another program has been written over a binary's file, which keeps its inode. */
static bool was_rewritten(const struct holding *holding, const struct clew_mapping *mapping)
{
	if (!clew_binary_is_intact(holding->binary))
		return true;
	// A copy stays intact, so only the mapping's own build id shows that it is still the right one.
	if (mapping->build_id.size)
		return false;
	CLEW_AUTO(fd) int located = clew_locate_inside(holding->root_fd, holding->binary->path);
	struct stat status;
	return located >= 0 && fstat(located, &status) == 0 && status.st_ino == holding->file.inode &&
	       (status.st_mtim.tv_sec != holding->file.modified.tv_sec ||
		status.st_mtim.tv_nsec != holding->file.modified.tv_nsec);
}

static void hold(struct clew_binary_store *store, struct holding holding)
{
	CLEW_PUSH(&store->holdings, holding);
	if (holding.binary)
		*CLEW_AT(&store->by_identity, holding.identity) = (uint32_t)store->holdings.count;
}

struct clew_binary *clew_binary_store_get(struct clew_binary_store *store, const struct clew_mapping *mapping)
{
	CLEW_AUTO(free) char *path = clew_cut_deleted_mark(clew_copy_text(mapping->path));
	struct holding added = { .identity = identify(store, mapping, path), .era = store->era };
	uint32_t position = *CLEW_AT(&store->by_identity, added.identity);
	struct holding *known = position ? &store->holdings.items[position - 1] : NULL;
	if (known && was_rewritten(known, mapping))
		known = NULL;
	if (known)
		known->era = store->era;
	// A file that one process took with it may still be reached through the next.
	if (known && (known->binary->elf.file.size || !store->options.is_live))
		return known->binary;

	added.root_fd = root_of(store, mapping->pid);
	struct clew_bytes image = find_image(store, mapping, path, &added);
	if (known && !image.size)
		return known->binary;
	added.binary =
		clew_binary_create(path, image, mapping->build_id, added.root_fd, &store->options.search);
	hold(store, added);
	return added.binary;
}

struct clew_generated *clew_binary_store_add_generated(struct clew_binary_store *store, uint32_t pid)
{
	struct clew_generated *generated = CLEW_NEW(struct clew_generated);
	bool is_live = store->options.is_live;
	generated->live_pid = is_live ? pid : 0;
	generated->inner_pid = is_live ? clew_proc_status(pid, "NSpid", pid) : pid;
	generated->owner = is_live ? clew_proc_status(pid, "Uid", store->options.usual_owner) : getuid();
	generated->root_fd = root_of(store, pid);
	generated->jit = clew_jit_create(generated->root_fd, generated->inner_pid, generated->owner);
	hold(store,
	     (struct holding){ .generated = generated, .root_fd = generated->root_fd, .era = store->era });
	return generated;
}

/** An open root would keep the file systems of a container that has ended. */
static void close_unused_roots(struct clew_binary_store *store)
{
	CLEW_AUTO(table) struct clew_table used = { 0 };
	CLEW_EACH(holding, &store->holdings)
		clew_table_set(&used, (uint32_t)holding->root_fd, true);
	size_t kept = 0;
	CLEW_EACH(root, &store->roots) {
		if (root->fd == CLEW_OWN_ROOT || clew_table_get(&used, (uint32_t)root->fd))
			store->roots.items[kept++] = *root;
		else
			clew_fd_cleanup(&root->fd);
	}
	store->roots.count = kept;
}

void clew_binary_store_renew(struct clew_binary_store *store, const struct clew_table *in_use,
			     uint64_t oldest_era)
{
	struct clew_strings identities = store->identities;
	size_t count = store->holdings.count;
	store->identities = (struct clew_strings){ 0 };
	store->holdings.count = store->by_identity.count = 0;
	store->era++;
	for (size_t i = 0; i < count; i++) {
		struct holding holding = store->holdings.items[i];
		if (clew_table_get(in_use,
				   holding.binary ? (uintptr_t)holding.binary : (uintptr_t)holding.generated))
			holding.era = store->era;
		if (holding.era < oldest_era) {
			if (holding.generated && store->options.forget_generator)
				store->options.forget_generator(store->options.context, holding.generated);
			release(store, &holding);
			continue;
		}
		struct clew_string identity = clew_strings_get(&identities, holding.identity);
		holding.identity = clew_strings_add(&store->identities, identity.text, identity.length);
		clew_table_cleanup(holding.binary ? &holding.binary->notes : &holding.generated->notes);
		clew_release_pages(holding.file.bytes);
		hold(store, holding);
	}
	clew_strings_cleanup(&identities);
	close_unused_roots(store);
}
