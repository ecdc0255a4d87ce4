/* Loads an opened BPF object, and finds its maps and programs by name. */
#ifndef CLEW_RECORD_BPF_OBJECT_H
#define CLEW_RECORD_BPF_OBJECT_H

#include <bpf/libbpf.h>

#include "support/vector.h"

struct clew_bpf_handle {
	const char *name;
	int fd;
};

/** Starts as zeros with the object set, which it then owns. */
struct clew_bpf_object {
	struct bpf_object *object;
	CLEW_VECTOR(struct clew_bpf_handle) handles; /**< Of what the kernel loaded without libbpf. */
};

/**
 * On failure, errno says why.
 * @param is_logged Has libbpf do the loading, which is slower but shows the verifier's reasons.
 */
bool clew_bpf_object_load(struct clew_bpf_object *self, bool is_logged);
void clew_bpf_object_cleanup(struct clew_bpf_object *self);

int clew_bpf_object_map(const struct clew_bpf_object *self, const char *name);
int clew_bpf_object_program(const struct clew_bpf_object *self, const char *name);

#endif
