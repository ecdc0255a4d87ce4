#include "web/look.h"

#include <math.h>

#include "analysis/lanes.h"
#include "support/text.h"

/** A colour in OKLCH, where equal lightness looks equal whatever the hue. */
struct tone {
	double lightness, chroma, hue;
};

enum hue {
	HUE_BROKEN = 22,
	HUE_KERNEL = 62,
	HUE_GREY = 260,
	HUE_SHRUNK = 250,
	HUE_GROWN = 25,
	HUE_SPREAD_IN_MODULE = 18,
	HUE_FIRST_FREE = 90, /**< Those below stand for BROKEN and the kernel. */
	HUE_FREE_RANGE = 250,
};

/** In the order that modules get them, so that the first few are far apart. */
static const double module_hues[] = { 250, 158, 305, 102, 202, 345, 130, 278, 180, 225, 325 };

static const struct tone light_base = { 0.855, 0.078, 0 }, dark_base = { 0.455, 0.078, 0 };
static const double lightness_spread = 0.03, grey_chroma = 0.012, loud_chroma = 0.15;
/** How far grey recedes towards the background, and a loud colour stands out from it. */
static const double grey_lightness = 0.06, loud_lightness = 0.14;

static uint32_t channel(double linear)
{
	linear = fmin(fmax(linear, 0), 1);
	double encoded = linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055;
	return (uint32_t)lround(255 * encoded);
}

/** The conversion that CSS Color 4 defines. */
static uint32_t to_rgb(struct tone tone)
{
	double a = tone.chroma * cos(tone.hue * M_PI / 180), b = tone.chroma * sin(tone.hue * M_PI / 180);
	double l = pow(tone.lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
	double m = pow(tone.lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
	double s = pow(tone.lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
	return channel(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s) << 16 |
	       channel(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s) << 8 |
	       channel(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s);
}

/** From grey for a @p strength of 0 to a loud colour for 1. */
static uint32_t emphasis(const struct clew_palette *palette, double hue, double strength)
{
	struct tone tone = palette->is_dark ? dark_base : light_base;
	double contrast = strength * (grey_lightness + loud_lightness) - grey_lightness;
	tone.lightness += palette->is_dark ? contrast : -contrast;
	tone.chroma = grey_chroma + strength * (loud_chroma - grey_chroma);
	tone.hue = strength > 0 ? hue : HUE_GREY;
	return to_rgb(tone);
}

uint32_t clew_palette_change(const struct clew_palette *palette, double change)
{
	return emphasis(palette, change < 0 ? HUE_SHRUNK : HUE_GROWN, fabs(change));
}

/** A number from -1 to 1 that depends on the text alone. */
static double scatter(const char *text, size_t length)
{
	return (double)(uint16_t)clew_hash(text, length) / UINT16_MAX * 2 - 1;
}

/** Of "llvm::Value" in "llvm::Value::dump()", and of "sqlite3" in "sqlite3_step". */
static size_t family_length(const char *function)
{
	size_t end = strcspn(function, "(<");
	while (end && function[end - 1] != ':' && function[end - 1] != '.')
		end--;
	size_t underscores = strspn(function, "_");
	return end ? end : underscores + strcspn(function + underscores, "_(<");
}

static uint32_t choose_color(struct clew_palette *palette, uint32_t id)
{
	const char *name = clew_source_name(palette->source, id);
	if (strcmp(name, "BROKEN") == 0)
		return emphasis(palette, HUE_BROKEN, 1);
	if (id == CLEW_NAME_ROOT || clew_is_lane_name(name))
		return emphasis(palette, HUE_GREY, 0);

	struct tone tone = palette->is_dark ? dark_base : light_base;
	tone.lightness += lightness_spread * scatter(name, strlen(name));
	const char *function = clew_function_part(name);
	double family = scatter(function, family_length(function));
	uint32_t module = clew_strings_add(&palette->modules, name, clew_module_length(name));
	if (!module)
		tone.hue = HUE_FIRST_FREE + HUE_FREE_RANGE * (family + 1) / 2;
	else if (module <= palette->kernel_count)
		tone.hue = HUE_KERNEL;
	else
		tone.hue = module_hues[(module - palette->kernel_count - 1) % CLEW_COUNT(module_hues)] +
			   HUE_SPREAD_IN_MODULE * family;
	return to_rgb(tone);
}

uint32_t clew_palette_color(struct clew_palette *palette, uint32_t name)
{
	uint32_t *color = CLEW_AT(&palette->colors, name);
	if (!*color)
		*color = choose_color(palette, name);
	return *color;
}

struct tally {
	uint32_t module, names;
};

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	return a->names != b->names ? CLEW_COMPARE(b->names, a->names) : CLEW_COMPARE(a->module, b->module);
}

/** Those with the most names come first, since they fill the most of the picture. */
static void add_modules(struct clew_palette *palette)
{
	CLEW_AUTO(strings) struct clew_strings modules = { 0 };
	CLEW_AUTO(vector) CLEW_VECTOR(struct tally) tallies = { 0 };
	CLEW_EACH(id, &palette->source->short_names) {
		const char *name = clew_source_name(palette->source, *id);
		uint32_t module = clew_strings_add(&modules, name, clew_module_length(name));
		struct tally *tally = CLEW_AT(&tallies, module);
		*tally = (struct tally){ module, tally->names + 1 };
	}
	CLEW_SORT(&tallies, compare_tallies);
	CLEW_EACH(tally, &tallies)
		clew_strings_add_text(&palette->modules, clew_strings_get(&modules, tally->module).text);
}

void clew_palette_init(struct clew_palette *palette, const struct clew_source *source, bool is_dark)
{
	*palette = (struct clew_palette){ .source = source, .is_dark = is_dark };
	const struct clew_profile *profile = CLEW_LAST(&source->parts).profile;
	CLEW_EACH(module, &profile->modules) {
		const char *name = clew_base_name(clew_profile_text(profile, module->path));
		if (module->kind == CLEW_MODULE_KERNEL)
			clew_strings_add_text(&palette->modules, name);
	}
	palette->kernel_count = palette->modules.ids.count;
	add_modules(palette);
}

void clew_palette_cleanup(struct clew_palette *palette)
{
	clew_strings_cleanup(&palette->modules);
	CLEW_RELEASE(&palette->colors);
}
