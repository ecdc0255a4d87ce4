#include "runtime/tables.h"

#include "runtime/ehabi/abi.h"
#include "runtime/ehabi/machine.h"
#include "runtime/finder.h"
#include "runtime/hash.h"

#define IS_LAST (UINT32_C(1) << 31) /**< In a witness's entry. */

static struct clew_ehabi_table table_of(const struct clew_image *image)
{
	return (struct clew_ehabi_table){
		.index = { image->table,
			   { (const uint8_t *)image->table, image->table ? image->table_size : 0 } },
		.entries = clew_all_memory,
		.code_end = image->end,
	};
}

static bool has_descriptors(const struct clew_ehabi_entry *entry)
{
	return entry->model <= CLEW_EHABI_PR2 && !entry->is_inline && clew_peek(entry->data);
}

static CLEW_NOINLINE uint64_t stamp_table_entry(uint64_t stamp, const struct clew_image *image, size_t number)
{
	struct clew_ehabi_table table = table_of(image);
	struct clew_ehabi_entry entry;
	if (!clew_ehabi_read_entry(&table, number, &entry) || entry.model == CLEW_EHABI_CANNOT_UNWIND)
		return stamp;
	return clew_stamp_bytes(stamp + has_descriptors(&entry), (const void *)entry.address,
				entry.data - entry.address);
}

/** Covers all that a plan is made from: the index entry, where the next one starts, and the opcodes. */
CLEW_INLINE uint32_t stamp_entry(const struct clew_image *image, uint32_t entry)
{
	size_t number = entry & ~IS_LAST;
	uintptr_t words = image->table + number * CLEW_EHABI_INDEX_ENTRY_SIZE;
	uint64_t stamp = clew_stamp_word(entry & IS_LAST ? 0 : clew_peek(words + CLEW_EHABI_INDEX_ENTRY_SIZE),
					 clew_stamp_word(0, clew_load_u64((const void *)words)));
	bool is_inline = (int32_t)clew_peek(words + CLEW_WORD) < 0;
	return (uint32_t)(is_inline ? stamp : stamp_table_entry(stamp, image, number));
}

/* The size may be overstated, so only an equal one shows that the entry is still inside the table. */
CLEW_INLINE bool bears_out(const struct clew_image *image, uintptr_t address,
			   const struct clew_witness *witness)
{
	return image->table == clew_offset_by(address, witness->table_offset) &&
	       image->table_size == witness->table_size &&
	       stamp_entry(image, witness->entry) == witness->stamp;
}

bool clew_tables_confirm(struct clew_trail *trail, uintptr_t address, enum clew_lifetime lifetime CLEW_UNUSED,
			 const struct clew_witness *witness)
{
	return clew_trail_reach(trail, address) && bears_out(&trail->image, address, witness);
}

struct found {
	struct clew_image image;
	struct clew_ehabi_table table;
	size_t number;
	struct clew_ehabi_entry entry;
};

static enum clew_outcome find(uintptr_t address, bool may_lock, struct found *ret)
{
	if (!clew_find_image(address, may_lock, &ret->image))
		return CLEW_UNMAPPED;
	ret->table = table_of(&ret->image);
	if (!clew_ehabi_search(&ret->table, address, &ret->number))
		return CLEW_NOT_COVERED;
	return clew_ehabi_read_entry(&ret->table, ret->number, &ret->entry) ? CLEW_OK : CLEW_MALFORMED;
}

static struct clew_witness make_witness(const struct found *found, uintptr_t address, bool may_lock)
{
	struct clew_image unchecked = { 0 };
	clew_refind_image(address, may_lock, &unchecked);
	uint32_t entry = found->number | (found->number + 1 == clew_ehabi_count(&found->table) ? IS_LAST : 0);
	return (struct clew_witness){
		.entry = entry,
		.stamp = stamp_entry(&found->image, entry),
		.table_offset = (int32_t)(found->image.table - address),
		.table_size = unchecked.table_size,
	};
}

static uintptr_t personality_of(const struct clew_ehabi_entry *entry)
{
	return entry->model == CLEW_EHABI_GENERIC ? entry->personality : (uintptr_t)__aeabi_unwind_cpp_pr0;
}

enum clew_outcome clew_tables_read(uintptr_t address, bool may_lock, struct clew_plan *plan,
				   struct clew_row *row)
{
	struct found found;
	const struct clew_ehabi_entry *entry = &found.entry;
	enum clew_outcome outcome = find(address, may_lock, &found);
	bool is_permanent = outcome != CLEW_UNMAPPED && found.image.is_permanent;
	plan->stride.lifetime = is_permanent ? CLEW_LIFETIME_PERMANENT : CLEW_LIFETIME_FLEETING;
	if (outcome != CLEW_OK)
		return outcome;
	if (!is_permanent) {
		plan->stride.lifetime = CLEW_LIFETIME_MODULE;
		plan->witness = make_witness(&found, address, may_lock);
	}
	if (entry->model == CLEW_EHABI_CANNOT_UNWIND)
		return CLEW_NOT_COVERED;
	plan->start = entry->start;
	plan->lsda = entry->address;
	plan->personality = personality_of(entry);
	plan->stride.has_inline_entry = entry->is_inline;
	if (entry->model != CLEW_EHABI_GENERIC)
		plan->stride.duty = has_descriptors(entry) ? CLEW_DUTY_ASK : CLEW_DUTY_NONE;
	// Opcodes that refuse are left to the machine too: a routine of its own may unwind the frame.
	return clew_ehabi_row(entry->opcodes, row) == CLEW_OK ? CLEW_OK : CLEW_UNKNOWN_REGISTER;
}

enum clew_outcome clew_tables_step(struct clew_cursor *cursor, const struct clew_plan *plan,
				   bool may_lock CLEW_UNUSED, struct clew_own_stack *stack)
{
	if (cursor->is_partial)
		return CLEW_UNKNOWN_REGISTER;
	struct clew_ehabi_entry entry;
	struct clew_machine machine = { .r = cursor->r, .kept_vfp = cursor->d, .stack = stack };
	cursor->is_interrupted = false;
	return clew_ehabi_read_words(&clew_all_memory, plan->lsda, &entry) &&
			       clew_machine_run(&machine, entry.opcodes)
		       ? CLEW_OK
		       : CLEW_MALFORMED;
}

bool clew_tables_tell(uintptr_t address, unw_proc_info_t *ret)
{
	struct found found;
	if (find(address, true, &found) != CLEW_OK || found.entry.model == CLEW_EHABI_CANNOT_UNWIND)
		return false;
	struct clew_ehabi_entry next = { .start = found.table.code_end };
	if (found.number + 1 < clew_ehabi_count(&found.table))
		clew_ehabi_read_entry(&found.table, found.number + 1, &next);
	*ret = (unw_proc_info_t){
		.start_ip = found.entry.start,
		.end_ip = next.start,
		.lsda = found.entry.model == CLEW_EHABI_GENERIC ? found.entry.data : 0,
		.handler = personality_of(&found.entry),
		.flags = found.entry.is_inline,
		.unwind_info = found.entry.address,
	};
	return true;
}
