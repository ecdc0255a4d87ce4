#include "record/labels.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "support/text.h"
#include "trace/procfs.h"

static struct clew_push_label *find(const struct clew_push_options *push, const char *key)
{
	CLEW_EACH(label, &push->labels) {
		if (strcmp(label->key, key) == 0)
			return label;
	}
	return NULL;
}

static const char *full_key(const char *key)
{
	static const char *const keys[] = { CLEW_LABEL_HOST, CLEW_LABEL_SERVICE, CLEW_LABEL_CONTAINER };
	for (size_t i = 0; i < CLEW_COUNT(keys); i++) {
		if (clew_starts_with(keys[i], key) && keys[i][strlen(key)] == '.')
			return keys[i];
	}
	return strcmp(key, "service_name") == 0 ? CLEW_LABEL_SERVICE : key; // Pyroscope's spelling.
}

void clew_labels_set(struct clew_push_options *push, const char *key, const char *value)
{
	struct clew_push_label *label = find(push, full_key(key));
	if (!label) {
		CLEW_PUSH(&push->labels, { clew_copy_text(full_key(key)), NULL });
		label = &CLEW_LAST(&push->labels);
	}
	free(label->value);
	label->value = clew_copy_text(value);
}

static char *service_of(const struct clew_record_request *request)
{
	const char *named = getenv("OTEL_SERVICE_NAME");
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	if (named && *named)
		return clew_copy_text(named);
	if (request->cgroup)
		return clew_copy_text(clew_base_name(request->cgroup));
	if (request->command && !request->wants_whole_machine)
		return clew_copy_text(clew_base_name(request->command[0]));
	if (request->pids.count && clew_read_proc_file(request->pids.items[0], "comm", &name))
		return clew_format("%.*s", (int)strcspn(name.items, "\n"), name.items);
	return clew_copy_text("machine");
}

/** None unless all that is recorded runs in one. Otherwise each process has its own in the recording. */
static struct clew_container shared_container(const struct clew_record_request *request)
{
	if (clew_request_has_strangers(request))
		return clew_container_in(request->cgroup ? request->cgroup : "");
	struct clew_container shared = { "" }, own;
	clew_find_container(request->command ? (uint32_t)getpid() : request->pids.items[0], &shared);
	CLEW_EACH(pid, &request->pids) {
		if (!clew_find_container(*pid, &own) || strcmp(own.id, shared.id) != 0)
			*shared.id = '\0';
	}
	return shared;
}

void clew_labels_complete(struct clew_record_request *request)
{
	struct clew_push_options *push = &request->continuous.push;
	const struct clew_push_label *chosen = find(push, CLEW_LABEL_SERVICE);
	CLEW_AUTO(free) char *service = service_of(request);
	struct clew_container container = shared_container(request);
	struct utsname host;
	if (!chosen || !*chosen->value)
		clew_labels_set(push, CLEW_LABEL_SERVICE, service);
	if (!find(push, CLEW_LABEL_HOST) && uname(&host) == 0)
		clew_labels_set(push, CLEW_LABEL_HOST, host.nodename);
	if (!find(push, CLEW_LABEL_CONTAINER))
		clew_labels_set(push, CLEW_LABEL_CONTAINER, container.id);
	size_t kept = 0;
	CLEW_EACH(label, &push->labels) {
		if (*label->value) {
			push->labels.items[kept++] = *label;
			continue;
		}
		free(label->key);
		free(label->value);
	}
	push->labels.count = kept;
}

void clew_labels_cleanup(struct clew_push_options *push)
{
	CLEW_EACH(label, &push->labels) {
		free(label->key);
		free(label->value);
	}
	CLEW_RELEASE(&push->labels);
}
