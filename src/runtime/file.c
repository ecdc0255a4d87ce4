#include "runtime/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "runtime/kernel.h"

bool clew_loaded_is_program(const struct clew_loaded *module)
{
	return !module->path || !clew_is_readable((uintptr_t)module->path, 1) || !module->path[0];
}

const char *clew_loaded_path(const struct clew_loaded *module)
{
	if (!clew_loaded_is_program(module))
		return module->path;
	// After `ld.so PROGRAM`, the kernel knows only of the loader.
	const char *named = (const char *)clew_auxiliary_value(AT_EXECFN);
	return named && clew_loaded_segment(module, PT_INTERP) && !clew_auxiliary_value(AT_BASE)
		       ? named
		       : "/proc/self/exe";
}

struct clew_bytes clew_loaded_build_id(const struct clew_loaded *module)
{
	struct clew_bytes id = { 0 };
	for (size_t i = 0; i < module->segment_count && !id.size; i++) {
		const clew_segment *segment = &module->segments[i];
		uintptr_t notes = module->bias + segment->p_vaddr;
		if (segment->p_type == PT_NOTE && clew_is_readable(notes, segment->p_memsz))
			id = clew_elf_build_id_in(
				(struct clew_bytes){ (const uint8_t *)notes, segment->p_memsz },
				segment->p_align);
	}
	return id;
}

static struct clew_bytes map_file(const char *path)
{
	int fd = (int)CLEW_SYSTEM_CALL(SYS_openat, AT_FDCWD, path,
				       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return (struct clew_bytes){ 0 };
	long size = CLEW_SYSTEM_CALL(SYS_lseek, fd, 0, SEEK_END);
	const uint8_t *data = size > 0 ? clew_map(fd, (size_t)size) : NULL;
	CLEW_SYSTEM_CALL(SYS_close, fd);
	return (struct clew_bytes){ data, data ? (size_t)size : 0 };
}

static bool same_bytes(struct clew_bytes a, struct clew_bytes b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static bool is_file_of(const struct clew_elf *elf, const struct clew_loaded *module)
{
	struct clew_bytes segments = { (const uint8_t *)module->segments,
				       module->segment_count * sizeof(clew_segment) };
	return same_bytes(elf->segments.bytes, segments) &&
	       same_bytes(clew_elf_build_id(elf), clew_loaded_build_id(module));
}

bool clew_file_open(const struct clew_loaded *module, struct clew_elf *ret)
{
	struct clew_bytes file = map_file(clew_loaded_path(module));
	if (!file.data)
		return false;
	if (clew_elf_open(file, ret) && is_file_of(ret, module))
		return true;
	clew_unmap(file.data, file.size);
	ret->file = (struct clew_bytes){ 0 };
	return false;
}

void clew_file_close(const struct clew_elf *elf)
{
	clew_unmap(elf->file.data, elf->file.size);
}
