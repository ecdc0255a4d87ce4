#include "record/ptrace/remote_memory.h"

#include "trace/procfs.h"

enum {
	SMALLEST_PAGE = 4096,
	FIRST_PIECE = 16 << 10,
	MOST_DOUBLINGS = 3,
};

void clew_remote_memory_cleanup(struct clew_remote_memory *remote)
{
	CLEW_EACH(piece, &remote->pieces)
		free(piece->room);
	CLEW_RELEASE(&remote->pieces);
}

static enum clew_outcome find(void *context, uint64_t address, struct clew_window *ret)
{
	struct clew_remote_memory *remote = context;
	for (size_t i = remote->used; i--;) {
		*ret = remote->pieces.items[i].window;
		if (clew_window_holds(ret, address, 1))
			return CLEW_OK;
	}
	size_t size = (size_t)FIRST_PIECE << CLEW_MIN(remote->used, MOST_DOUBLINGS);
	struct clew_remote_piece *piece = CLEW_AT(&remote->pieces, remote->used);
	if (!piece->room)
		piece->room =
			memset(clew_reallocate(NULL, size, 1), UINT8_MAX, size); // Takes its page faults.
	uint64_t start = address - address % SMALLEST_PAGE;
	*ret = piece->window = (struct clew_window){
		start, { piece->room, clew_read_process(remote->tid, start, piece->room, size) }
	};
	if (!clew_window_holds(ret, address, 1))
		return CLEW_UNREADABLE;
	remote->used++;
	return CLEW_OK;
}

struct clew_memory *clew_remote_memory_start(struct clew_remote_memory *remote, uint32_t tid, uint64_t sp)
{
	remote->tid = tid;
	remote->used = 0;
	remote->memory = (struct clew_memory){ .find = find, .context = remote };
	find(remote, sp, &remote->memory.window);
	return &remote->memory;
}
