/* A JIT that forks. Both processes then run code from before, and their own at one address. Prints their ids.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef void code(void *next, void *after);

__attribute__((noipa)) static void leaf(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		continue;
}

static code *compile(char *place, const char *name)
{
	// push %rbp; mov %rsp,%rbp; xchg %rdi,%rsi; call *%rsi; pop %rbp; ret
	static const char bytes[] = "\x55\x48\x89\xe5\x48\x87\xfe\xff\xd6\x5d\xc3";
	char path[32];
	sprintf(path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	fprintf(map, "%p %zx %s\n", place, sizeof(bytes), name);
	fclose(map);
	return memcpy(place, bytes, sizeof(bytes));
}

int main(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	code *shared = compile(page, "shared");
	pid_t child = fork();
	shared(compile(page + 64, child ? "of_parent" : "of_child"), leaf);
	if (child)
		printf("%d %d\n", getpid(), wait(NULL));
}
