/* A file's own ids to non-zero values. They nearly always count up from 0 or 1, and then need no hashing. */
#ifndef CLEW_FORMATS_ID_MAP_H
#define CLEW_FORMATS_ID_MAP_H

#include "support/table.h"
#include "support/vector.h"

enum {
	CLEW_MOST_DENSE_IDS = 1 << 22
};

/** All zeros is an empty one. */
struct clew_id_map {
	clew_u32_vector dense;
	struct clew_table sparse;
};

/** Returns 0 if @p id is absent. */
static inline uint32_t clew_id_map_get(const struct clew_id_map *map, uint64_t id)
{
	return id < map->dense.count ? map->dense.items[id] : clew_table_get(&map->sparse, id);
}

static inline void clew_id_map_set(struct clew_id_map *map, uint64_t id, uint32_t value)
{
	if (id < CLEW_MOST_DENSE_IDS)
		*CLEW_AT(&map->dense, (size_t)id) = value;
	else
		clew_table_set(&map->sparse, id, value);
}

static inline void clew_id_map_cleanup(struct clew_id_map *map)
{
	CLEW_RELEASE(&map->dense);
	clew_table_cleanup(&map->sparse);
}

#endif
