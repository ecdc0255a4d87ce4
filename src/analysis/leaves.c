#include "analysis/leaves.h"

enum {
	PREFETCH_DISTANCE = 16 /**< Samples. */
};

/** Numbers the leaves in the order of their first samples. */
static void number_leaves(const struct clew_metric *metric, uint32_t *ids, clew_leaves *leaves)
{
	CLEW_AUTO(table) struct clew_table known = { 0 };
	clew_table_grow(&known);
	const uint32_t *threads = metric->threads, *stacks = metric->stacks;
	for (size_t i = 0, count = metric->count; i < count; i++) {
		size_t ahead = CLEW_MIN(i + PREFETCH_DISTANCE, count - 1);
		__builtin_prefetch(
			&known.slots[clew_table_home(&known, clew_pair(threads[ahead], stacks[ahead]))]);
		uint64_t key = clew_pair(threads[i], stacks[i]);
		struct clew_slot *slot = clew_table_probe(&known, key);
		if (!slot->value) {
			CLEW_PUSH(leaves, { threads[i], stacks[i] });
			clew_table_fill(&known, slot, key, (uint32_t)leaves->count);
		}
		ids[i] = slot->value - 1;
	}
}

/** The leaves' indices in the post-order of the tree of stacks: a counting sort by subtree. */
static uint32_t *order_by_stack(const struct clew_profile *profile, const clew_leaves *leaves)
{
	const struct clew_stack *stacks = profile->stacks.items;
	// First the number of leaves under each stack, then the next free place in its run.
	CLEW_AUTO(free) uint32_t *places = CLEW_NEW_ARRAY(uint32_t, profile->stacks.count);
	CLEW_EACH(leaf, leaves)
		places[leaf->stack]++;
	for (size_t stack = profile->stacks.count - 1; stack; stack--)
		places[stacks[stack].parent] += places[stack];
	places[0] = 0;
	for (size_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t size = places[stack];
		places[stack] = places[stacks[stack].parent];
		places[stacks[stack].parent] += size;
	}
	uint32_t *order = CLEW_NEW_ARRAY(uint32_t, leaves->count);
	for (uint32_t i = 0; i < leaves->count; i++)
		order[places[leaves->items[i].stack]++] = i;
	return order;
}

/** Where each thread's leaves start once they are sorted. */
static uint32_t *thread_starts(const struct clew_profile *profile, const clew_leaves *leaves)
{
	uint32_t *starts = CLEW_NEW_ARRAY(uint32_t, profile->threads.count + 1);
	CLEW_EACH(leaf, leaves)
		starts[leaf->thread + 1]++;
	for (size_t thread = 1; thread < profile->threads.count; thread++)
		starts[thread] += starts[thread - 1];
	return starts;
}

uint32_t *clew_leaves_find(const struct clew_profile *profile, const struct clew_metric *metric,
			   uint32_t first_id, clew_leaves *ret)
{
	uint32_t *ids = CLEW_NEW_ARRAY(uint32_t, metric->count);
	CLEW_AUTO(vector) clew_leaves found = { 0 };
	number_leaves(metric, ids, &found);

	CLEW_AUTO(free) uint32_t *order = order_by_stack(profile, &found);
	CLEW_AUTO(free) uint32_t *places = thread_starts(profile, &found);
	CLEW_AUTO(free) uint32_t *sorted_ids = CLEW_NEW_ARRAY(uint32_t, found.count);
	struct clew_leaf *sorted = CLEW_EXTEND(ret, found.count);
	for (size_t i = 0; i < found.count; i++) {
		struct clew_leaf leaf = found.items[order[i]];
		uint32_t place = places[leaf.thread]++;
		sorted[place] = leaf;
		sorted_ids[order[i]] = first_id + place;
	}
	for (size_t i = 0; i < metric->count; i++)
		ids[i] = sorted_ids[ids[i]];
	return ids;
}
