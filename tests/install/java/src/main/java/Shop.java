import zklock.Guard;
import zklock.ZkLockClient;

/** Prints the token of a lock, and holds it until its input ends. */
public final class Shop {
    private Shop() {}

    public static void main(String[] arguments) throws Exception {
        try (var client = ZkLockClient.connect(arguments[0]); Guard guard = client.mutex(arguments[1]).acquire()) {
            System.out.println(guard.token());
            System.in.read();
        }
    }
}
