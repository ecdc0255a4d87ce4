/* Finds the file behind a mapping, and makes sure that it is the one that was mapped. */
#ifndef CLEW_TRACE_BINARY_STORE_H
#define CLEW_TRACE_BINARY_STORE_H

#include "trace/binary.h"
#include "trace/generated.h"
#include "trace/mapping.h"

struct clew_address_space;

struct clew_store_options {
	bool is_live;	     /**< The processes run on this machine now, so /proc knows them. */
	bool lists_all_code; /**< No mapping is missed, so a thread that is in none has jumped astray. */
	int root_fd;	     /**< Where paths lead when the process cannot be asked; usually CLEW_OWN_ROOT. */
	struct clew_symbol_search search;
	uid_t usual_owner; /**< Of a live process that has ended before it could be asked. */
	/** Told of each process when it first maps generated code. May be NULL. */
	void (*meet_generator)(void *context, const struct clew_address_space *space);
	/** Told before the generated code of a process that has ended is destroyed. May be NULL. */
	void (*forget_generator)(void *context, const struct clew_generated *generated);
	void *context;
};

struct clew_binary_store;

struct clew_binary_store *clew_binary_store_create(struct clew_store_options options);
/** Destroys all that it gave out. */
void clew_binary_store_destroy(struct clew_binary_store *store);

/** Whether a mapping holds generated code rather than a binary's. */
bool clew_mapping_is_anonymous(const struct clew_mapping *mapping);

/** Never NULL: a file that cannot be had gives a binary without an image. */
struct clew_binary *clew_binary_store_get(struct clew_binary_store *store,
					  const struct clew_mapping *mapping);
struct clew_generated *clew_binary_store_add_generated(struct clew_binary_store *store, uint32_t pid);

/**
 * Begins the next era, of which the first is 0. It empties all tables of notes, and destroys what has not
 * been in use since before @p oldest_era.
 * @param in_use Has the address of each binary and generated code that is still needed as a key.
 */
void clew_binary_store_renew(struct clew_binary_store *store, const struct clew_table *in_use,
			     uint64_t oldest_era);

#endif
