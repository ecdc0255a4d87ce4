/* The unw_* interface of LLVM's libunwind. */
#include "libunwind.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/step.h"

#define TEN(prefix)                                                                                     \
	prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", prefix "7", \
		prefix "8", prefix "9"
#define THIRTY_TWO(prefix) TEN(prefix), TEN(prefix "1"), TEN(prefix "2"), prefix "30", prefix "31"

#if defined(__x86_64__)
enum {
	FIRST_FLOAT = UNW_X86_64_XMM0,
	FLOAT_COUNT = 0, /**< As in LLVM, they have names but no values. */
};
static const char integer_names[][4] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
					 "r9",	"r10", "r11", "r12", "r13", "r14", "r15", "rip" };
static const char float_names[][6] = { TEN("xmm"), "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15" };
#elif defined(__aarch64__)
enum {
	FIRST_FLOAT = UNW_AARCH64_V0,
	FLOAT_COUNT = 32,
};
static const char integer_names[][4] = { TEN("x"), TEN("x1"), "x20", "x21", "x22", "x23", "x24", "x25",
					 "x26",	   "x27",     "x28", "fp",  "lr",  "sp",  "pc" };
static const char float_names[][4] = { THIRTY_TWO("d") };
#else
enum {
	FIRST_FLOAT = UNW_ARM_D0,
	FLOAT_COUNT = 32,
};
static const char integer_names[][4] = { TEN("r"), "r10", "r11", "r12", "sp", "lr", "pc" };
static const char float_names[][4] = { THIRTY_TWO("d") };
#endif

enum {
	FIRST_KEPT_FLOAT = 8
};

/** What a unw_cursor_t holds. Programs copy one as bytes, so nothing in it points into it. */
struct __attribute__((may_alias)) walk {
	struct clew_cursor cursor;
	uint64_t scratch_floats[FLOAT_COUNT - CLEW_DOUBLE_COUNT];
	struct clew_own_stack stack;
	const struct clew_memo *memo;
};
_Static_assert(sizeof(struct walk) <= sizeof(unw_cursor_t), "LLVM's sizes are part of its interface");
_Static_assert(sizeof(struct clew_cursor) <= sizeof(unw_context_t), "unw_getcontext stores a cursor");

/* Programs only pass it around. */
unw_addr_space_t unw_local_addr_space = (unw_addr_space_t)&unw_local_addr_space;

static struct walk *walk_of(unw_cursor_t *cursor)
{
	return (struct walk *)cursor;
}

int unw_init_local(unw_cursor_t *cursor, unw_context_t *context)
{
	struct walk *walk = walk_of(cursor);
	memcpy(&walk->cursor, context, sizeof(walk->cursor));
	for (size_t i = CLEW_COUNT(walk->scratch_floats); i; i--)
		walk->scratch_floats[i - 1] = 0;
	walk->memo = clew_memos.memos;
	clew_stack_start(&walk->stack, (uintptr_t)__builtin_frame_address(0));
	clew_stack_switch(&walk->stack, walk->cursor.r[CLEW_SP]);
	return UNW_ESUCCESS;
}

static bool find_plan(struct walk *walk, struct clew_plan *ret)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	trail.memo = walk->memo;
	enum clew_outcome outcome = clew_plan_find(&trail, clew_cursor_address(&walk->cursor), ret);
	walk->memo = trail.memo;
	return outcome == CLEW_OK;
}

int unw_step(unw_cursor_t *cursor)
{
	struct walk *walk = walk_of(cursor);
	struct clew_plan plan;
	if (!find_plan(walk, &plan) || clew_plan_is_root(&plan))
		return 0;
	if (clew_step(&walk->cursor, &plan, true, &walk->stack) != CLEW_OK)
		return UNW_EBADFRAME;
	return find_plan(walk, &plan);
}

int unw_resume(unw_cursor_t *cursor)
{
	clew_cursor_install(&walk_of(cursor)->cursor);
}

/** Returns a number that is not below CLEW_INTEGER_COUNT if it is no integer register. */
static unsigned integer_slot(unw_regnum_t number)
{
	return number == UNW_REG_IP ? CLEW_PC : number == UNW_REG_SP ? CLEW_SP : (unsigned)number;
}

int unw_get_reg(unw_cursor_t *cursor, unw_regnum_t number, unw_word_t *value)
{
	if (integer_slot(number) >= CLEW_INTEGER_COUNT)
		return UNW_EBADREG;
	*value = walk_of(cursor)->cursor.r[integer_slot(number)];
	return UNW_ESUCCESS;
}

int unw_set_reg(unw_cursor_t *cursor, unw_regnum_t number, unw_word_t value)
{
	struct walk *walk = walk_of(cursor);
	if (integer_slot(number) >= CLEW_INTEGER_COUNT)
		return UNW_EBADREG;
	// A new pc is taken for a landing pad, which expects the call's arguments to be off the stack.
	struct clew_plan plan;
	if (number == UNW_REG_IP && find_plan(walk, &plan))
		walk->cursor.r[CLEW_SP] += plan.arguments_size;
	walk->cursor.r[integer_slot(number)] = value;
	if (integer_slot(number) == CLEW_SP)
		clew_stack_switch(&walk->stack, value);
	return UNW_ESUCCESS;
}

int unw_is_fpreg(unw_cursor_t *cursor CLEW_UNUSED, unw_regnum_t number)
{
	size_t count = FLOAT_COUNT;
	return (unsigned)number - FIRST_FLOAT < count;
}

static uint64_t *float_place(unw_cursor_t *cursor, unw_regnum_t number)
{
	struct walk *walk = walk_of(cursor);
	int index = number - FIRST_FLOAT;
	if (index < FIRST_KEPT_FLOAT)
		return walk->scratch_floats + index;
	return index < FIRST_KEPT_FLOAT + CLEW_DOUBLE_COUNT
		       ? walk->cursor.d + index - FIRST_KEPT_FLOAT
		       : walk->scratch_floats + index - CLEW_DOUBLE_COUNT;
}

int unw_get_fpreg(unw_cursor_t *cursor, unw_regnum_t number, unw_fpreg_t *value)
{
	if (!unw_is_fpreg(cursor, number))
		return UNW_EBADREG;
	memcpy(value, float_place(cursor, number), sizeof(*value));
	return UNW_ESUCCESS;
}

int unw_set_fpreg(unw_cursor_t *cursor, unw_regnum_t number, unw_fpreg_t value)
{
	if (!unw_is_fpreg(cursor, number))
		return UNW_EBADREG;
	memcpy(float_place(cursor, number), &value, sizeof(value));
	return UNW_ESUCCESS;
}

const char *unw_regname(unw_cursor_t *cursor CLEW_UNUSED, unw_regnum_t number)
{
	if (integer_slot(number) < CLEW_INTEGER_COUNT)
		return integer_names[integer_slot(number)];
	unsigned index = (unsigned)number - FIRST_FLOAT;
	return index < CLEW_COUNT(float_names) ? float_names[index] : "unknown register";
}

int unw_is_signal_frame(unw_cursor_t *cursor)
{
	return walk_of(cursor)->cursor.is_interrupted;
}

int unw_get_proc_info(unw_cursor_t *cursor, unw_proc_info_t *info)
{
	*info = (unw_proc_info_t){ 0 };
	struct walk *walk = walk_of(cursor);
	struct clew_plan plan;
	bool is_told =
		find_plan(walk, &plan) && clew_tables_tell(clew_cursor_address(&walk->cursor), &plan, info);
	return is_told ? UNW_ESUCCESS : UNW_ENOINFO;
}

int unw_get_proc_name(unw_cursor_t *cursor, char *name, size_t size, unw_word_t *offset)
{
	const struct clew_cursor *frame = &walk_of(cursor)->cursor;
	Dl_info info;
	if (!dladdr((void *)clew_cursor_address(frame), &info) || !info.dli_sname)
		return UNW_EUNSPEC;
	if (size) {
		size_t length = strnlen(info.dli_sname, size - 1);
		memcpy(name, info.dli_sname, length);
		name[length] = '\0';
	}
	if (offset)
		*offset = frame->r[CLEW_PC] - (uintptr_t)info.dli_saddr;
	return UNW_ESUCCESS;
}

#ifdef __arm__
void unw_save_vfp_as_X(unw_cursor_t *cursor CLEW_UNUSED)
{
}
#endif

/* LLVM lists here the FDEs that it has had to search for. Nothing of that kind is kept. */
CLEW_EXPORT void unw_iterate_dwarf_unwind_cache(void *visit);
void unw_iterate_dwarf_unwind_cache(void *visit CLEW_UNUSED)
{
}
