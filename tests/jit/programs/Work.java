// With an argument it says "ready" once it has been compiled, and works for ever.
public class Work {
    static int sum;

    static void leafWork() {
        for (int i = 0; i < 1_000_000; i++) sum = sum * 31 + i;
    }

    static void middleWork() {
        leafWork();
    }

    static void outerWork() {
        for (int i = 0; i < 400; i++) middleWork();
    }

    public static void main(String[] arguments) {
        outerWork();
        System.out.println("ready");
        while (arguments.length > 0) outerWork();
    }
}
