// The Bionic path. It is linked with the stand-in, and runs in the folder of large_library.S's library.
#include <dlfcn.h>
#include <initializer_list>
#include <sys/mman.h>

#include "check.h"

extern "C" int stand_in_exidx_calls, stand_in_iterate_calls;

static const size_t FUNCTION_SIZE = 16, ENTRY_SIZE = 8, PAGE = 4096;
static int count_factor = 1;
static uintptr_t real_table, own_table;

/** An application's own. It may count bytes, as Chromium's did, and may know of a table that no header does.
 */
extern "C" uintptr_t dl_unwind_find_exidx(uintptr_t pc, int *count)
{
	static auto find = (uintptr_t(*)(uintptr_t, int *))dlsym(RTLD_NEXT, "dl_unwind_find_exidx");
	uintptr_t table = find(pc, count);
	*count *= count_factor;
	return table == real_table ? own_table : table;
}

static uintptr_t load()
{
	void *library = dlopen("./large.so", RTLD_NOW);
	REQUIRE(library);
	return (uintptr_t)dlsym(library, "functions");
}

static void throw_through_first_middle_and_last()
{
	uintptr_t functions = load();
	stand_in_exidx_calls = stand_in_iterate_calls = 0;
	int caught = 0;
	for (int round = 0; round < 3; round++) {
		for (size_t number : { FUNCTIONS - 1, 0, FUNCTIONS / 2 }) {
			try {
				((void (*)(void (*)()))(functions + number * FUNCTION_SIZE))([] { throw 1; });
			} catch (int) {
				caught++;
			}
		}
	}
	REQUIRE(caught == 9 && stand_in_exidx_calls >= 9 && stand_in_iterate_calls == 0);
}

static void count_of_bytes_is_capped()
{
	count_factor = ENTRY_SIZE;
	throw_through_first_middle_and_last();
}

static void table_without_header_is_capped()
{
	int count;
	const uint32_t *table = (const uint32_t *)dl_unwind_find_exidx(load(), &count);
	size_t size = count * ENTRY_SIZE, readable = (size + PAGE - 1) / PAGE * PAGE;
	char *room = (char *)mmap(nullptr, size * ENTRY_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mprotect(room, readable, PROT_READ | PROT_WRITE) == 0);
	uint32_t *copy = (uint32_t *)(room + readable - size);
	for (int i = 0; i < 2 * count; i += 2) {
		copy[i] = (table[i] + (uintptr_t)table - (uintptr_t)copy) & INT32_MAX;
		copy[i + 1] = table[i + 1];
	}
	real_table = (uintptr_t)table;
	own_table = (uintptr_t)copy;
	count_of_bytes_is_capped();
}

MAIN(CASE(throw_through_first_middle_and_last), CASE(count_of_bytes_is_capped),
     CASE(table_without_header_is_capped))
