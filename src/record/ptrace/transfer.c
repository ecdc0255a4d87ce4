#include "record/ptrace/transfer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "support/text.h"
#include "trace/procfs.h"

/** The kernel moves no more than about this in one call. */
#define LARGEST_TRANSFER UINT64_C(0x7fff0000)

enum layout {
	NO_DESCRIPTOR, /**< buffer, size */
	FLAT,	       /**< descriptor, buffer, size */
	VECTOR,	       /**< descriptor, iovecs, count */
	MESSAGE,       /**< descriptor, msghdr */
};

enum direction {
	WRITES,
	READS,
	RECEIVES,
};

static const struct clew_transfer_kind {
	long number, piece_number;
	enum layout layout;
	enum direction direction;
	uint8_t flags; /**< The argument with MSG_ flags, or 0. */
} kinds[] = {
	{ SYS_write, SYS_write, FLAT, WRITES, 0 },
	{ SYS_writev, SYS_write, VECTOR, WRITES, 0 },
	{ SYS_sendto, SYS_sendto, FLAT, WRITES, 3 },
	{ SYS_sendmsg, SYS_sendto, MESSAGE, WRITES, 2 },
	{ SYS_read, SYS_read, FLAT, READS, 0 },
	{ SYS_pread64, SYS_read, FLAT, READS, 0 },
	{ SYS_readv, SYS_read, VECTOR, READS, 0 },
	{ SYS_getrandom, SYS_getrandom, NO_DESCRIPTOR, READS, 0 },
	{ SYS_recvfrom, SYS_recvfrom, FLAT, RECEIVES, 3 },
	{ SYS_recvmsg, SYS_recvfrom, MESSAGE, RECEIVES, 2 },
#ifdef SYS_send
	{ SYS_send, SYS_send, FLAT, WRITES, 3 },
	{ SYS_recv, SYS_recv, FLAT, RECEIVES, 3 },
#endif
};

static uint64_t flags_of(const struct clew_transfer *transfer)
{
	return transfer->kind->flags ? transfer->call.arguments[transfer->kind->flags] : 0;
}

static size_t list_buffers(const struct clew_transfer *transfer, uint32_t tid,
			   struct iovec ret[static IOV_MAX])
{
	const uint64_t *arguments = transfer->call.arguments + (transfer->kind->layout != NO_DESCRIPTOR);
	ret[0] = (struct iovec){ (void *)(uintptr_t)arguments[0], (size_t)arguments[1] };
	if (transfer->kind->layout == NO_DESCRIPTOR || transfer->kind->layout == FLAT)
		return 1;
	struct msghdr message = { .msg_iov = ret[0].iov_base, .msg_iovlen = ret[0].iov_len };
	if (transfer->kind->layout == MESSAGE &&
	    !clew_read_process(tid, arguments[0], &message, sizeof(message)))
		return 0;
	size_t size = CLEW_MIN(message.msg_iovlen, IOV_MAX) * sizeof(*ret);
	return clew_read_process(tid, (uintptr_t)message.msg_iov, ret, size) / sizeof(*ret);
}

bool clew_transfer_next(const struct clew_transfer *transfer, uint32_t tid, struct clew_call *ret)
{
	struct iovec buffers[IOV_MAX];
	size_t count = transfer->done < LARGEST_TRANSFER ? list_buffers(transfer, tid, buffers) : 0, i = 0;
	uint64_t skipped = transfer->done;
	for (; i < count && skipped >= buffers[i].iov_len; i++)
		skipped -= buffers[i].iov_len;
	if (i == count)
		return false;
	uint64_t start = (uintptr_t)buffers[i].iov_base + skipped, size = buffers[i].iov_len - skipped;
	const uint64_t *arguments = transfer->call.arguments;
	long number = transfer->kind->piece_number;
	*ret = transfer->kind->layout == NO_DESCRIPTOR
		       ? (struct clew_call){ number, { start, size, arguments[2] } }
		       : (struct clew_call){ number, { arguments[0], start, size, flags_of(transfer) } };
	return true;
}

static bool is_blocking(uint32_t tid, int fd)
{
	static const char key[] = "flags:";
	CLEW_AUTO(free) char *name = clew_format("fdinfo/%d", fd);
	CLEW_AUTO(vector) clew_buffer info = { 0 };
	const char *line = clew_read_proc_file(tid, name, &info) ? strstr(info.items, key) : NULL;
	return line && !(strtoul(line + strlen(key), NULL, 8) & O_NONBLOCK);
}

static bool is_stream_socket(const char *path)
{
	char protocol[32] = "";
	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	return clew_starts_with(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

/** Whether the call would have gone on, had nothing stopped it. */
static bool moves_everything(const struct clew_transfer *transfer, uint32_t tid)
{
	enum {
		ZERO_MINOR = 5,
		URANDOM_MINOR = 9
	};
	if (transfer->kind->layout == NO_DESCRIPTOR)
		return true;
	int fd = (int)transfer->call.arguments[0];
	CLEW_AUTO(free) char *path = clew_format("/proc/%" PRIu32 "/fd/%d", tid, fd);
	struct stat file;
	if (stat(path, &file) || (flags_of(transfer) & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB)))
		return false;
	if (transfer->kind->direction == READS)
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
		       minor(file.st_rdev) >= ZERO_MINOR && minor(file.st_rdev) <= URANDOM_MINOR;
	if (transfer->kind->direction == RECEIVES)
		return (flags_of(transfer) & MSG_WAITALL) && is_stream_socket(path) && is_blocking(tid, fd);
	return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode) && is_blocking(tid, fd);
}

bool clew_find_cut_transfer(uint32_t tid, const struct clew_user_registers *registers,
			    struct clew_transfer *ret)
{
	int64_t result = clew_call_result(registers);
	if (result <= 0 || !clew_is_native(registers))
		return false;
	ret->done = (uint64_t)result;
	for (ret->kind = kinds; ret->kind < kinds + CLEW_COUNT(kinds); ret->kind++) {
		struct clew_call next;
		if (ret->kind->number == ret->call.number)
			return clew_transfer_next(ret, tid, &next) && moves_everything(ret, tid);
	}
	return false;
}
