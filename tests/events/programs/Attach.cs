using System;
using System.Runtime.CompilerServices;

// Spends its time in a method of its own, and in a precompiled one of the framework's.
static class Attach
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Parse()
    {
        int sum = 0;
        for (int i = 0; i < 10_000; i++) sum += Version.Parse("10.20.30.40").Major;
        return sum;
    }

    static void Main()
    {
        Parse();
        Console.WriteLine("ready");
        while (Parse() != 0) { }
    }
}
