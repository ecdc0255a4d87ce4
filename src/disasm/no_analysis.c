#include "disasm/derive.h"
struct clew_deriver *clew_deriver_create(const struct clew_arch *arch)
{
	(void)arch;
	return NULL;
}
void clew_deriver_destroy(struct clew_deriver *deriver)
{
	(void)deriver;
}
enum clew_outcome clew_derive_row(struct clew_deriver *deriver, const struct clew_function_code *function,
				  struct clew_place place, struct clew_row *ret)
{
	(void)deriver;
	(void)function;
	(void)place;
	(void)ret;
	return CLEW_NOT_COVERED;
}
