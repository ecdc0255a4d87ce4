/* The colour and label of a name, the same in the page and the SVG. */
#ifndef CLEW_WEB_LOOK_H
#define CLEW_WEB_LOOK_H

#include "analysis/source.h"
#include "support/buffer.h"

/** Each module has a hue of its own. The kernel is orange, BROKEN red, and a thread or process grey. */
struct clew_palette {
	const struct clew_source *source;
	bool is_dark;
	struct clew_strings modules; /**< The kernel's come first. */
	size_t kernel_count;
	clew_u32_vector colors; /**< By name; 0 until asked for. */
};

void clew_palette_init(struct clew_palette *palette, const struct clew_source *source, bool is_dark);
void clew_palette_cleanup(struct clew_palette *palette);

/** As 0xRRGGBB. */
uint32_t clew_palette_color(struct clew_palette *palette, uint32_t name);

/** From blue for a @p change of -1, through grey, to red for 1. */
uint32_t clew_palette_change(const struct clew_palette *palette, double change);

/** The length of "libc.so.6" in "libc.so.6!malloc". It is 0 for a group, a thread and the like. */
size_t clew_module_length(const char *name);

/** @p name without its module. */
const char *clew_function_part(const char *name);

/**
 * Appends a name in at most @p columns. A function goes without its module, unless that is all that is
 * known of it, and a thread comes after what it called itself.
 */
void clew_put_label(clew_buffer *out, const struct clew_source *source, uint32_t id, size_t columns);

#endif
