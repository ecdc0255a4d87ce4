#include "record/ptrace/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <linux/net.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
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
	SPLICE,	       /**< descriptor, offset, descriptor, offset, size, flags */
	BATCH,	       /**< descriptor, mmsghdrs, count, flags, and timeout if it receives */
};

enum direction {
	WRITES,
	WRITES_AT_OFFSET,
	READS,
	RECEIVES,
};

enum {
	/* The words of struct mmsghdr, which starts with a struct msghdr. */
	MESSAGE_VECTOR = 2,
	MESSAGE_COUNT,
	MESSAGE_WORDS,
	BATCH_LENGTH = 7,
	BATCH_WORDS,
	/* Arguments. */
	FILE_SIZE_ARGUMENT = 3,
	OFFSET_ARGUMENT = 3,
	SPLICE_SIZE_ARGUMENT = 4,
	TIMEOUT_ARGUMENT = 4,
	LAST_FLAGS_ARGUMENT = 5,
	/** RWF_NOSIGNAL, since Linux 6.18. A plain write could not keep to it. */
	WITHOUT_SIGPIPE = 0x100,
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
	{ CLEW_CALL_PWRITE, CLEW_CALL_WRITE, FLAT, WRITES_AT_OFFSET, 0, { 0 } },
	{ CLEW_CALL_PWRITEV, CLEW_CALL_WRITE, VECTOR, WRITES_AT_OFFSET, 0, { 0 } },
	{ CLEW_CALL_PWRITEV2, CLEW_CALL_WRITE, VECTOR, WRITES_AT_OFFSET, 0, { 0 } },
	{ CLEW_CALL_SENDTO, CLEW_CALL_SENDTO, FLAT, WRITES, 3, { SYS_SEND, SYS_SENDTO } },
	{ CLEW_CALL_SENDMSG, CLEW_CALL_SENDTO, MESSAGE, WRITES, 2, { SYS_SENDMSG } },
	{ CLEW_CALL_SENDFILE, CLEW_CALL_SENDFILE, FROM_FILE, WRITES, 0, { 0 } },
	{ CLEW_CALL_SENDMMSG, CLEW_CALL_SENDTO, BATCH, WRITES, 3, { SYS_SENDMMSG } },
	{ CLEW_CALL_SPLICE, CLEW_CALL_SPLICE, SPLICE, WRITES, 0, { 0 } },
	{ CLEW_CALL_COPY_FILE_RANGE, CLEW_CALL_COPY_FILE_RANGE, SPLICE, WRITES, 0, { 0 } },
	{ CLEW_CALL_READ, CLEW_CALL_READ, FLAT, READS, 0, { 0 } },
	{ CLEW_CALL_READV, CLEW_CALL_READ, VECTOR, READS, 0, { 0 } },
	{ CLEW_CALL_GETRANDOM, CLEW_CALL_GETRANDOM, NO_DESCRIPTOR, READS, 0, { 0 } },
	{ CLEW_CALL_RECVFROM, CLEW_CALL_RECVFROM, FLAT, RECEIVES, 3, { SYS_RECV, SYS_RECVFROM } },
	{ CLEW_CALL_RECVMSG, CLEW_CALL_RECVFROM, MESSAGE, RECEIVES, 2, { SYS_RECVMSG } },
	{ CLEW_CALL_RECVMMSG, CLEW_CALL_NONE, BATCH, RECEIVES, 3, { SYS_RECVMMSG } },
	{ CLEW_CALL_RECVMMSG_TIME64, CLEW_CALL_NONE, BATCH, RECEIVES, 3, { 0 } },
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

/** The address of a word of one of a batch's messages. */
static uint64_t in_batch(const struct clew_transfer *transfer, uint64_t index, unsigned word)
{
	return transfer->call.arguments[1] + (index * BATCH_WORDS + word) * transfer->arch->word_size;
}

/** Gives each buffer's start and then its size, and returns their number. Of a batch, the last begun. */
static size_t list_buffers(const struct clew_transfer *transfer, uint32_t tid,
			   uint64_t ret[static 2 * IOV_MAX])
{
	enum layout layout = transfer->kind->layout;
	const uint64_t *pair = transfer->call.arguments + (layout != NO_DESCRIPTOR);
	uint64_t message[MESSAGE_WORDS];
	if (layout == NO_DESCRIPTOR || layout == FLAT) {
		memcpy(ret, pair, 2 * sizeof(*pair));
		return 1;
	}
	if (layout != VECTOR) {
		uint64_t address = layout == BATCH ? in_batch(transfer, transfer->done - 1, 0) : pair[0];
		if (read_words(transfer, tid, address, MESSAGE_WORDS, message) < MESSAGE_WORDS)
			return 0;
		pair = message + MESSAGE_VECTOR;
	}
	return read_words(transfer, tid, pair[0], 2 * (size_t)CLEW_MIN(pair[1], IOV_MAX), ret) / 2;
}

static bool rest_of_buffer(const struct clew_transfer *transfer, uint32_t tid, uint64_t skipped,
			   struct clew_call *ret)
{
	uint64_t buffers[2 * IOV_MAX];
	const uint64_t *arguments = transfer->call.arguments;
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

/** The kernel has moved the offsets on. */
static bool rest_of_file(const struct clew_transfer *transfer, size_t size_argument, struct clew_call *ret)
{
	*ret = transfer->call;
	ret->arguments[size_argument] -= transfer->done;
	// Once it has moved something, splice does not wait for an empty pipe to fill.
	if (transfer->kind->name == CLEW_CALL_SPLICE)
		ret->arguments[LAST_FLAGS_ARGUMENT] |= SPLICE_F_NONBLOCK;
	return transfer->done < transfer->call.arguments[size_argument];
}

/** sendmmsg counts a message of which it has sent only @p sent bytes, and ends there. */
static bool rest_of_message(const struct clew_transfer *transfer, uint32_t tid, uint32_t *sent,
			    struct clew_call *ret)
{
	return transfer->kind->layout == BATCH && transfer->kind->direction == WRITES &&
	       clew_read_process(tid, in_batch(transfer, transfer->done - 1, BATCH_LENGTH), sent,
				 sizeof(*sent)) == sizeof(*sent) &&
	       rest_of_buffer(transfer, tid, *sent, ret);
}

/** recvmmsg leaves in its timeout what remains of it. */
static bool has_time_left(const struct clew_transfer *transfer, uint32_t tid)
{
	uint64_t address = transfer->call.arguments[TIMEOUT_ARGUMENT], left[2] = { 0 };
	bool is_wide = transfer->kind->name == CLEW_CALL_RECVMMSG_TIME64;
	if (address)
		clew_read_process(tid, address, left,
				  is_wide ? sizeof(left) : 2 * (size_t)transfer->arch->word_size);
	return !address || left[0] || left[1];
}

static bool rest_of_batch(const struct clew_transfer *transfer, uint32_t tid, struct clew_call *ret)
{
	uint32_t sent, count = (uint32_t)transfer->call.arguments[2];
	if (rest_of_message(transfer, tid, &sent, ret))
		return sent < LARGEST_TRANSFER;
	bool sends = transfer->kind->direction == WRITES;
	count = sends ? CLEW_MIN(count, IOV_MAX) : count;
	*ret = transfer->call;
	ret->number = clew_number_call(transfer->arch, transfer->kind->name);
	ret->arguments[1] = in_batch(transfer, transfer->done, 0);
	ret->arguments[2] = count - transfer->done;
	return transfer->done < count && (sends || has_time_left(transfer, tid));
}

bool clew_transfer_next(const struct clew_transfer *transfer, uint32_t tid, struct clew_call *ret)
{
	if (transfer->done >= LARGEST_TRANSFER)
		return false;
	switch (transfer->kind->layout) {
	case FROM_FILE:
		return rest_of_file(transfer, FILE_SIZE_ARGUMENT, ret);
	case SPLICE:
		return rest_of_file(transfer, SPLICE_SIZE_ARGUMENT, ret);
	case BATCH:
		return rest_of_batch(transfer, tid, ret);
	default:
		return rest_of_buffer(transfer, tid, transfer->done, ret);
	}
}

void clew_transfer_advance(struct clew_transfer *transfer, uint32_t tid, uint64_t moved)
{
	uint32_t sent;
	struct clew_call piece;
	if (!rest_of_message(transfer, tid, &sent, &piece)) {
		transfer->done += moved;
		return;
	}
	sent += (uint32_t)moved;
	uintptr_t length = (uintptr_t)in_batch(transfer, transfer->done - 1, BATCH_LENGTH);
	struct iovec ours = { &sent, sizeof(sent) }, theirs = { (void *)length, sizeof(sent) };
	process_vm_writev((pid_t)tid, &ours, 1, &theirs, 1, 0);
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

/** /dev/zero, /dev/urandom and their kin, to which an offset means nothing. */
static bool is_endless_device(const struct stat *file)
{
	enum {
		ZERO_MINOR = 5,
		URANDOM_MINOR = 9
	};
	return S_ISCHR(file->st_mode) && major(file->st_rdev) == MEM_MAJOR &&
	       minor(file->st_rdev) >= ZERO_MINOR && minor(file->st_rdev) <= URANDOM_MINOR;
}

/** pwritev2 does, with an offset of -1. That takes two arguments in a 32-bit program. */
static bool acts_as_writev(const struct clew_transfer *transfer)
{
	const uint64_t *arguments = transfer->call.arguments, *offset = arguments + OFFSET_ARGUMENT;
	bool is_wide = transfer->arch->word_size == sizeof(*offset);
	return transfer->kind->name == CLEW_CALL_PWRITEV2 &&
	       (is_wide ? offset[0] == UINT64_MAX : (uint32_t)(offset[0] & offset[1]) == UINT32_MAX) &&
	       !(arguments[LAST_FLAGS_ARGUMENT] & (RWF_NOWAIT | WITHOUT_SIGPIPE));
}

/** Whether the call would have gone on, had nothing stopped it. */
static bool moves_everything(const struct clew_transfer *transfer, uint32_t tid)
{
	enum layout layout = transfer->kind->layout;
	enum direction direction = acts_as_writev(transfer) ? WRITES : transfer->kind->direction;
	if (layout == NO_DESCRIPTOR)
		return true;
	int fd = (int)transfer->call.arguments[layout == SPLICE ? CLEW_SPLICE_OUTPUT : 0];
	char path[CLEW_LONGEST_TASK_PATH];
	struct stat file;
	if (stat(clew_descriptor_path(path, tid, (uint64_t)fd), &file) ||
	    (flags_of(transfer) & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_WAITFORONE)))
		return false;
	if (direction == READS || direction == WRITES_AT_OFFSET)
		return is_endless_device(&file);
	if (direction == RECEIVES)
		return (layout == BATCH || ((flags_of(transfer) & MSG_WAITALL) && is_stream_socket(path))) &&
		       is_blocking(tid, fd);
	// These stop by themselves when a pipe is full.
	if (layout == FROM_FILE || layout == SPLICE)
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
