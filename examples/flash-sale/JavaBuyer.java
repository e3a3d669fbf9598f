import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Scanner;
import zklock.Guard;
import zklock.ZkLockClient;

/** Flash-sale buyers on zklock. CuratorBuyer.java has the same ones on Curator. */
public final class JavaBuyer {
    private JavaBuyer() {}

    public static void main(String[] arguments) {
        Path stock = Path.of(arguments[0]);
        // Load the library now, or the phones are gone before the first buyer has connected.
        ZkLockClient.connect().close();
        System.out.println("ready");
        for (var orders = new Scanner(System.in); orders.hasNext(); ) {
            String name = orders.next();
            String lockPath = orders.next();
            new Thread(() -> {
                try {
                    buy(name, lockPath, stock);
                } catch (IOException | InterruptedException | RuntimeException error) {
                    error.printStackTrace();
                    System.exit(1);
                }
            }).start();
        }
    }

    private static void buy(String name, String lockPath, Path stock) throws IOException, InterruptedException {
        try (var client = ZkLockClient.connect(); Guard guard = client.mutex(lockPath).acquire()) {
            int phones = Integer.parseInt("0" + Files.readString(stock).strip());
            if (phones == 0) {
                System.out.println("missed " + name);
                return;
            }
            Thread.sleep(50);
            Files.writeString(stock, Integer.toString(phones - 1));
            System.out.println("sold " + name + " " + guard.token() + " " + (phones - 1));
        }
    }
}
