/* What another tool's trace says about processes, mappings, symbols and managed methods over time. */
#ifndef CLEW_FORMATS_NETTRACE_CODE_MAP_H
#define CLEW_FORMATS_NETTRACE_CODE_MAP_H

#include "formats/nettrace/stream.h"
#include "profile/profile.h"

struct clew_code_map;

/** A stretch of time in which a pid is one program, and each of its addresses means one thing. */
struct clew_epoch {
	uint32_t id, process;
};

typedef void clew_code_event_reader(struct clew_code_map *map, uint32_t pid, double time,
				    struct clew_reader *r);

struct clew_code_map *clew_code_map_create(struct clew_profile *profile);
void clew_code_map_destroy(struct clew_code_map *map);
CLEW_DEFINE_CLEANUP(code_map)

/** Returns NULL if events of this type say nothing about code. */
clew_code_event_reader *clew_code_map_reader(const struct clew_event_type *type);

/** Only these pids may be looked up. */
void clew_code_map_add_pid(struct clew_code_map *map, uint32_t pid);
/** Call it after the last event and before any look-up. */
void clew_code_map_seal(struct clew_code_map *map);

struct clew_epoch clew_code_map_epoch(const struct clew_code_map *map, uint32_t pid, double time);
uint32_t clew_code_map_frame(struct clew_code_map *map, uint32_t epoch, uint64_t address);

/** record-trace is known by the fields that it adds to its mappings. */
bool clew_code_map_is_from_record_trace(const struct clew_code_map *map);

#endif
