// What lli compiles and runs.
extern "C" int printf(const char *format, ...);

__attribute__((noinline)) static void descend(int depth)
{
	struct Mark {
		int depth;
		~Mark()
		{
			printf("%d ", depth);
		}
	} mark{ depth };
	depth ? descend(depth - 1) : throw 7;
}

int main()
{
	for (int round = 0; round < 3; round++) {
		try {
			descend(2);
		} catch (int value) {
			printf("caught %d\n", value);
		}
	}
}
