/* Built twice, with other names and frame sizes, to take turns at one address. */
__attribute__((noipa)) static void WORK(void (*call)(void))
{
	volatile char frame[FRAME_SIZE];
	frame[0] = 0;
	call();
}

void enter(void (*call)(void))
{
	WORK(call);
}
