#include <elf.h>
#include <stdio.h>

#include <stackclew/stackclew.h>

int main(void)
{
	struct clew_unwinder_options options = { sizeof(options), EM_X86_64 };
	struct clew_unwinder *unwinder = clew_unwinder_create(&options);
	if (!unwinder)
		return 1;
	clew_unwinder_destroy(unwinder);
	puts(clew_verdict_text(CLEW_VERDICT_STACK_CUT));
	return 0;
}
