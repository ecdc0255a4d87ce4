#include "record/ptrace/news.h"

#include "record/sampler.h"
#include "trace/procfs.h"

enum {
	/** The list of mappings is left alone for this many times as long as it took to read. */
	PAUSE_FOR_EACH_COST = 100,
	LONGEST_SAVING_NS = 1000 * 1000 * 1000,
};

struct mapping_update {
	struct clew_trace *trace;
	const struct clew_household *household;
	struct clew_table seen;
};

static void pass_on_if_new(void *context, const struct clew_mapping *listed)
{
	struct mapping_update *update = context;
	struct clew_mapping mapping = *listed;
	mapping.pid = update->household->pid;
	uint64_t identity[] = { mapping.start, mapping.size, mapping.file_offset, mapping.device,
				mapping.inode };
	uint64_t key = clew_hash(identity, sizeof(identity));
	if (!clew_table_get(&update->household->known_mappings, key))
		clew_trace_map(update->trace, &mapping);
	clew_table_set(&update->seen, key, true);
}

/** Nothing tells a tracer of dlopen, so the list is read again and again. */
static void update_mappings(struct clew_family_member *member, struct clew_trace *trace)
{
	struct clew_household *household = member->household;
	struct mapping_update update = { trace, household, { 0 } };
	uint64_t start_ns = clew_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	clew_each_mapping(member->tracee.tid, pass_on_if_new, &update);
	uint64_t cost_ns = clew_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	// Time that was not spent on this is saved up, so that a burst of changes can be followed.
	uint64_t now_ns = clew_now_ns(), earliest_ns = now_ns - CLEW_MIN(now_ns, LONGEST_SAVING_NS);
	household->next_mapping_ns =
		CLEW_MAX(household->next_mapping_ns, earliest_ns) + cost_ns * PAUSE_FOR_EACH_COST;
	household->may_have_new_code = false;
	clew_table_cleanup(&household->known_mappings);
	household->known_mappings = update.seen;
}

void clew_pass_on_mappings(struct clew_family_member *member, struct clew_trace *trace)
{
	// Those of a new program are read while it is stopped, since it may not last for long.
	const struct clew_household *household = member->household;
	if (household->known_image == member->task.image && household->may_have_new_code &&
	    clew_now_ns() >= household->next_mapping_ns)
		update_mappings(member, trace);
}

void clew_pass_on_program(struct clew_family_member *member, struct clew_trace *trace)
{
	struct clew_household *household = member->household;
	if (household->known_image == member->task.image)
		return;
	household->known_image = member->task.image;
	clew_table_cleanup(&household->known_mappings);
	clew_trace_exec(trace, household->pid, member->task.name);
	clew_trace_adopt(trace, household->pid);
}

void clew_pass_on_name(struct clew_family_member *member, struct clew_trace *trace)
{
	if (strcmp(member->known_name, member->task.name) != 0)
		clew_trace_rename(trace, member->tracee.pid, member->tracee.tid, member->task.name);
	memcpy(member->known_name, member->task.name, sizeof(member->known_name));
}
