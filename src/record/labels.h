/* The labels that tell a back end whose pieces these are. */
#ifndef CLEW_RECORD_LABELS_H
#define CLEW_RECORD_LABELS_H

#include "record/request.h"

/** Replaces one of the same key. "host", "service" and "container" stand for OpenTelemetry's keys. */
void clew_labels_set(struct clew_push_options *push, const char *key, const char *value);

/** Finds the host, the service and the container where they are not set, and drops empty labels. */
void clew_labels_complete(struct clew_record_request *request);

void clew_labels_cleanup(struct clew_push_options *push);

#endif
