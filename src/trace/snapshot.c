#include "trace/snapshot.h"

#include "io/mapping.h"
#include "support/buffer.h"
#include "trace/namer.h"

void clew_snapshot_init(struct clew_snapshot *snapshot, struct clew_store_options files)
{
	files.lists_all_code = true;
	*snapshot = (struct clew_snapshot){
		.trace = clew_trace_create((struct clew_trace_options){ .files = files }),
		.profile = clew_profile_create(),
	};
	clew_profile_metric(snapshot->profile, "threads", CLEW_UNIT_COUNT);
}

void clew_snapshot_cleanup(struct clew_snapshot *snapshot)
{
	CLEW_EACH(stack, &snapshot->stacks) {
		CLEW_RELEASE(&stack->threads);
		CLEW_RELEASE(&stack->frames);
	}
	CLEW_RELEASE(&snapshot->stacks);
	CLEW_RELEASE(&snapshot->threads);
	clew_table_cleanup(&snapshot->positions);
	clew_strings_cleanup(&snapshot->address_lists);
	clew_profile_destroy(snapshot->profile);
	clew_trace_destroy(snapshot->trace);
	CLEW_EACH(file, &snapshot->mapped_files)
		clew_unmap_file(*file);
	CLEW_RELEASE(&snapshot->mapped_files);
}

/** Interns the verdict and then each frame's pc. */
static uint32_t list_addresses(struct clew_snapshot *snapshot, enum clew_verdict verdict, size_t count)
{
	const struct clew_walk *walk = clew_trace_last_walk(snapshot->trace);
	CLEW_AUTO(vector) clew_buffer list = { 0 };
	clew_put_byte(&list, verdict);
	for (size_t i = 0; i < count; i++)
		clew_put(&list, &walk->frames[i].pc, sizeof(uint64_t));
	return clew_strings_add(&snapshot->address_lists, list.items, list.count);
}

enum clew_verdict clew_snapshot_add(struct clew_snapshot *snapshot, const struct clew_sample *sample)
{
	struct clew_snapshot_thread thread = { .tid = sample->tid,
					       .sample =
						       (uint32_t)clew_trace_counts(snapshot->trace).samples };
	thread.verdict = clew_trace_sample(snapshot->trace, sample);
	thread.addresses = list_addresses(snapshot, thread.verdict,
					  sample->arch ? clew_trace_last_walk(snapshot->trace)->count : 0);
	struct clew_slot *slot = clew_table_probe(&snapshot->positions, thread.tid);
	if (!slot->value)
		clew_table_fill(&snapshot->positions, slot, thread.tid,
				(uint32_t)snapshot->threads.count + 1);
	*CLEW_AT(&snapshot->threads, slot->value - 1) = thread;
	return thread.verdict;
}

static struct clew_snapshot_stack list_frames(const struct clew_snapshot *snapshot,
					      const struct clew_snapshot_thread *thread, uint32_t innermost)
{
	const struct clew_profile *profile = snapshot->profile;
	struct clew_string list = clew_strings_get(&snapshot->address_lists, thread->addresses);
	struct clew_reader addresses =
		clew_reader_at((struct clew_bytes){ (const uint8_t *)list.text, list.length }, 1);
	struct clew_snapshot_stack stack = { .verdict = thread->verdict };
	uint64_t pc = clew_read_u64(&addresses);
	for (uint32_t at = innermost; at && !addresses.failed; at = profile->stacks.items[at].parent) {
		uint32_t frame = profile->stacks.items[at].frame;
		CLEW_PUSH(&stack.frames, { pc, frame });
		if (!profile->frames.items[frame].inlined)
			pc = clew_read_u64(&addresses);
	}
	return stack;
}

static void name_frames(struct clew_snapshot *snapshot)
{
	CLEW_AUTO(namer)
	struct clew_namer *namer = clew_namer_create(snapshot->profile, 0, clew_kernel_names_from_list(NULL));
	CLEW_AUTO(batch) struct clew_batch batch = clew_trace_take(snapshot->trace);
	clew_namer_add(namer, &batch);
	clew_namer_finish(namer);
}

void clew_snapshot_finish(struct clew_snapshot *snapshot)
{
	name_frames(snapshot);
	const struct clew_profile *profile = snapshot->profile;
	const struct clew_metric *samples = profile->metrics.items[0];
	CLEW_AUTO(vector) clew_u32_vector stack_numbers = { 0 };
	snapshot->name = clew_profile_text(profile, CLEW_LAST(&profile->processes).name);
	CLEW_EACH(thread, &snapshot->threads) {
		thread->name = clew_profile_text(
			profile, profile->threads.items[samples->threads[thread->sample]].name);
		uint32_t *number = CLEW_AT(&stack_numbers, thread->addresses);
		if (!*number) {
			CLEW_PUSH(&snapshot->stacks,
				  list_frames(snapshot, thread, samples->stacks[thread->sample]));
			*number = (uint32_t)snapshot->stacks.count;
		}
		CLEW_PUSH(&snapshot->stacks.items[*number - 1].threads, thread);
	}
}
