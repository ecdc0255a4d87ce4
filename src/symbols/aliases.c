#include "symbols/aliases.h"

#include "support/text.h"

static uint64_t then_by(uint64_t rank, size_t key)
{
	return rank << 8 | CLEW_MIN(key, UINT8_MAX);
}

uint64_t clew_alias_rank(const char *name, enum clew_binding binding)
{
	size_t length = strcspn(name, "@");
	bool is_old_version = name[length] && name[length + 1] != '@';
	uint64_t rank = !length;
	rank = then_by(rank, binding == CLEW_BINDING_LOCAL);
	rank = then_by(rank, is_old_version);
	rank = then_by(rank, clew_starts_with(name, "__vdso_") ? 0 : strspn(name, "_"));
	rank = then_by(rank, binding);
	return then_by(rank, length);
}
