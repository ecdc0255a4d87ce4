#ifndef CLEW_BENCH_RUNTIME_CASES_H
#define CLEW_BENCH_RUNTIME_CASES_H

#include "../../tests/runtime/programs/check.h"

#include <ctime>
#include <functional>
#include <map>
#include <string>

#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

/** By name. Each gives its nanoseconds per operation. */
using Cases = std::map<std::string, double (*)()>;
extern const Cases calls;

inline double budget;

struct Tally {
	long destroyed = 0, caught = 0;
};

struct Count {
	Tally &tally;
	~Count()
	{
		tally.destroyed++;
	}
};

inline double now(clockid_t clock = CLOCK_THREAD_CPUTIME_ID)
{
	timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

// Runs one unmeasured batch, then batches until the budget of CPU time is spent. Each operation must succeed.
template <class Operation> double measure(Operation operation, int batch = 200)
{
	long done = 0, succeeded = 0;
	while (done < batch)
		succeeded += operation(done++);
	double start = now(), spent;
	do {
		for (int i = 0; i < batch; i++)
			succeeded += operation(done++);
	} while ((spent = now() - start) < budget);
	REQUIRE(succeeded == done);
	return spent / (done - batch);
}

#endif
