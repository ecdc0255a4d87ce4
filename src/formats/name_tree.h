/* A metric's stacks by name alone, for the formats whose frames are only text. */
#ifndef CLEW_FORMATS_NAME_TREE_H
#define CLEW_FORMATS_NAME_TREE_H

#include "formats/formats.h"

enum {
	CLEW_NAMES_FULL = 1,	/**< With the module's path. */
	CLEW_NAMES_THREADS = 2, /**< With the process and thread frames. */
};

struct clew_name_tree {
	struct clew_strings names; /**< Printable, from 1. */
	/** A node's frame is a name. Node 0 is the empty stack, and a parent comes before its child. */
	CLEW_VECTOR(struct clew_stack) nodes;
	uint32_t *leaves;	  /**< Of each sample. */
	clew_u32_vector examples; /**< For each name, a frame of the profile that has it, or 0. */
};

void clew_name_tree_build(struct clew_name_tree *tree, const struct clew_export *export, unsigned flags);
void clew_name_tree_cleanup(struct clew_name_tree *tree);

#endif
