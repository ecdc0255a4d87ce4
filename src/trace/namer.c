#include "trace/namer.h"

#include "io/mapping.h"
#include "support/text.h"
#include "symbols/demangle.h"
#include "trace/binary.h"
#include "trace/generated_names.h"
#include "trace/naming.h"

enum {
	LANES = 16,
	/* Each page of a table or of names is needed about once. */
	MOST_NEW_FILE_BYTES = 12 << 20,
	LOCATIONS_BETWEEN_TRIMS = 128,
};

enum kernel_role {
	NOT_IN_KERNEL,
	ORDINARY,
	TRACING,  /**< It is on the way from a tracepoint to its handler. */
	UNCALLED, /**< The address above it is the next to run, and follows no call. */
};

/** A location's frames, outermost first. Generated code has one, which can change with time. */
struct named {
	uint32_t first, count;
	struct clew_generated *generated;
	uint64_t address;
	const char *last_name;
	enum kernel_role role;
	uint32_t interrupted_frame; /**< In the kernel: that of the next byte, or 0 until it is needed. */
};

struct label {
	uint32_t parent, frame;
};

/** A frame of generated code that may still get a name. */
struct nameless {
	uint32_t note, frame;
	uint64_t time_ns;
};

/** A thread's last stack, most of which its next one will share. */
struct lane {
	clew_u32_vector frames, stacks;
};

struct clew_namer {
	struct clew_profile *profile;
	uint64_t start_ns;
	struct clew_naming_round round;
	struct clew_kernel_names kernel;
	CLEW_VECTOR(struct named) by_note;
	CLEW_VECTOR(struct nameless) nameless;
	CLEW_VECTOR(struct label) labels;
	clew_u32_vector frames, processes, threads, sample_frames;
	struct clew_table modules; /**< By their binaries' addresses. */
	struct lane lanes[LANES];
};

static uint32_t plain_function(struct clew_profile *profile, enum clew_module_kind kind, const char *path,
			       const char *name)
{
	struct clew_module module = { .path = clew_profile_string(profile, path), .kind = kind };
	struct clew_function function = { .module = clew_profile_module(profile, module),
					  .name = clew_profile_string(profile, name) };
	return clew_profile_function(profile, function);
}

static uint32_t generated_function(struct clew_profile *profile, const char *name)
{
	return plain_function(profile, CLEW_MODULE_GENERATED, "[jit]", name);
}

static uint32_t plain_frame(struct clew_profile *profile, uint32_t function)
{
	return clew_profile_frame(profile, (struct clew_frame){ .function = function });
}

struct clew_namer *clew_namer_create(struct clew_profile *profile, uint64_t start_ns,
				     struct clew_kernel_names kernel)
{
	struct clew_namer *namer = CLEW_NEW(struct clew_namer);
	*namer = (struct clew_namer){ .profile = profile, .start_ns = start_ns, .kernel = kernel };
	// Note 0 is an address in no mapping.
	CLEW_PUSH(&namer->frames, plain_frame(profile, 0));
	CLEW_PUSH(&namer->by_note, { .count = 1 });
	CLEW_PUSH(&namer->labels, { 0 });
	CLEW_PUSH(&namer->threads, 0);
	return namer;
}

void clew_namer_destroy(struct clew_namer *namer)
{
	if (!namer)
		return;
	clew_namer_forget_stacks(namer);
	CLEW_RELEASE(&namer->by_note);
	CLEW_RELEASE(&namer->nameless);
	CLEW_RELEASE(&namer->labels);
	CLEW_RELEASE(&namer->frames);
	CLEW_RELEASE(&namer->processes);
	CLEW_RELEASE(&namer->threads);
	CLEW_RELEASE(&namer->sample_frames);
	clew_table_cleanup(&namer->modules);
	free(namer);
}

void clew_namer_forget_stacks(struct clew_namer *namer)
{
	for (size_t i = 0; i < LANES; i++) {
		CLEW_RELEASE(&namer->lanes[i].frames);
		CLEW_RELEASE(&namer->lanes[i].stacks);
	}
}

static uint32_t add_module(struct clew_profile *profile, const struct clew_binary *binary)
{
	struct clew_module module = {
		.path = clew_profile_string(profile, binary->path),
		.build_id = clew_profile_string(profile, binary->build_id),
	};
	for (size_t i = 0; binary->arch && i < binary->elf.segments.count; i++) {
		struct clew_elf_segment segment = clew_elf_segment(&binary->elf, i);
		if (segment.type != CLEW_PT_LOAD || !(segment.flags & CLEW_PF_X))
			continue;
		if (!module.end) {
			module.start = segment.address;
			module.file_offset = segment.offset;
		}
		module.end = segment.address + segment.memory_size;
	}
	struct clew_elf_section link;
	if (binary->arch && clew_elf_find_section(&binary->elf, ".gnu_debuglink", &link))
		module.debug_link = clew_profile_string(profile, clew_elf_string(link.bytes, 0));
	if (!binary->arch)
		clew_profile_warn(
			profile,
			"%s could not be read, or had been replaced: its frames have no names; for another machine, give its files with --sysroot or --symbols",
			binary->path);
	if (module.build_id)
		return clew_profile_module(profile, module);
	// Nothing else tells two builds at one path apart.
	CLEW_PUSH(&profile->modules, module);
	return (uint32_t)profile->modules.count - 1;
}

static uint32_t module_of(struct clew_namer *namer, const struct clew_binary *binary)
{
	uint32_t module = clew_table_get(&namer->modules, (uintptr_t)binary);
	if (!module)
		clew_table_set(&namer->modules, (uintptr_t)binary,
			       module = add_module(namer->profile, binary));
	return module;
}

static bool find_in_list(void *list, uint64_t address, const char **name, const char **module)
{
	struct clew_symbol symbol;
	if (!list || !clew_kallsyms_find(list, address, &symbol, module))
		return false;
	*name = symbol.name;
	return true;
}

struct clew_kernel_names clew_kernel_names_from_list(struct clew_kallsyms *list)
{
	return (struct clew_kernel_names){ find_in_list, list };
}

static enum kernel_role role_of(const char *name)
{
	static const struct {
		const char *start;
		enum kernel_role role;
	} roles[] = {
		{ "__traceiter_", TRACING },
		{ "__bpf_trace_", TRACING },
		{ "bpf_trace_run", TRACING },
		{ "perf_trace_", TRACING },
		{ "perf_syscall_", TRACING },
		// The entries of interrupts and faults on x86, AArch64 and ARM.
		{ "asm_", UNCALLED },
		{ "el1h_64_", UNCALLED },
		{ "__irq_svc", UNCALLED },
		{ "__dabt_svc", UNCALLED },
		// A retpoline returns to its target.
		{ "__x86_indirect_", UNCALLED },
	};
	for (size_t i = 0; i < CLEW_COUNT(roles); i++) {
		if (clew_starts_with(name, roles[i].start))
			return roles[i].role;
	}
	return ORDINARY;
}

/* Kernel frames keep no address, which would give away where the kernel lies. */
static uint32_t kernel_frame(struct clew_namer *namer, uint64_t address, enum kernel_role *role)
{
	const char *symbol, *module;
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	if (namer->kernel.find && namer->kernel.find(namer->kernel.context, address, &symbol, &module))
		clew_put_demangled(&name, symbol);
	else
		module = NULL;
	*role = role_of(clew_buffer_text(&name));
	return plain_frame(namer->profile,
			   plain_function(namer->profile, CLEW_MODULE_KERNEL, module ? module : "vmlinux",
					  clew_buffer_text(&name)));
}

static void name_in_binary(struct clew_namer *namer, const struct clew_location *location)
{
	struct clew_binary *binary = location->binary;
	uint32_t module = module_of(namer, binary);
	size_t first = namer->frames.count;
	clew_name_address(namer->profile, module, binary->symbols, binary->arch ? location->address : 0,
			  location->function_start, location->function_size, &namer->frames);
	// Afterwards, because the file may change while it is being read.
	if (clew_binary_is_intact(binary))
		return;
	namer->frames.count = first;
	clew_name_address(namer->profile, module, NULL, location->address, 0, 0, &namer->frames);
	clew_profile_warn(namer->profile,
			  "%s was written over while it was recorded: some of its frames have no names",
			  binary->path);
}

static void name_location(struct clew_namer *namer, const struct clew_location *location)
{
	struct named named = { .first = (uint32_t)namer->frames.count,
			       .generated = location->generated,
			       .address = location->address };
	if (location->binary)
		name_in_binary(namer, location);
	else
		CLEW_PUSH(&namer->frames,
			  location->generated ? 0 : kernel_frame(namer, location->address, &named.role));
	named.count = (uint32_t)namer->frames.count - named.first;
	CLEW_PUSH(&namer->by_note, named);
}

static void rename_generated(struct clew_namer *namer, uint32_t note, uint64_t time_ns)
{
	struct named *named = &namer->by_note.items[note];
	uint32_t *frame = &namer->frames.items[named->first];
	const char *name = clew_generated_name(named->generated, named->address, time_ns, namer->round, true);
	if (*frame && name == named->last_name)
		return;
	named->last_name = name;
	uint32_t function = generated_function(namer->profile, name ? name : "");
	*frame = name ? plain_frame(namer->profile, function)
		      : clew_profile_add_frame(namer->profile, (struct clew_frame){ .function = function });
	if (!name)
		CLEW_PUSH(&namer->nameless, { note, *frame, time_ns });
}

static void name_late_code(struct clew_namer *namer)
{
	size_t kept = 0;
	CLEW_EACH(nameless, &namer->nameless) {
		const struct named *named = &namer->by_note.items[nameless->note];
		const char *name = clew_generated_name(named->generated, named->address, nameless->time_ns,
						       namer->round, false);
		if (name) {
			uint32_t function = generated_function(namer->profile, name);
			namer->profile->frames.items[nameless->frame].function = function;
		} else {
			namer->nameless.items[kept++] = *nameless;
		}
	}
	namer->nameless.count = kept;
}

static size_t count_tracing_frames(const struct clew_namer *namer, const uint32_t *notes, size_t count)
{
	enum {
		MOST_TRACING_FRAMES = 8
	};
	size_t end = CLEW_MIN(count, (size_t)MOST_TRACING_FRAMES);
	while (end && namer->by_note.items[notes[end - 1]].role != TRACING)
		end--;
	return end;
}

static void list_labels(struct clew_namer *namer, uint32_t number)
{
	if (!number)
		return;
	list_labels(namer, namer->labels.items[number].parent);
	CLEW_PUSH(&namer->sample_frames, namer->labels.items[number].frame);
}

/** Of a kernel frame that is not the innermost. On ARM, the outermost is an address that was planted. */
static bool follows_no_call(const struct clew_namer *namer, const uint32_t *notes, size_t index, size_t count)
{
	const struct named *all = namer->by_note.items;
	return all[notes[index - 1]].role == UNCALLED || index + 1 == count || !all[notes[index + 1]].role;
}

/** Callers are named by the byte before their address, which at a function's start is another's. */
static uint32_t interrupted_frame(struct clew_namer *namer, struct named *named)
{
	if (!named->interrupted_frame)
		named->interrupted_frame = kernel_frame(namer, named->address + 1, &(enum kernel_role){ 0 });
	return named->interrupted_frame;
}

static void list_frames(struct clew_namer *namer, const struct clew_batch_sample *sample,
			const uint32_t *notes)
{
	clew_u32_vector *frames = &namer->sample_frames;
	frames->count = 0;
	if (sample->verdict == CLEW_VERDICT_NO_USER_STACK)
		CLEW_PUSH(frames,
			  plain_frame(namer->profile, plain_function(namer->profile, CLEW_MODULE_KERNEL,
								     "[kernel]", "no_user_stack")));
	else if (!clew_verdict_is_whole(sample->verdict))
		CLEW_PUSH(frames, sample->verdict);
	size_t innermost = sample->is_traced ? count_tracing_frames(namer, notes, sample->note_count) : 0;
	for (size_t i = sample->note_count; i-- > innermost;) {
		struct named *named = &namer->by_note.items[notes[i]];
		if (named->role && i && follows_no_call(namer, notes, i, sample->note_count)) {
			CLEW_PUSH(frames, interrupted_frame(namer, named));
			continue;
		}
		if (CLEW_UNLIKELY(named->generated))
			rename_generated(namer, notes[i], sample->time_ns);
		for (uint32_t j = 0; j < named->count; j++)
			CLEW_PUSH(frames, namer->frames.items[named->first + j]);
	}
	list_labels(namer, sample->label);
}

static uint32_t intern_stack(struct clew_profile *profile, struct lane *lane, clew_u32_vector *frames)
{
	size_t shared = 0;
	while (shared < frames->count && shared < lane->frames.count &&
	       frames->items[shared] == lane->frames.items[shared])
		shared++;
	lane->stacks.count = shared;
	uint32_t stack = shared ? CLEW_LAST(&lane->stacks) : 0;
	for (size_t i = shared; i < frames->count; i++) {
		stack = clew_profile_stack(profile, stack, frames->items[i]);
		CLEW_PUSH(&lane->stacks, stack);
	}
	clew_u32_vector spare = lane->frames;
	lane->frames = *frames;
	*frames = spare;
	return stack;
}

static void add_tasks(struct clew_namer *namer, const struct clew_batch *batch)
{
	struct clew_profile *profile = namer->profile;
	CLEW_EACH(process, &batch->processes) {
		uint32_t *id = CLEW_AT(&namer->processes, process->number);
		if (!*id)
			*id = clew_profile_add_process(profile, (struct clew_process){ .pid = process->pid });
		profile->processes.items[*id].name = clew_profile_string(profile, process->name);
		profile->processes.items[*id].arguments = clew_profile_string(profile, process->arguments);
		profile->processes.items[*id].container = clew_profile_string(profile, process->container);
	}
	CLEW_EACH(thread, &batch->threads) {
		uint32_t *id = CLEW_AT(&namer->threads, thread->number);
		if (!*id)
			*id = clew_profile_add_thread(
				profile,
				(struct clew_thread){ .process = namer->processes.items[thread->process],
						      .tid = thread->tid });
		profile->threads.items[*id].name = clew_profile_string(profile, thread->name);
	}
}

static void add_labels(struct clew_namer *namer, const struct clew_batch *batch)
{
	struct clew_profile *profile = namer->profile;
	CLEW_EACH(label, &batch->labels) {
		struct clew_function function = { .name = clew_profile_string(profile, label->text) };
		CLEW_PUSH(&namer->labels,
			  { label->parent, plain_frame(profile, clew_profile_function(profile, function)) });
	}
}

static void name_locations(struct clew_namer *namer, const struct clew_batch *batch)
{
	for (size_t i = 0; i < batch->locations.count; i++) {
		if (i % LOCATIONS_BETWEEN_TRIMS == 0)
			clew_trim_mappings(MOST_NEW_FILE_BYTES);
		name_location(namer, &batch->locations.items[i]);
	}
}

void clew_namer_add(struct clew_namer *namer, const struct clew_batch *batch)
{
	namer->round.batch = batch->number;
	add_tasks(namer, batch);
	add_labels(namer, batch);
	name_locations(namer, batch);
	name_late_code(namer);
	CLEW_EACH(warning, &batch->warnings)
		clew_profile_warn(namer->profile, "%s", *warning);
	uint64_t start_ns = namer->start_ns - (uint64_t)batch->clock_drift_ns;
	size_t first_note = 0, payload_count = 0;
	CLEW_EACH(sample, &batch->samples) {
		list_frames(namer, sample, sample->note_count ? &batch->notes.items[first_note] : NULL);
		first_note += sample->note_count;
		uint32_t stack = intern_stack(namer->profile, &namer->lanes[sample->thread % LANES],
					      &namer->sample_frames);
		double time_ms = sample->time_ns > start_ns ? (double)(sample->time_ns - start_ns) / 1e6 : 0;
		struct clew_metric *metric = namer->profile->metrics.items[sample->metric];
		clew_metric_add(metric, time_ms, sample->weight, stack, namer->threads.items[sample->thread]);
		if (metric->fields)
			clew_metric_copy_payload(metric, &batch->payloads, &batch->payload_ends,
						 payload_count++);
	}
}

void clew_namer_finish(struct clew_namer *namer)
{
	namer->round = (struct clew_naming_round){ namer->round.batch + 1, .is_last = true };
	name_late_code(namer);
}
