/*
 * An exported function answers the page's script by building a JavaScript object, field by field. Keys
 * are literals, which the script remembers by address; in a list the key is NULL.
 */
#ifndef CLEW_WEB_REPLY_WASM_H
#define CLEW_WEB_REPLY_WASM_H

#include "base/macros.h"

#define CLEW_FROM_SCRIPT(name) __attribute__((import_module("page"), import_name(#name)))
/** Heads the definition of a function that page/engine.ts calls. */
#define CLEW_TO_SCRIPT(name) __attribute__((export_name(#name)))

CLEW_FROM_SCRIPT(replyNumber) void clew_reply_number(const char *key, double value);
CLEW_FROM_SCRIPT(replyFlag) void clew_reply_flag(const char *key, bool value);
CLEW_FROM_SCRIPT(replyText) void clew_reply_text(const char *key, const char *text);
CLEW_FROM_SCRIPT(replyNumbers) void clew_reply_numbers(const char *key, const double *values, size_t count);
CLEW_FROM_SCRIPT(replyIds) void clew_reply_ids(const char *key, const uint32_t *values, size_t count);
CLEW_FROM_SCRIPT(replyFloats) void clew_reply_floats(const char *key, const float *values, size_t count);

/* Later fields go into the new object or list, until clew_reply_end(). */
CLEW_FROM_SCRIPT(replyObject) void clew_reply_object(const char *key);
CLEW_FROM_SCRIPT(replyList) void clew_reply_list(const char *key);
CLEW_FROM_SCRIPT(replyEnd) void clew_reply_end(void);

#endif
