using System.Runtime.CompilerServices;

static class Work
{
    static int sum;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LeafWork()
    {
        for (int i = 0; i < 1_000_000; i++) sum = sum * 31 + i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void OuterWork()
    {
        for (int i = 0; i < 400; i++) LeafWork();
    }

    static void Main() => OuterWork();
}
