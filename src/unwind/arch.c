#include "unwind/arch.h"

const struct clew_arch *clew_arch_find(uint16_t machine)
{
	const struct clew_arch *all[] = { &clew_arch_x86_64, &clew_arch_x86, &clew_arch_aarch64,
					  &clew_arch_arm };
	for (size_t i = 0; i < CLEW_COUNT(all); i++) {
		if (all[i]->machine == machine)
			return all[i];
	}
	return NULL;
}
