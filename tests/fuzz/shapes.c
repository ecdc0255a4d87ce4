/* Little code with many shapes of frames, jumps and unwind tables, for each architecture. */
void use(void *memory, double number);
void release(int *guard);

int by_table(int choice, char *text)
{
	switch (choice) {
	case 0:
		use(text, 1);
		return 3;
	case 1:
		return *text;
	case 2:
		release(&choice);
		return 5;
	case 3:
		return text[1] * 7;
	case 4:
		return text[2] + 9;
	default:
		__builtin_trap();
	}
}

double with_large_frame(double kept, unsigned size)
{
	__attribute__((cleanup(release))) int guard = 0;
	__attribute__((aligned(64))) char room[5000];
	use(room, kept);
	use(__builtin_alloca(size), kept);
	return kept;
}

/* The rules that compilers seldom write. */
#ifdef __arm__
#define WITH_OPCODES(opcodes) ".fnstart; .unwind_raw 0, " opcodes "; nop; nop; nop; nop; .fnend;"
__asm__(".text;" WITH_OPCODES("0xb2, 0x81, 1, 0xb1, 3, 0xb3, 0x12, 0xb9, 0xc9, 0x82, 0xd1")
		WITH_OPCODES("0xc0, 0xc6, 0x11, 0xc7, 1, 0xc8, 1, 0x97, 0x41, 0x8a, 0"));
#else
__asm__(".text; .cfi_startproc; .cfi_signal_frame; .cfi_register 3, 1; .cfi_val_offset 5, -8; .cfi_same_value 2;"
	".cfi_escape 0x2e, 8, 0x13, 0x7e, 0x12, 7, 0x7f, 0x11, 6, 2, 0x16, 0, 1, 0x30, 0x10, 6, 2, 0x77, 0;"
	".fill 16, 4, 0; .cfi_escape 0x0f, 3, 0x77, 8, 6; .fill 16, 4, 0; .cfi_endproc");
#endif
