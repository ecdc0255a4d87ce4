#include "symbols/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 // Or libiberty.h declares it again.
#include <libiberty/demangle.h>

#include "support/text.h"

enum {
	/** The C++ demangler takes about 200 bytes of stack for each byte. */
	LONGEST_MANGLED = 8 << 10,
	/** Back references let a short symbol spell gigabytes. */
	LONGEST_DEMANGLED = 16 << 10,
	MOST_BINDER_DIGITS = 2,
};

static const char plt_suffix[] = "@plt";

struct output {
	clew_buffer *buffer;
	size_t start;
	jmp_buf when_full;
};

static void put_piece(const char *text, size_t length, void *context)
{
	struct output *output = context;
	clew_put(output->buffer, text, length);
	if (output->buffer->count - output->start > LONGEST_DEMANGLED)
		longjmp(output->when_full, 1);
}

enum outcome {
	REFUSED,
	DEMANGLED,
	CUT_SHORT,
};

static enum outcome put_with(__typeof__(rust_demangle_callback) *demangle, int options, clew_buffer *buffer,
			     const char *symbol)
{
	struct output output = { .buffer = buffer, .start = buffer->count };
	if (setjmp(output.when_full)) {
		clew_put_text(buffer, "...");
		return CUT_SHORT;
	}
	if (demangle(symbol, options, put_piece, &output))
		return DEMANGLED;
	buffer->count = output.start;
	return REFUSED;
}

/**
 * In Rust's "FGn_" and "DGn_", libiberty counts up to n, for ever if n is long. The same letters may be
 * part of a name, which is so if the symbol still parses with the G changed.
 */
static bool has_huge_binder(clew_buffer *buffer, const char *symbol)
{
	CLEW_AUTO(free) char *probe = NULL;
	for (const char *g = strchr(symbol, 'G'); g; g = strchr(g + 1, 'G')) {
		if ((g[-1] == 'F' || g[-1] == 'D') && strcspn(g + 1, "_") > MOST_BINDER_DIGITS) {
			probe = probe ? probe : clew_copy_text(symbol);
			probe[g - symbol] = 'H';
		}
	}
	size_t start = buffer->count;
	bool is_binder = probe && put_with(rust_demangle_callback, 0, buffer, probe) != DEMANGLED;
	buffer->count = start;
	return is_binder;
}

static bool put_if_mangled(clew_buffer *buffer, const char *symbol)
{
	if (*symbol != '_' || strlen(symbol) > LONGEST_MANGLED ||
	    (symbol[1] == 'R' && has_huge_binder(buffer, symbol)))
		return false;
	// Rust first: its older names are valid C++ too, with a hash as their last part.
	// The default limit for C++ refuses every symbol longer than 1,024 bytes.
	return put_with(rust_demangle_callback, 0, buffer, symbol) != REFUSED ||
	       put_with(cplus_demangle_v3_callback, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, buffer, symbol) !=
		       REFUSED;
}

static bool is_clone_word(const char *word, size_t length)
{
	static const char *const words[] = { "cold",	 "part",	"isra", "constprop",
					     "lto_priv", "localalias",	"llvm", "__uniq",
					     "__part",	 "specialized", "warm" };
	for (size_t i = 0; i < CLEW_COUNT(words); i++) {
		if (strlen(words[i]) == length && memcmp(word, words[i], length) == 0)
			return true;
	}
	return false;
}

/** Cuts a run of suffixes such as ".isra.0.cold" off the end. */
static void cut_clone_suffixes(char *symbol)
{
	char *cut = NULL;
	for (char *dot = strchr(symbol + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t length = strcspn(dot + 1, ".");
		if (is_clone_word(dot + 1, length))
			cut = cut ? cut : dot;
		else if (strspn(dot + 1, "0123456789ABCDEF") != length)
			cut = NULL;
	}
	if (cut)
		*cut = '\0';
}

void clew_put_demangled(clew_buffer *buffer, const char *symbol)
{
	if (!*symbol)
		return;
	CLEW_AUTO(free) char *bare = clew_copy_text(symbol);
	bool is_stub = clew_ends_with(symbol + 1, plt_suffix);
	if (is_stub)
		bare[strlen(bare) - strlen(plt_suffix)] = '\0';
	cut_clone_suffixes(bare);
	if (!put_if_mangled(buffer, bare))
		clew_put_text(buffer, bare);
	if (is_stub)
		clew_put_text(buffer, plt_suffix);
}
