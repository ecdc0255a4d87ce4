/* The colour of a name, the same in the page and the SVG. */
#ifndef CLEW_WEB_LOOK_H
#define CLEW_WEB_LOOK_H

#include "analysis/labels.h"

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

#endif
