#include "runtime/tables.h"

#include "runtime/ehabi/abi.h"
#include "runtime/ehabi/machine.h"
#include "runtime/finder.h"
#include "runtime/hash.h"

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

CLEW_INLINE const uint32_t *index_words(uintptr_t table, size_t number)
{
	return (const uint32_t *)(table + number * CLEW_EHABI_INDEX_ENTRY_SIZE);
}

/** With the second word, it covers all that a plan is made from: where the function starts and ends, and its
 * entry. */
CLEW_INLINE uint32_t stamp_entry(const uint32_t *index, const struct clew_witness *witness)
{
	uint64_t stamp = clew_stamp_word(witness->is_last ? 0 : *index_words((uintptr_t)index, 1),
					 (uint64_t)index[0] << 32);
	const uint32_t *words = (const uint32_t *)clew_ehabi_prel31(index[1], (uint32_t)&index[1]);
	for (size_t i = 0; i < witness->word_count; i++)
		stamp = clew_stamp_word(stamp, words[i]);
	return (uint32_t)stamp;
}

/* The table's size may be overstated, so only an equal one shows that the entry is still inside it. */
bool clew_tables_confirm(struct clew_trail *trail, uintptr_t address, enum clew_lifetime lifetime CLEW_UNUSED,
			 const struct clew_witness *witness)
{
	uintptr_t table = clew_offset_by(address, witness->table_offset);
	const uint32_t *index = index_words(table, witness->entry);
	return clew_trail_reach(trail, address) && trail->image.table == table &&
	       trail->image.table_size == witness->table_size && index[1] == witness->second_word &&
	       stamp_entry(index, witness) == witness->stamp;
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
	const struct clew_ehabi_entry *entry = &found->entry;
	const uint32_t *index = index_words(found->image.table, found->number);
	struct clew_witness witness = {
		.entry = found->number,
		.table_offset = (int32_t)(found->image.table - address),
		.table_size = unchecked.table_size,
		.second_word = index[1],
		.is_last = found->number + 1 == clew_ehabi_count(&found->table),
	};
	// The word after a compact entry's opcodes says whether it has descriptors.
	if (!entry->is_inline && entry->model != CLEW_EHABI_CANNOT_UNWIND)
		witness.word_count = (uint16_t)((entry->data - entry->address) / CLEW_WORD +
						(entry->model != CLEW_EHABI_GENERIC));
	witness.stamp = stamp_entry(index, &witness);
	return witness;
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

bool clew_tables_tell(uintptr_t address, const struct clew_plan *plan CLEW_UNUSED, unw_proc_info_t *ret)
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
