#include "unwind/walk.h"

enum {
	CALL_BYTES = 16,
	FEWEST_ADDRESS_BITS = 36, /**< Of any configuration of Linux on AArch64. */
	CACHE_LINE = 64,
	PREFETCH_DISTANCE = 6 * CACHE_LINE,
	MOST_ODD_STEPS = 1024,
	LARGEST_LIKELY_FRAME = 1 << 20,
};

/*
 * The quick loop follows three registers. The few rows that need others get them by replaying the
 * frames since the last one whose registers were all worked out.
 */
struct walker {
	const struct clew_space *space;
	struct clew_memory *memory;
	struct clew_walk *walk;
	uint64_t raw_pc, sp, fp; /**< The frame pointer is 0 if it is unknown. */
	bool is_return;
	bool has_replay_lost_sp;
	unsigned required;  /**< Flags of the next step. */
	unsigned odd_steps; /**< Those that did not move up the stack. */
	size_t full_index;
	const struct clew_registers *full;
	struct clew_registers *replayed;
};

/**
 * A signature takes the bits that the kernel leaves out of addresses, and nothing says how many those are.
 * But it maps the vDSO and libraries at the top.
 */
static uint64_t code_mask_of(const struct clew_space *space)
{
	if (!space->arch->signs_returns || !space->code_end)
		return space->arch->code_mask;
	return UINT64_MAX >>
	       __builtin_clzll((space->code_end - 1) | UINT64_C(1) << (FEWEST_ADDRESS_BITS - 1));
}

static struct clew_place place_of(const struct clew_space *space, uint64_t raw_pc, bool is_return)
{
	uint64_t mask = code_mask_of(space);
	return (struct clew_place){ raw_pc & mask, is_return, .is_thumb = raw_pc & ~mask & 1 };
}

static enum clew_outcome find_row(const struct clew_space *space, struct clew_place place,
				  struct clew_code *code, struct clew_row *ret)
{
	const struct clew_arch *arch = space->arch;
	*code = (struct clew_code){ 0 };
	enum clew_outcome outcome = space->find_row(space->context, place, code, ret);
	if (outcome != CLEW_NOT_COVERED)
		return outcome;
	struct clew_window window = space->find_code(space->context, place.pc);
	if (arch->trampoline_row && clew_window_holds(&window, place.pc, 1) &&
	    arch->trampoline_row(window.bytes, (size_t)(place.pc - window.address), ret))
		return CLEW_OK;
	if (space->derive_row)
		outcome = space->derive_row(space->context, place, ret);
	if (outcome == CLEW_NOT_COVERED && arch->has_frame_records) {
		clew_row_from_frame_pointer(arch, ret);
		return CLEW_OK;
	}
	return outcome == CLEW_OK ? CLEW_OK : CLEW_NOT_COVERED;
}

bool clew_follows_call(const struct clew_space *space, uint64_t raw_pc)
{
	uint64_t pc = raw_pc & code_mask_of(space);
	struct clew_window window = space->find_code(space->context, pc - 1);
	if (!clew_window_holds(&window, pc - 1, 1))
		return false;
	size_t size = (size_t)CLEW_MIN(pc - window.address, (uint64_t)CALL_BYTES);
	return space->arch->ends_in_call((struct clew_bytes){ clew_window_at(&window, pc - size), size },
					 raw_pc);
}

/** Takes cached steps until a frame needs more than that. Returns whether it has reached the root. */
CLEW_INLINE bool step_quickly(struct walker *w, unsigned word_size)
{
	const struct clew_cache cache = w->space->cache;
	const struct clew_window window = w->memory->window;
	if (window.bytes.size < word_size)
		return false;
	const uint64_t last_word = window.bytes.size - word_size, code_mask = code_mask_of(w->space);
	struct clew_walk_frame *frame = w->walk->frames + w->walk->count,
			       *end = w->walk->frames + w->walk->capacity;
	uint64_t raw_pc = w->raw_pc, sp = w->sp, fp = w->fp;
	bool is_return = w->is_return;
	unsigned required = w->required;
	bool is_at_root = false;
	for (; frame < end; frame++) {
		uint64_t pc = raw_pc & code_mask;
		struct clew_site site;
		if (CLEW_UNLIKELY(!clew_cache_find(&cache, pc - is_return, &site) ||
				  (required & ~site.step.flags)))
			break;
		*frame = (struct clew_walk_frame){ pc, site.note, is_return };
		if (CLEW_UNLIKELY(site.step.kind > CLEW_STEP_FROM_FP)) {
			is_at_root = site.step.kind == CLEW_STEP_ROOT;
			frame += is_at_root;
			break;
		}
		uint64_t base = site.step.kind == CLEW_STEP_FROM_FP ? fp : sp;
		uint64_t return_at = base + (uint64_t)site.step.return_offset;
		uint64_t frame_at = return_at + (uint64_t)site.step.frame_offset;
		uint64_t cfa = base + (uint64_t)site.step.cfa_offset;
		if (CLEW_UNLIKELY(return_at - window.address > last_word ||
				  frame_at - window.address > last_word || cfa <= sp))
			break;
		// A copy is seldom in this core's cache, and each frame's place waits for the last one's.
		__builtin_prefetch(clew_window_at(&window, cfa + PREFETCH_DISTANCE));
		__builtin_prefetch(clew_window_at(&window, cfa + PREFETCH_DISTANCE + CACHE_LINE));
		raw_pc = clew_load_word(clew_window_at(&window, return_at), word_size);
		uint64_t saved_fp = clew_load_word(clew_window_at(&window, frame_at), word_size);
		fp = site.step.frame_offset ? saved_fp : fp;
		sp = cfa;
		is_return = true;
		required = clew_step_requires(site.step.flags);
	}
	w->walk->count = (size_t)(frame - w->walk->frames);
	w->raw_pc = raw_pc;
	w->sp = sp;
	w->fp = fp;
	w->is_return = is_return;
	w->required = required;
	return is_at_root;
}

/**
 * Makes a row do without the stack pointer, if its function keeps a frame record. If not, the lower bound
 * is all there is, and the caller has to be checked.
 */
static void avoid_sp(struct clew_row *row, const struct clew_arch *arch)
{
	struct clew_rule record = clew_row_rule(row, arch->fp), link = clew_row_rule(row, row->return_slot);
	if (row->cfa_slot != arch->sp || row->cfa_expression || row->is_signal_frame)
		return;
	row->source = CLEW_ROW_INSTRUCTIONS;
	if (record.kind == CLEW_RULE_SAVED && link.kind == CLEW_RULE_SAVED && link.value < 0 &&
	    (int64_t)link.value - record.value == arch->word_size && record.value != INT32_MIN) {
		row->cfa_slot = arch->fp;
		row->cfa_offset = -record.value;
	}
}

/** /proc gives no frame pointer for a sleeping thread, but the instructions tell a fixed frame's size. */
static void avoid_fp(const struct clew_space *space, struct clew_place place, struct clew_row *row)
{
	if (row->cfa_slot != space->arch->fp || row->cfa_expression || !space->derive_row)
		return;
	place.lacks_fp = true;
	struct clew_row derived;
	if (space->derive_row(space->context, place, &derived) == CLEW_OK &&
	    derived.cfa_slot == space->arch->sp && !clew_row_is_root(&derived))
		*row = derived;
}

/** Works out all registers of frame @p index. */
static enum clew_outcome replay_to(struct walker *w, size_t index)
{
	for (; w->full_index < index; w->full_index++) {
		const struct clew_walk_frame *frame = &w->walk->frames[w->full_index];
		struct clew_code code;
		struct clew_row row;
		struct clew_registers caller;
		const struct clew_arch *arch = w->space->arch;
		struct clew_place place = place_of(w->space, w->full->values[arch->pc], frame->is_return);
		enum clew_outcome outcome = find_row(w->space, place, &code, &row);
		if (outcome != CLEW_OK)
			return outcome;
		if (w->has_replay_lost_sp)
			avoid_sp(&row, arch);
		outcome = clew_row_apply(&row, arch, w->full, w->memory, &caller);
		if (outcome != CLEW_OK)
			return outcome;
		w->has_replay_lost_sp = clew_step_flags(&row, arch) & CLEW_STEP_LOSES_SP;
		*w->replayed = caller;
		w->full = w->replayed;
	}
	return CLEW_OK;
}

/** Applies @p row to the walk's last frame. */
static enum clew_outcome apply_row(struct walker *w, const struct clew_row *row, struct clew_registers *ret)
{
	const struct clew_arch *arch = w->space->arch;
	size_t index = w->walk->count - 1;
	if (w->full_index < index) {
		struct clew_registers three = { 0 };
		clew_register_set(&three, arch->pc, w->raw_pc);
		clew_register_set(&three, arch->sp, w->sp);
		clew_register_set(&three, arch->fp, w->fp);
		enum clew_outcome outcome = clew_row_apply(row, arch, &three, w->memory, ret);
		if (outcome == CLEW_OK ? clew_register_is_known(ret, arch->fp)
				       : outcome != CLEW_UNKNOWN_REGISTER)
			return outcome;
	}
	enum clew_outcome outcome = replay_to(w, index);
	return outcome == CLEW_OK ? clew_row_apply(row, arch, w->full, w->memory, ret) : outcome;
}

static bool makes_progress(struct walker *w, const struct clew_row *row, const struct clew_window *stack,
			   const struct clew_registers *caller)
{
	const struct clew_arch *arch = w->space->arch;
	uint64_t caller_sp = caller->values[arch->sp];
	if (caller_sp > w->sp)
		return true;
	// An interrupted function may have no frame, and its return address in a register.
	if (caller_sp == w->sp && !w->is_return && !row->is_signal_frame)
		return true;
	// So may assembly that has moved its return address out of a call's way, as in x264 and dav1d.
	bool is_frameless = caller_sp == w->sp && caller->values[arch->pc] != w->raw_pc &&
			    clew_row_rule(row, row->return_slot).kind == CLEW_RULE_REGISTER;
	bool switches_stack = row->is_signal_frame ||
			      (row->source == CLEW_ROW_TABLE && !clew_window_holds(stack, caller_sp, 1));
	return (is_frameless || switches_stack) && ++w->odd_steps <= MOST_ODD_STEPS;
}

static enum clew_verdict verdict_of_failure(const struct walker *w, const struct clew_row *row,
					    enum clew_outcome outcome)
{
	if (row->source == CLEW_ROW_TABLE)
		return outcome == CLEW_NOT_COPIED ? CLEW_VERDICT_STACK_CUT : CLEW_VERDICT_BAD_FRAME;
	bool is_plausible = row->source == CLEW_ROW_INSTRUCTIONS || w->fp - w->sp < LARGEST_LIKELY_FRAME;
	return outcome == CLEW_NOT_COPIED && is_plausible ? CLEW_VERDICT_STACK_CUT
							  : CLEW_VERDICT_NO_UNWIND_INFO;
}

static bool end_with(enum clew_verdict verdict, enum clew_verdict *ret)
{
	*ret = verdict;
	return false;
}

static void move_to(struct walker *w, const struct clew_registers *caller, bool is_return)
{
	const struct clew_arch *arch = w->space->arch;
	w->raw_pc = caller->values[arch->pc];
	w->sp = caller->values[arch->sp];
	w->fp = clew_register_is_known(caller, arch->fp) ? caller->values[arch->fp] : 0;
	w->is_return = is_return;
}

/** Moves from the walk's last frame to its caller, or returns false with the verdict. */
static bool step_by_row(struct walker *w, const struct clew_row *row, enum clew_verdict *ret)
{
	const struct clew_arch *arch = w->space->arch;
	if (clew_row_is_root(row))
		return end_with(CLEW_VERDICT_ROOT, ret);
	if (row->is_root_in_child && replay_to(w, w->walk->count - 1) == CLEW_OK &&
	    clew_register_is_known(w->full, CLEW_RESULT_SLOT) && !w->full->values[CLEW_RESULT_SLOT])
		return end_with(CLEW_VERDICT_ROOT, ret);
	// A call has overwritten the link register, so a caller cannot have its own return address there.
	if (w->is_return && clew_row_rule(row, row->return_slot).kind == CLEW_RULE_SAME)
		return end_with(verdict_of_failure(w, row, CLEW_UNKNOWN_REGISTER), ret);
	struct clew_window stack = w->memory->window;
	struct clew_registers caller;
	enum clew_outcome outcome = apply_row(w, row, &caller);
	if (outcome != CLEW_OK || !makes_progress(w, row, &stack, &caller))
		return end_with(verdict_of_failure(w, row, outcome), ret);
	move_to(w, &caller, !row->is_signal_frame);
	w->required = clew_step_requires(clew_step_flags(row, arch));
	return true;
}

static void add_frame(struct walker *w, struct clew_place place, uint32_t note)
{
	w->walk->frames[w->walk->count++] = (struct clew_walk_frame){ place.pc, note, place.is_return };
}

/**
 * Hand-written assembly often has a table that leaves out its pushes. When the innermost frame's table has
 * led to no code, its instructions get a try.
 */
static bool overrule_table(struct walker *w, enum clew_verdict *ret)
{
	const struct clew_space *space = w->space;
	const struct clew_arch *arch = space->arch;
	struct clew_place place = place_of(space, w->full->values[arch->pc], w->walk->frames->is_return);
	struct clew_row row;
	struct clew_registers caller;
	if (w->full_index || !space->derive_row ||
	    space->derive_row(space->context, place, &row) != CLEW_OK ||
	    clew_row_apply(&row, arch, w->full, w->memory, &caller) != CLEW_OK ||
	    caller.values[arch->sp] < w->full->values[arch->sp] ||
	    !clew_follows_call(space, caller.values[arch->pc]))
		return end_with(CLEW_VERDICT_UNKNOWN_CODE, ret);
	*w->replayed = caller;
	w->full = w->replayed;
	w->full_index = 1;
	move_to(w, &caller, true);
	return true;
}

/** A function that only saved the frame pointer has left a copy of it below the record that it names. */
static bool owns_frame_record(const struct walker *w)
{
	unsigned size = w->space->arch->word_size;
	if (w->fp - w->sp >= LARGEST_LIKELY_FRAME)
		return false;
	for (uint64_t at = w->sp, word; at < w->fp; at += size) {
		if (clew_memory_read(w->memory, at, size, &word) != CLEW_OK || word == w->fp)
			return false;
	}
	return true;
}

/** Deals with a frame that the quick loop left, or returns false with the verdict. */
static CLEW_NOINLINE bool step_slowly(struct walker *w, enum clew_verdict *ret)
{
	const struct clew_space *space = w->space;
	struct clew_place place = place_of(space, w->raw_pc, w->is_return);
	bool needs_check = w->required & CLEW_STEP_CHECKED, has_lost_sp = w->required & CLEW_STEP_NEEDS_NO_SP;
	struct clew_site site;
	bool was_cached = clew_cache_find(&space->cache, clew_place_address(place), &site) &&
			  (!needs_check || (site.step.flags & CLEW_STEP_CHECKED));
	struct clew_code code;
	struct clew_row row;
	enum clew_outcome outcome = find_row(space, place, &code, &row);
	if (outcome == CLEW_UNMAPPED && w->walk->count == 1 && !needs_check)
		return overrule_table(w, ret);
	if (outcome == CLEW_UNMAPPED) {
		// A caller's address that is no code is stack contents, which stay out of recordings.
		if (!w->walk->count)
			add_frame(w, place, 0);
		return end_with(needs_check ? CLEW_VERDICT_NO_UNWIND_INFO : CLEW_VERDICT_UNKNOWN_CODE, ret);
	}
	bool is_checked = code.needs_no_call || (outcome == CLEW_OK && row.is_signal_frame) ||
			  (needs_check && clew_follows_call(space, w->raw_pc));
	if (needs_check && !is_checked)
		return end_with(CLEW_VERDICT_NO_UNWIND_INFO, ret);
	// The copy may be a dead frame's, so a place that has once been without one is trusted.
	if (outcome == CLEW_OK && row.may_skip_frames && !was_cached && !owns_frame_record(w))
		outcome = CLEW_NOT_COVERED;
	if (outcome == CLEW_OK && !was_cached && !code.is_fleeting) {
		site = (struct clew_site){ clew_step_from_row(&row, space->arch), code.note };
		site.step.flags |= is_checked ? CLEW_STEP_CHECKED : 0;
		clew_cache_store(&space->cache, clew_place_address(place), site);
		// The quick loop takes it from here, unless another thread has taken the entry.
		if (site.step.kind <= CLEW_STEP_FROM_FP &&
		    clew_cache_find(&space->cache, clew_place_address(place), &site))
			return true;
	}
	add_frame(w, place, code.note);
	if (outcome != CLEW_OK)
		return end_with(outcome == CLEW_MALFORMED ? CLEW_VERDICT_BAD_FRAME
							  : CLEW_VERDICT_NO_UNWIND_INFO,
				ret);
	if (has_lost_sp)
		avoid_sp(&row, space->arch);
	else if (!w->fp && row.source == CLEW_ROW_TABLE)
		avoid_fp(space, place, &row);
	return step_by_row(w, &row, ret);
}

enum clew_verdict clew_walk(const struct clew_space *space, const struct clew_registers *registers,
			    bool starts_at_return, struct clew_memory *memory, struct clew_walk *walk)
{
	const struct clew_arch *arch = space->arch;
	struct clew_registers replayed;
	struct walker w = {
		.space = space,
		.memory = memory,
		.walk = walk,
		.raw_pc = registers->values[arch->pc],
		.sp = registers->values[arch->sp],
		.fp = clew_register_is_known(registers, arch->fp) ? registers->values[arch->fp] : 0,
		.is_return = starts_at_return,
		.full = registers,
		.replayed = &replayed,
	};
	walk->count = 0;
	enum clew_verdict verdict = CLEW_VERDICT_STACK_CUT;
	do {
		if (arch->word_size == 8 ? step_quickly(&w, 8) : step_quickly(&w, 4))
			verdict = CLEW_VERDICT_ROOT;
	} while (verdict != CLEW_VERDICT_ROOT && walk->count < walk->capacity && step_slowly(&w, &verdict));
	walk->outermost_sp = w.sp;
	return verdict;
}
