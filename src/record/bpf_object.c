#include "record/bpf_object.h"

#include <errno.h>

#include <bpf/skel_internal.h>

/*
 * libbpf reads and searches the kernel's 5 MB of types to find the offsets of fields, which is a third of
 * a short recording's cost. A loader program, as in a light skeleton, leaves that to the kernel.
 */
static bool load_in_kernel(struct clew_bpf_object *self)
{
	struct gen_loader_opts loader = { .sz = sizeof(loader) };
	if (bpf_object__gen_loader(self->object, &loader) || bpf_object__load(self->object))
		return false;
	struct bpf_map *map;
	struct bpf_program *program;
	bpf_object__for_each_map(map, self->object)
		CLEW_PUSH(&self->handles, { bpf_map__name(map), -1 });
	size_t map_count = self->handles.count;
	bpf_object__for_each_program(program, self->object) {
		if (bpf_program__autoload(program))
			CLEW_PUSH(&self->handles, { bpf_program__name(program), -1 });
	}

	size_t size = sizeof(struct bpf_loader_ctx) + self->handles.count * sizeof(struct bpf_map_desc);
	CLEW_AUTO(free) struct bpf_loader_ctx *context = clew_allocate(size, 1);
	context->sz = (uint32_t)size;
	struct bpf_load_and_run_opts run = { context,	     loader.data,     loader.insns,
					     loader.data_sz, loader.insns_sz, NULL };
	if (bpf_load_and_run(&run))
		return false;
	const struct bpf_map_desc *maps = (const void *)(context + 1);
	const struct bpf_prog_desc *programs = (const void *)(maps + map_count);
	for (size_t i = 0; i < self->handles.count; i++)
		self->handles.items[i].fd = i < map_count ? maps[i].map_fd : programs[i - map_count].prog_fd;
	return true;
}

bool clew_bpf_object_load(struct clew_bpf_object *self, bool is_logged)
{
	return is_logged ? bpf_object__load(self->object) == 0 : load_in_kernel(self);
}

void clew_bpf_object_cleanup(struct clew_bpf_object *self)
{
	CLEW_EACH(handle, &self->handles)
		close(handle->fd);
	CLEW_RELEASE(&self->handles);
	bpf_object__close(self->object);
}

static int handle_of(const struct clew_bpf_object *self, const char *name, int libbpf_fd)
{
	CLEW_EACH(handle, &self->handles) {
		if (handle->name == name)
			return handle->fd;
	}
	return libbpf_fd;
}

int clew_bpf_object_map(const struct clew_bpf_object *self, const char *name)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(self->object, name);
	return handle_of(self, bpf_map__name(map), bpf_map__fd(map));
}

int clew_bpf_object_program(const struct clew_bpf_object *self, const char *name)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(self->object, name);
	return handle_of(self, bpf_program__name(program), bpf_program__fd(program));
}
