// Builds that differ in FRAME or in CAUGHT have the same addresses, but other tables.
struct Count {
	int *count;
	~Count()
	{
		++*count;
	}
};

extern "C" int pass(void (*callback)(char *, unsigned), int *destroyed)
{
	Count count{ destroyed };
	char room[FRAME];
	try {
		callback(room, sizeof(room));
	} catch (CAUGHT) {
		return 1;
	}
	return 0;
}
