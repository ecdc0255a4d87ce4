/* delicate WHAT: for half a second, does what a careless tracer would disturb, and says if it did. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

enum {
	BLOCK = 4 << 20,
	PIECE = 100000,
	STALLING_READ = 4,
	PIPE_SIZE = 1 << 20,
	BATCH = 500,
};

#ifndef FILLERS
#define FILLERS 20000
#endif

static unsigned char sent[BLOCK], received[BLOCK];
static volatile sig_atomic_t handled;

static void fail(const char *condition)
{
	printf("failed: %s (%s)\n", condition, strerror(errno));
	exit(1);
}

static double seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool goes_on(void)
{
	static double end;
	if (!end)
		end = seconds() + (getenv("DELICATE_SECONDS") ? atof(getenv("DELICATE_SECONDS")) : 0.5);
	return seconds() < end;
}

static void count_signal(int signal)
{
	handled += signal > 0;
}

/** None of these is restarted by the kernel after a stop. */
static void wait_briefly(void)
{
	sigset_t none;
	sigemptyset(&none);
	int set = epoll_create1(0);
	struct epoll_event event;
	struct timespec moment = { 0, 1000 };
	while (goes_on()) {
		REQUIRE(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
		REQUIRE(epoll_pwait2(set, &event, 1, &moment, NULL) == 0);
	}
}

/** The timer repeats, so a lost EINTR shows as a second signal during one wait. */
static void expect_interruptions(int flags)
{
	sigset_t alarm, none;
	sigemptyset(&none);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, NULL);
	sigaltstack(&(stack_t){ .ss_sp = received, .ss_size = BLOCK }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal, .sa_flags = flags }, NULL);
	ualarm(100, 100);
	struct epoll_event event;
	for (int set = epoll_create1(0), before = 0; goes_on(); before = handled)
		REQUIRE(epoll_pwait(set, &event, 1, -1, &none) < 0 && errno == EINTR &&
			handled == before + 1);
}

static void count_signals(void)
{
	signal(SIGRTMIN, count_signal);
	for (int raised = 1; goes_on(); raised++) {
		raise(SIGRTMIN);
		REQUIRE(handled == raised);
	}
}

static void read_devices(void)
{
	struct iovec whole = { received, BLOCK }, part = { received, BLOCK / 8 };
	for (int zero = open("/dev/zero", O_RDONLY), pool = open("/dev/urandom", O_WRONLY); goes_on();) {
		REQUIRE(preadv(zero, &whole, 1, 0) == BLOCK && preadv2(zero, &whole, 1, -1, 0) == BLOCK);
		REQUIRE(pwrite(pool, received, BLOCK / 8, 0) == BLOCK / 8);
		REQUIRE(pwritev(pool, &part, 1, 0) == BLOCK / 8);
		REQUIRE(getrandom(received, BLOCK / 8, 0) == BLOCK / 8);
		received[BLOCK - 1] = 1;
		REQUIRE(read(zero, received, BLOCK) == BLOCK && !received[BLOCK - 1]);
	}
}

static void check_blocks(int fd, bool is_socket)
{
	for (ssize_t size = 0, late_reads = 0, got; true; size = (size + got) % BLOCK) {
		got = is_socket ? recv(fd, received, BLOCK, MSG_WAITALL)
				: read(fd, received, (size_t)(BLOCK - size));
		if (!got)
			exit(size != 0);
		if (size > BLOCK / 4 * 3 && ++late_reads == STALLING_READ && getenv("DELICATE_STALL"))
			sleep(1);
		REQUIRE(got > 0 && (!is_socket || got == BLOCK) &&
			memcmp(received, sent + size, (size_t)got) == 0);
	}
}

static void await_success(void)
{
	int status;
	REQUIRE(wait(&status) > 0);
	REQUIRE(!WIFSIGNALED(status));
	REQUIRE(status == 0);
}

static void splice_block(int fd, const int through[2])
{
	for (size_t at = 0; at < BLOCK; at += PIPE_SIZE) {
		REQUIRE(write(through[1], sent + at, PIPE_SIZE) == PIPE_SIZE);
		REQUIRE(splice(through[0], NULL, fd, NULL, BLOCK, 0) == PIPE_SIZE);
	}
}

static void send_blocks(bool is_socket)
{
	int ends[2];
	REQUIRE((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
	for (size_t i = 0; i < BLOCK; i++)
		sent[i] = (unsigned char)(i % 251);
	if (!fork()) {
		close(ends[1]);
		check_blocks(ends[0], is_socket);
	}
	close(ends[0]);
	struct iovec parts[] = { { sent, PIECE }, { sent, 0 }, { sent + PIECE, BLOCK - PIECE } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 3 };
	int file = memfd_create("block", 0);
	REQUIRE(write(file, sent, BLOCK) == BLOCK);
	int copy = memfd_create("copy", 0), through[2];
	REQUIRE(pipe(through) == 0 && fcntl(through[0], F_SETPIPE_SZ, PIPE_SIZE) == PIPE_SIZE);
	while (goes_on()) {
		REQUIRE(pwritev2(ends[1], parts, 3, -1, 0) == BLOCK);
		if (is_socket) {
			struct mmsghdr batch[] = { { message, 0 }, { message, 0 } };
			REQUIRE(sendmmsg(ends[1], batch, 2, 0) == 2);
			REQUIRE(batch[0].msg_len == BLOCK && batch[1].msg_len == BLOCK);
			splice_block(ends[1], through);
			REQUIRE(copy_file_range(file, &(off64_t){ 0 }, copy, &(off64_t){ 0 }, BLOCK, 0) ==
				BLOCK);
		}
		REQUIRE(!is_socket || sendfile(ends[1], file, &(off_t){ 0 }, BLOCK) == BLOCK);
		REQUIRE((is_socket ? send(ends[1], sent, BLOCK, 0) : write(ends[1], sent, BLOCK)) == BLOCK);
		REQUIRE((is_socket ? sendmsg(ends[1], &message, 0) : writev(ends[1], parts, 3)) == BLOCK);
	}
	close(ends[1]);
	await_success();
}

/** Each datagram holds its place in the batch. An empty one ends them. */
static void send_batches(void)
{
	static struct mmsghdr batch[BATCH];
	static struct iovec parts[BATCH];
	static int places[BATCH];
	for (int i = 0; i < BATCH; i++) {
		places[i] = i;
		parts[i] = (struct iovec){ &places[i], sizeof(*places) };
		batch[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	}
	int ends[2];
	REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
	bool receives = !fork();
	close(ends[receives]);
	for (int round = 0; receives; round++) {
		memset(places, 0, sizeof(places));
		struct timespec patience = { 100, 0 };
		REQUIRE(recvmmsg(ends[0], batch, BATCH, 0, round % 2 ? &patience : NULL) == BATCH);
		if (!batch[0].msg_len)
			exit(0);
		for (int i = 0; i < BATCH; i++)
			REQUIRE(places[i] == i);
	}
	while (goes_on())
		REQUIRE(sendmmsg(ends[1], batch, BATCH, 0) == BATCH);
	close(ends[1]);
	await_success();
}

static void *spin(void *unused)
{
	while (!handled)
		continue;
	return unused;
}

/** So many arguments that a sample is likely to fall in the start of execve. */
static void *exec_slowly(void *program)
{
	static char *arguments[FILLERS + 3];
	arguments[0] = program;
	for (size_t i = 1; i < FILLERS + 2; i++)
		arguments[i] = "privileged";
	execv(program, arguments);
	exit(1);
}

static void exec_again_and_again(char *program, bool from_thread)
{
	for (; goes_on(); await_success()) {
		if (fork())
			continue;
		if (!from_thread)
			exec_slowly(program);
		pthread_t thread;
		pthread_create(&thread, NULL, spin, NULL);
		pthread_create(&thread, NULL, exec_slowly, program);
		spin(NULL);
	}
}

int main(int argc, char **argv)
{
	const char *what = argv[1];
	if (strcmp(what, "privileged") == 0) {
		REQUIRE(geteuid() != getuid() && argc == FILLERS + 2 && getenv("PATH"));
		return 0;
	}
	if (strcmp(what, "waits") == 0)
		wait_briefly();
	else if (strcmp(what, "interruptions") == 0)
		expect_interruptions(0);
	else if (strcmp(what, "interruptions-on-own-stack") == 0)
		expect_interruptions(SA_ONSTACK);
	else if (strcmp(what, "signals") == 0)
		count_signals();
	else if (strcmp(what, "devices") == 0)
		read_devices();
	else if (strcmp(what, "batches") == 0)
		send_batches();
	else if (strcmp(what, "pipe") == 0 || strcmp(what, "socket") == 0)
		send_blocks(strcmp(what, "socket") == 0);
	else
		exec_again_and_again(argv[2], strcmp(what, "thread-exec") == 0);
	puts("undisturbed");
	return 0;
}
