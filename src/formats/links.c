#include "formats/links.h"

uint32_t clew_links_index(struct clew_links *links, uint32_t id)
{
	uint32_t index = clew_id_map_get(&links->indexes, id);
	if (!index) {
		index = (uint32_t)CLEW_MAX(links->nodes.count, 1);
		CLEW_AT(&links->nodes, index);
		clew_id_map_set(&links->indexes, id, index);
	}
	return index;
}

const char *clew_links_resolve(struct clew_links *links, struct clew_profile *profile, uint32_t index,
			       uint32_t *stack)
{
	struct clew_link *nodes = links->nodes.items;
	for (links->path.count = 0; index && !nodes[index].is_resolved; index = nodes[index].caller) {
		if (!nodes[index].is_declared)
			return "a sample's stack is not declared";
		if (links->path.count == links->nodes.count)
			return "a stack is its own caller";
		CLEW_PUSH(&links->path, index);
	}
	*stack = index ? nodes[index].stack : 0;
	while (links->path.count) {
		struct clew_link *node = &nodes[links->path.items[--links->path.count]];
		node->stack = *stack =
			node->frame ? clew_profile_stack(profile, *stack, node->frame) : *stack;
		node->is_resolved = true;
	}
	return NULL;
}

void clew_links_cleanup(struct clew_links *links)
{
	CLEW_RELEASE(&links->nodes);
	CLEW_RELEASE(&links->path);
	clew_id_map_cleanup(&links->indexes);
}
