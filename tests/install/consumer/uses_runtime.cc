// It names no function of the runtime, like most programs that throw.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>

#include <libunwind.h>
#include <stackclew/backtrace.h>

int main()
{
	try {
		throw 1;
	} catch (int) {
		Dl_info thrower;
		dladdr(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), &thrower);
		printf("caught by %s\n", strstr(thrower.dli_fname, "libgcc") ? "libgcc" : "stackclew");
	}
}
