/* Perf maps, jitdump files and the kernel's list of names. */
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "symbols/jit.h"
#include "symbols/kallsyms.h"

void fuzz(struct clew_bytes input)
{
	static const char path[] = "tmp/perf-1.map";
	static const uint64_t address = 0x1000;
	mkdir("tmp", S_IRWXU);
	fuzz_save(path, input);
	struct clew_symbol symbol;
	CLEW_AUTO(jit) struct clew_jit *jit = clew_jit_create(fuzz_root(), 1, getuid());
	clew_jit_add_dump(jit, path);
	clew_jit_update(jit);
	clew_jit_finish(jit);
	if (clew_jit_find(jit, address, address, &symbol))
		fuzz_touch(symbol.name);
	struct clew_jit_unwind unwind;
	clew_jit_find_unwind(jit, address, address, &unwind);
	CLEW_AUTO(kallsyms) struct clew_kallsyms *kallsyms = NULL;
	const char *module;
	if (fuzz_succeeds(clew_kallsyms_open(path, &kallsyms)) &&
	    clew_kallsyms_find(kallsyms, address, &symbol, &module))
		fuzz_touch(symbol.name);
}
