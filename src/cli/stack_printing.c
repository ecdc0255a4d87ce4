#include "cli/stack_printing.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/json_writer.h"
#include "profile/names.h"
#include "support/text.h"

static void put_printable(clew_buffer *out, const char *text)
{
	clew_put_printable(out, text, strlen(text));
}

/** The caller frees it. */
static char *signal_name(int number)
{
	const char *abbreviation = sigabbrev_np(number);
	return abbreviation ? clew_format("SIG%s", abbreviation) : clew_format("signal %d", number);
}

static const struct clew_module *module_of(const struct clew_profile *profile, const struct clew_frame *frame)
{
	return &profile->modules.items[profile->functions.items[frame->function].module];
}

static void put_frame(clew_buffer *out, const struct clew_profile *profile, const struct clew_frame *frame)
{
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_put_full_name(&name, profile, frame->function);
	put_printable(out, clew_short_name(clew_buffer_text(&name)));
	if (frame->file) {
		clew_put_text(out, " at ");
		put_printable(out, clew_profile_text(profile, frame->file));
	}
	if (frame->file && frame->line)
		clew_put_format(out, ":%" PRIu32, frame->line);
	clew_put_text(out, frame->inlined ? " (inlined)\n" : "\n");
}

/** A name follows the last of the threads in a row that have it. */
static void put_threads(clew_buffer *out, const struct clew_snapshot_stack *stack)
{
	size_t count = stack->threads.count;
	if (count == 1)
		clew_put_text(out, "\nThread ");
	else
		clew_put_format(out, "\n%zu threads: ", count);
	for (size_t i = 0; i < count; i++) {
		const struct clew_snapshot_thread *thread = stack->threads.items[i];
		clew_put_format(out, "%s%" PRIu32, i ? ", " : "", thread->tid);
		if (*thread->name &&
		    (i + 1 == count || strcmp(thread->name, stack->threads.items[i + 1]->name) != 0)) {
			clew_put_text(out, " (");
			put_printable(out, thread->name);
			clew_put_byte(out, ')');
		}
	}
	clew_put_byte(out, '\n');
}

static void put_signal(clew_buffer *out, const struct clew_snapshot *snapshot)
{
	CLEW_AUTO(free) char *name = signal_name(snapshot->signal.number);
	clew_put_format(out, "Thread %" PRIu32 " got %s (%s)", snapshot->threads.items[0].tid, name,
			strsignal(snapshot->signal.number));
	if (snapshot->signal.has_address)
		clew_put_format(out, " at address 0x%" PRIx64, snapshot->signal.address);
	clew_put_byte(out, '\n');
}

void clew_put_stacks_as_text(clew_buffer *out, const struct clew_snapshot *snapshot)
{
	clew_put_format(out, "Process %" PRIu32 " (", snapshot->pid);
	put_printable(out, snapshot->name);
	clew_put_format(out, "), %zu thread%s\n", snapshot->threads.count,
			snapshot->threads.count == 1 ? "" : "s");
	if (snapshot->signal.number)
		put_signal(out, snapshot);
	CLEW_EACH(stack, &snapshot->stacks) {
		put_threads(out, stack);
		CLEW_EACH(frame, &stack->frames) {
			clew_put_format(out, "#%-3td 0x%012" PRIx64 " ", frame - stack->frames.items,
					frame->pc);
			put_frame(out, snapshot->profile, &snapshot->profile->frames.items[frame->frame]);
		}
		if (stack->verdict != CLEW_VERDICT_ROOT)
			clew_put_format(out, "%s%s\n",
					clew_verdict_is_whole(stack->verdict) ? "" : "BROKEN: ",
					clew_verdict_words(stack->verdict));
	}
}

/** As text, because JSON's readers round numbers of more than 53 bits. */
static void write_address(struct clew_json *json, const char *key, uint64_t address)
{
	char text[sizeof("0x") + 2 * sizeof(address)];
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	clew_json_member_text(json, key, text);
}

static void write_if_known(struct clew_json *json, const char *key, const char *text)
{
	if (*text)
		clew_json_member_text(json, key, text);
}

static void write_frame(struct clew_json *json, const struct clew_profile *profile,
			struct clew_snapshot_frame at)
{
	const struct clew_frame *frame = &profile->frames.items[at.frame];
	const struct clew_module *module = module_of(profile, frame);
	clew_json_open_object(json);
	write_address(json, "address", at.pc);
	write_if_known(json, "function",
		       clew_profile_text(profile, profile->functions.items[frame->function].name));
	write_if_known(json, "module", clew_profile_text(profile, module->path));
	write_if_known(json, "build_id", clew_profile_text(profile, module->build_id));
	if (frame->address)
		write_address(json, "module_address", frame->address);
	write_if_known(json, "file", clew_profile_text(profile, frame->file));
	if (frame->line)
		clew_json_member_number(json, "line", frame->line);
	clew_json_member_bool(json, "inlined", frame->inlined);
	clew_json_close_object(json);
}

static void write_stack(struct clew_json *json, const struct clew_profile *profile,
			const struct clew_snapshot_stack *stack)
{
	clew_json_open_object(json);
	clew_json_member_array(json, "threads");
	CLEW_EACH(thread, &stack->threads) {
		clew_json_open_object(json);
		clew_json_member_number(json, "tid", (*thread)->tid);
		write_if_known(json, "name", (*thread)->name);
		clew_json_close_object(json);
	}
	clew_json_close_array(json);
	clew_json_member_bool(json, "whole", clew_verdict_is_whole(stack->verdict));
	clew_json_member_text(json, "verdict", clew_verdict_words(stack->verdict));
	clew_json_member_array(json, "frames");
	CLEW_EACH(frame, &stack->frames)
		write_frame(json, profile, *frame);
	clew_json_close_array(json);
	clew_json_close_object(json);
}

static void write_signal(struct clew_json *json, const struct clew_snapshot *snapshot)
{
	CLEW_AUTO(free) char *name = signal_name(snapshot->signal.number);
	clew_json_member_object(json, "signal");
	clew_json_member_number(json, "number", snapshot->signal.number);
	clew_json_member_text(json, "name", name);
	clew_json_member_number(json, "tid", snapshot->threads.items[0].tid);
	if (snapshot->signal.has_address)
		write_address(json, "address", snapshot->signal.address);
	clew_json_close_object(json);
}

void clew_put_stacks_as_json(clew_buffer *out, const struct clew_snapshot *snapshot)
{
	CLEW_AUTO(json) struct clew_json *json = clew_json_create(out);
	clew_json_open_object(json);
	clew_json_member_number(json, "pid", snapshot->pid);
	clew_json_member_text(json, "name", snapshot->name);
	if (snapshot->signal.number)
		write_signal(json, snapshot);
	clew_json_member_array(json, "stacks");
	CLEW_EACH(stack, &snapshot->stacks)
		write_stack(json, snapshot->profile, stack);
	clew_json_close_array(json);
	clew_json_member_array(json, "warnings");
	CLEW_EACH(warning, &snapshot->profile->provenance.warnings)
		clew_json_text(json, clew_profile_text(snapshot->profile, *warning));
	clew_json_close_array(json);
	clew_json_close_object(json);
	clew_put_byte(out, '\n');
}
