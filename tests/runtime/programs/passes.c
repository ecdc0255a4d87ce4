/* One frame in a library. */
void pass(void (*callback)(char *, unsigned))
{
	char room[32];
	callback(room, sizeof(room));
}
