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

static bool put_if_mangled(clew_buffer *buffer, const char *symbol)
{
	struct output output = { .buffer = buffer, .start = buffer->count };
	if (setjmp(output.when_full)) {
		clew_put_text(buffer, "...");
		return true;
	}
	// Rust first: its older names are valid C++ too, with a hash as their last part.
	if (rust_demangle_callback(symbol, 0, put_piece, &output))
		return true;
	buffer->count = output.start;
	// The default limit refuses every symbol longer than 1,024 bytes.
	if (cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, put_piece, &output))
		return true;
	buffer->count = output.start;
	return false;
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
	if (*bare != '_' || strlen(bare) > LONGEST_MANGLED || !put_if_mangled(buffer, bare))
		clew_put_text(buffer, bare);
	if (is_stub)
		clew_put_text(buffer, plt_suffix);
}
