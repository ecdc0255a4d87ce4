#include "trace/binary_store.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>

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

struct clew_binary_store {
	struct clew_store_options options;
	struct clew_strings identities;
	CLEW_VECTOR(struct clew_binary *) by_identity;
	CLEW_VECTOR(struct clew_binary *) binaries;
	CLEW_VECTOR(struct clew_generated *) generated;
	CLEW_VECTOR(struct clew_bytes) mapped_files;
	CLEW_VECTOR(struct root) roots;
	struct clew_arena vdso_copies;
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

void clew_binary_store_destroy(struct clew_binary_store *store)
{
	CLEW_EACH(binary, &store->binaries)
		clew_binary_destroy(*binary);
	CLEW_EACH(generated, &store->generated) {
		clew_jit_destroy((*generated)->jit);
		clew_table_cleanup(&(*generated)->notes);
		free(*generated);
	}
	CLEW_EACH(file, &store->mapped_files)
		clew_unmap_file(*file);
	CLEW_EACH(root, &store->roots)
		clew_fd_cleanup(&root->fd);
	clew_strings_cleanup(&store->identities);
	clew_arena_cleanup(&store->vdso_copies);
	CLEW_RELEASE(&store->by_identity);
	CLEW_RELEASE(&store->binaries);
	CLEW_RELEASE(&store->generated);
	CLEW_RELEASE(&store->mapped_files);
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

/** Takes @p opened over, and gives its bytes if it is the mapping's file. */
static struct clew_bytes map_if_same(int opened, const struct clew_mapping *mapping, bool is_live)
{
	CLEW_AUTO(fd) int fd = opened;
	struct stat status;
	struct clew_bytes image = { 0 };
	// Only the inode number is compared, because an overlay reports another device than the mapping does.
	if (fd < 0 || fstat(fd, &status) ||
	    (is_live && !mapping->build_id.size && status.st_ino != mapping->inode))
		return image;
	CLEW_AUTO(error) struct clew_error *error = clew_map_file(fd, &image);
	if (!error && mapping->build_id.size && !has_build_id(image, mapping->build_id)) {
		clew_unmap_file(image);
		return (struct clew_bytes){ 0 };
	}
	return image;
}

static struct clew_bytes keep(struct clew_binary_store *store, struct clew_bytes image)
{
	if (image.size)
		CLEW_PUSH(&store->mapped_files, image);
	return image;
}

static struct clew_bytes find_file(struct clew_binary_store *store, const struct clew_mapping *mapping,
				   const char *path, int root_fd)
{
	bool is_live = store->options.is_live;
	struct clew_bytes image = map_if_same(clew_open_inside(root_fd, path), mapping, is_live);
	if (!image.size && root_fd != store->options.root_fd)
		image = map_if_same(clew_open_inside(store->options.root_fd, path), mapping, is_live);
	// These links reach a file that was deleted or replaced, or never had a name.
	char *links[] = {
		clew_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, mapping->pid, mapping->start,
			    mapping->start + mapping->size),
		clew_format("/proc/%" PRIu32 "/exe", mapping->pid),
	};
	for (size_t i = 0; i < CLEW_COUNT(links); i++) {
		if (!image.size && is_live)
			image = map_if_same(clew_open_inside(CLEW_OWN_ROOT, links[i]), mapping, is_live);
		free(links[i]);
	}
	return keep(store, image);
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

struct clew_binary *clew_binary_store_get(struct clew_binary_store *store, const struct clew_mapping *mapping)
{
	CLEW_AUTO(free) char *path = clew_cut_deleted_mark(clew_copy_text(mapping->path));
	struct clew_binary **known = CLEW_AT(&store->by_identity, identify(store, mapping, path));
	// A file that one process took with it may still be reached through the next.
	if (*known && ((*known)->elf.file.size || !store->options.is_live))
		return *known;

	int root_fd = root_of(store, mapping->pid);
	struct clew_bytes image = mapping->image;
	if (!image.size)
		image = strcmp(path, vdso_path) == 0 ? find_vdso(store, mapping)
						     : find_file(store, mapping, path, root_fd);
	if (!image.size && mapping->spare_path)
		image = keep(store, map_if_same(clew_open_inside(CLEW_OWN_ROOT, mapping->spare_path), mapping,
						false));
	if (*known && !image.size)
		return *known;
	*known = clew_binary_create(path, image, mapping->build_id, root_fd, &store->options.search);
	CLEW_PUSH(&store->binaries, *known);
	return *known;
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
	CLEW_PUSH(&store->generated, generated);
	return generated;
}
