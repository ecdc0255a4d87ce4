/* The numbers that the assembly and the C code must agree on. cursor.h checks them. */
#ifndef CLEW_RUNTIME_ARCH_LAYOUT_H
#define CLEW_RUNTIME_ARCH_LAYOUT_H

/* An entry point reserves CLEW_ENTRY_ROOM bytes, which start with a struct clew_cursor. */
#if defined(__x86_64__) && defined(__LP64__)
#define CLEW_CURSOR_FLAGS_AT 136
#define CLEW_ENTRY_ROOM 248
#elif defined(__aarch64__) && defined(__LP64__)
#define CLEW_CURSOR_FLAGS_AT 328
#define CLEW_ENTRY_ROOM 960
#elif defined(__arm__)
#define CLEW_CURSOR_FLAGS_AT 128
#define CLEW_ENTRY_ROOM 136
#else
#error "the runtime is for x86-64, AArch64 and 32-bit ARM"
#endif

#endif
