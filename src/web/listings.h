/* The source and instructions that go into a page on request. The page counts their samples itself. */
#ifndef CLEW_WEB_LISTINGS_H
#define CLEW_WEB_LISTINGS_H

#include "web/page.h"

/**
 * Appends, for each of the hottest functions, its name and two listings, each after its size in bytes. An
 * empty name ends them. A listing is its notes, an empty note, and then its rows.
 */
void clew_pack_listings(clew_buffer *out, const struct clew_page *page);

#endif
