#include "trace/renewal.h"

#include "trace/state.h"

static void mark_code(struct clew_table *in_use, const struct clew_binary *binary,
		      const struct clew_generated *generated)
{
	clew_table_set(in_use, (uintptr_t)binary, true);
	for (; generated; generated = generated->inherited.code)
		clew_table_set(in_use, (uintptr_t)generated, true);
}

static void mark_task(const struct clew_trace *trace, const struct clew_task *task, struct clew_table *in_use)
{
	const struct clew_address_space *space = &task->group->space;
	mark_code(in_use, NULL, space->generated ? space->generated : space->inherited.code);
	// A group's threads share its mappings.
	if (!clew_table_get(in_use, (uintptr_t)space)) {
		CLEW_EACH(region, &space->regions)
			mark_code(in_use, region->binary, NULL);
		clew_table_set(in_use, (uintptr_t)space, true);
	}
	for (size_t slot = 0; task->time && slot < CLEW_HELD_STACKS; slot++) {
		CLEW_EACH(note, &task->time->stacks[slot].notes) {
			const struct clew_location *location = *note ? &trace->noted.items[*note - 1] : NULL;
			if (location)
				mark_code(in_use, location->binary, location->generated);
		}
	}
}

static uint32_t note_again(struct clew_trace *trace, struct clew_location location)
{
	struct clew_table *notes = location.binary	? &location.binary->notes
				   : location.generated ? &location.generated->notes
							: &trace->kernel_notes;
	return clew_location_note(&trace->world.locations, notes, location);
}

static void renew_task(struct clew_trace *trace, struct clew_task *task)
{
	task->number = task->group->number = 0;
	task->is_announced = task->group->is_announced = false;
	if (!task->time)
		return;
	task->time->waker_key = 0;
	for (size_t slot = 0; slot < CLEW_HELD_STACKS; slot++) {
		CLEW_EACH(note, &task->time->stacks[slot].notes)
			*note = *note ? note_again(trace, trace->noted.items[*note - 1]) : 0;
	}
}

void clew_trace_renew(struct clew_trace *trace, uint64_t now_ns, uint64_t oldest_era)
{
	struct clew_world *world = &trace->world;
	clew_tasks_forget_old_exits(&trace->tasks, now_ns);
	CLEW_AUTO(table) struct clew_table in_use = { 0 };
	CLEW_EACH(task, &trace->tasks.all)
		mark_task(trace, task, &in_use);
	clew_binary_store_renew(world->store, &in_use, oldest_era);
	memset(world->cache.entries, 0, (world->cache.mask + 1) * sizeof(*world->cache.entries));
	clew_table_cleanup(&trace->kernel_notes);
	clew_table_cleanup(&trace->labels);
	world->locations.count = trace->tasks.group_count = trace->tasks.task_count = 0;
	CLEW_EACH(task, &trace->tasks.all)
		renew_task(trace, task);
	trace->noted.count = 0;
	if (trace->follows_waits)
		clew_trace_follow_waits(trace, trace->waits);
}
