#include "record/ptrace/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <linux/net.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "record/ptrace/task_state.h"
#include "support/text.h"
#include "trace/procfs.h"

/** The kernel moves no more than about this in one call. */
#define LARGEST_TRANSFER UINT64_C(0x7fff0000)

enum layout {
	NO_DESCRIPTOR, /**< buffer, size */
	FLAT,	       /**< descriptor, buffer, size */
	VECTOR,	       /**< descriptor, iovecs, count */
	MESSAGE,       /**< descriptor, msghdr */
	FROM_FILE,     /**< descriptor, descriptor, offset, size */
};

enum direction {
	WRITES,
	READS,
	RECEIVES,
};

enum {
	/* The words of struct msghdr. */
	MESSAGE_VECTOR = 2,
	MESSAGE_COUNT,
	MESSAGE_WORDS,
	FILE_SIZE_ARGUMENT = 3,
};

static const struct clew_transfer_kind {
	enum clew_call_name name, piece_name;
	enum layout layout;
	enum direction direction;
	uint8_t flags;		/**< The argument with MSG_ flags, or 0. */
	uint8_t socket_call[2]; /**< How 32-bit x86 asks socketcall for it. */
} kinds[] = {
	{ CLEW_CALL_WRITE, CLEW_CALL_WRITE, FLAT, WRITES, 0, { 0 } },
	{ CLEW_CALL_WRITEV, CLEW_CALL_WRITE, VECTOR, WRITES, 0, { 0 } },
	{ CLEW_CALL_SENDTO, CLEW_CALL_SENDTO, FLAT, WRITES, 3, { SYS_SEND, SYS_SENDTO } },
	{ CLEW_CALL_SENDMSG, CLEW_CALL_SENDTO, MESSAGE, WRITES, 2, { SYS_SENDMSG } },
	{ CLEW_CALL_SENDFILE, CLEW_CALL_SENDFILE, FROM_FILE, WRITES, 0, { 0 } },
	{ CLEW_CALL_READ, CLEW_CALL_READ, FLAT, READS, 0, { 0 } },
	{ CLEW_CALL_READV, CLEW_CALL_READ, VECTOR, READS, 0, { 0 } },
	{ CLEW_CALL_GETRANDOM, CLEW_CALL_GETRANDOM, NO_DESCRIPTOR, READS, 0, { 0 } },
	{ CLEW_CALL_RECVFROM, CLEW_CALL_RECVFROM, FLAT, RECEIVES, 3, { SYS_RECV, SYS_RECVFROM } },
	{ CLEW_CALL_RECVMSG, CLEW_CALL_RECVFROM, MESSAGE, RECEIVES, 2, { SYS_RECVMSG } },
};

static uint64_t flags_of(const struct clew_transfer *transfer)
{
	return transfer->kind->flags ? transfer->call.arguments[transfer->kind->flags] : 0;
}

/** Returns how many of the thread's words it could read. */
static size_t read_words(const struct clew_transfer *transfer, uint32_t tid, uint64_t address, size_t count,
			 uint64_t *ret)
{
	size_t word = transfer->arch->word_size;
	count = clew_read_process(tid, address, ret, count * word) / word;
	for (size_t i = count; i--;)
		ret[i] = clew_load_word((const uint8_t *)ret + i * word, (unsigned)word);
	return count;
}

/** Gives each buffer's start and then its size, and returns the number of buffers. */
static size_t list_buffers(const struct clew_transfer *transfer, uint32_t tid,
			   uint64_t ret[static 2 * IOV_MAX])
{
	enum layout layout = transfer->kind->layout;
	const uint64_t *pair = transfer->call.arguments + (layout != NO_DESCRIPTOR);
	uint64_t message[MESSAGE_WORDS];
	if (layout == MESSAGE) {
		if (read_words(transfer, tid, pair[0], MESSAGE_WORDS, message) < MESSAGE_WORDS)
			return 0;
		pair = message + MESSAGE_VECTOR;
	}
	if (layout == MESSAGE || layout == VECTOR)
		return read_words(transfer, tid, pair[0], 2 * (size_t)CLEW_MIN(pair[1], IOV_MAX), ret) / 2;
	memcpy(ret, pair, 2 * sizeof(*pair));
	return 1;
}

bool clew_transfer_next(const struct clew_transfer *transfer, uint32_t tid, struct clew_call *ret)
{
	const uint64_t *arguments = transfer->call.arguments;
	uint64_t skipped = transfer->done, buffers[2 * IOV_MAX];
	if (skipped >= LARGEST_TRANSFER)
		return false;
	if (transfer->kind->layout == FROM_FILE) {
		*ret = transfer->call;
		ret->arguments[FILE_SIZE_ARGUMENT] -= skipped;
		return skipped < arguments[FILE_SIZE_ARGUMENT];
	}
	const uint64_t *buffer = buffers, *end = buffers + 2 * list_buffers(transfer, tid, buffers);
	for (; buffer < end && skipped >= buffer[1]; buffer += 2)
		skipped -= buffer[1];
	if (buffer == end)
		return false;
	uint64_t start = buffer[0] + skipped, size = buffer[1] - skipped;
	long number = clew_number_call(transfer->arch, transfer->kind->piece_name);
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
	char path[CLEW_LONGEST_TASK_PATH];
	struct stat file;
	if (stat(clew_descriptor_path(path, tid, transfer->call.arguments[0]), &file) ||
	    (flags_of(transfer) & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB)))
		return false;
	if (transfer->kind->direction == READS)
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
		       minor(file.st_rdev) >= ZERO_MINOR && minor(file.st_rdev) <= URANDOM_MINOR;
	if (transfer->kind->direction == RECEIVES)
		return (flags_of(transfer) & MSG_WAITALL) && is_stream_socket(path) && is_blocking(tid, fd);
	// sendfile stops by itself when a pipe is full.
	if (transfer->kind->layout == FROM_FILE)
		return S_ISREG(file.st_mode) || (S_ISSOCK(file.st_mode) && is_blocking(tid, fd));
	return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode) && is_blocking(tid, fd);
}

static const struct clew_transfer_kind *find_kind(enum clew_call_name name, uint64_t first_argument)
{
	for (const struct clew_transfer_kind *kind = kinds; kind < kinds + CLEW_COUNT(kinds); kind++) {
		if (name == CLEW_CALL_SOCKETCALL ? memchr(kind->socket_call, (int)first_argument,
							  sizeof(kind->socket_call)) != NULL
						 : kind->name == name)
			return kind;
	}
	return NULL;
}

bool clew_find_cut_transfer(uint32_t tid, const struct clew_user_registers *registers,
			    const struct clew_call *call, struct clew_transfer *ret)
{
	int64_t result = clew_call_result(registers);
	enum clew_call_name name = clew_name_call(registers->arch, call->number);
	*ret = (struct clew_transfer){ find_kind(name, call->arguments[0]), registers->arch, *call,
				       (uint64_t)result };
	if (result <= 0 || !ret->kind)
		return false;
	if (name == CLEW_CALL_SOCKETCALL)
		read_words(ret, tid, call->arguments[1], CLEW_CALL_ARGUMENTS, ret->call.arguments);
	struct clew_call next;
	return clew_transfer_next(ret, tid, &next) && moves_everything(ret, tid);
}
