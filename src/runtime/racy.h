#ifndef CLEW_RUNTIME_RACY_H
#define CLEW_RUNTIME_RACY_H

/*
 * CLEW_RACY marks a read of what a sequence counter guards. It may meet a write, so its value is a hint
 * until the counter has confirmed it. ThreadSanitizer lets these reads pass and checks all other accesses.
 */
#ifdef __SANITIZE_THREAD__

void AnnotateIgnoreReadsBegin(const char *file, int line) __attribute__((visibility("default")));
void AnnotateIgnoreReadsEnd(const char *file, int line) __attribute__((visibility("default")));

#define CLEW_RACY(read)                                       \
	({                                                    \
		AnnotateIgnoreReadsBegin(__FILE__, __LINE__); \
		__auto_type value_ = (read);                  \
		AnnotateIgnoreReadsEnd(__FILE__, __LINE__);   \
		value_;                                       \
	})

#else
#define CLEW_RACY(read) (read)
#endif

#endif
