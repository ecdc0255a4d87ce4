/* What the engine inside the page holds between two calls from the script. */
#ifndef CLEW_WEB_SESSION_WASM_H
#define CLEW_WEB_SESSION_WASM_H

#include "analysis/find.h"
#include "base/reader.h"
#include "web/look.h"
#include "web/page.h"
#include "web/reply.wasm.h"

struct clew_session {
	struct clew_page page;
	struct clew_source *source;
	struct clew_palette palette;

	struct clew_query query; /**< The last that ran. Its texts are copies. */
	uint8_t *drilled;	 /**< The selection for the next query, or NULL. */
	struct clew_result *result;
	struct clew_view *views[CLEW_VIEW_KIND_COUNT]; /**< Of the result, each from its first use. */
	uint32_t focus;

	struct clew_reader listings; /**< As clew_pack_listings() wrote them; empty without. */

	bool is_searching;
	struct clew_matches matches;
};

extern struct clew_session clew_session;

/** The view of the last result, and of the present focus if it needs one. */
struct clew_view *clew_session_view(enum clew_view_kind kind);

/** Replies with @p length bytes of the profile's text, made printable. */
void clew_reply_printable(const char *key, const char *text, size_t length);

static inline void clew_reply_name(const char *key, const char *text)
{
	clew_reply_printable(key, text, strlen(text));
}

#endif
