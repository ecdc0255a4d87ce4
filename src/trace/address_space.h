/* One process's executable mappings as they stand now, and walks through them. */
#ifndef CLEW_TRACE_ADDRESS_SPACE_H
#define CLEW_TRACE_ADDRESS_SPACE_H

#include "trace/binary_store.h"
#include "trace/go.h"

/** What all address spaces of a recording share. */
struct clew_world {
	struct clew_store_options options;
	struct clew_binary_store *store;
	struct clew_locations locations;
	struct clew_cache cache; /**< Its owner is the last one given out. */
	struct clew_walk walk;	 /**< The result of the last walk. */
};

void clew_world_init(struct clew_world *world, struct clew_store_options options);
void clew_world_cleanup(struct clew_world *world);

struct clew_region {
	uint64_t start, end, bias;
	struct clew_binary *binary; /**< NULL for generated code. */
	struct clew_window code;    /**< Generated code's bytes, if they are at hand. */
};

/** Starts as zeros with the world and the pid set. */
struct clew_address_space {
	struct clew_world *world;
	uint32_t pid;
	CLEW_VECTOR(struct clew_region) regions; /**< In order, and apart. */
	struct clew_generated *generated;
	struct clew_inheritance
		inherited; /**< For the generated code, which is made when it is first needed. */
	uint32_t cache_owner;
	bool borrows_cache_owner;     /**< From the parent, until the mappings differ. */
	int64_t start_unix_seconds;   /**< When the process started, or 0 if it ran before the recording. */
	const struct clew_arch *arch; /**< Of the last walk, like the time. */
	uint64_t time_ns;
	uint64_t next_refresh_ns, refresh_pause_ns;
	bool doubts_frame_pointer;	 /**< It has just failed in generated code. */
	struct clew_goroutine goroutine; /**< Of the thread that is walked next. */
};

void clew_address_space_cleanup(struct clew_address_space *space);

/** Gives @p child, which has no mappings yet, its parent's. */
void clew_address_space_inherit(struct clew_address_space *child, const struct clew_address_space *parent,
				uint64_t time_ns);

/** The mapping replaces whatever it overlaps. Returns its binary, or NULL for generated code. */
const struct clew_binary *clew_address_space_map(struct clew_address_space *space,
						 const struct clew_mapping *mapping);

/** Adds the mappings that /proc lists and this does not have. */
void clew_address_space_refresh(struct clew_address_space *space);

/** Replaces all its mappings with those that /proc lists. */
void clew_address_space_reread(struct clew_address_space *space);

/** For clew_walk(). It is valid until the mappings change. */
struct clew_space clew_address_space_view(struct clew_address_space *space, const struct clew_arch *arch);

/** Leaves the frames in the world's walk. */
enum clew_verdict clew_address_space_walk(struct clew_address_space *space, const struct clew_arch *arch,
					  uint64_t time_ns, const struct clew_registers *registers,
					  struct clew_memory *memory);

/** The note of a frame that something else found, or 0 if it is in no mapping. */
uint32_t clew_address_space_note(struct clew_address_space *space, const struct clew_arch *arch,
				 struct clew_place place);

#endif
