/* Stacks that a file gives as nodes with an id, a caller's id and a frame, in any order. */
#ifndef CLEW_FORMATS_LINKS_H
#define CLEW_FORMATS_LINKS_H

#include "formats/id_map.h"
#include "profile/profile.h"

struct clew_link {
	uint32_t caller; /**< An index, or 0. */
	uint32_t frame;	 /**< With 0 the node adds no frame. */
	uint32_t stack;
	bool is_declared, is_resolved;
};

/** All zeros is an empty set. */
struct clew_links {
	CLEW_VECTOR(struct clew_link) nodes; /**< From 1. */
	struct clew_id_map indexes;
	clew_u32_vector path;
};

/** Adds a node that is not declared yet, the first time. */
uint32_t clew_links_index(struct clew_links *links, uint32_t id);

/** Returns NULL, or what is wrong with the node or its callers. */
const char *clew_links_resolve(struct clew_links *links, struct clew_profile *profile, uint32_t index,
			       uint32_t *stack);

void clew_links_cleanup(struct clew_links *links);

#endif
