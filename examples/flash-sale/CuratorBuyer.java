import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** Flash-sale buyers that use Apache Curator as it ships, and nothing of zklock. */
public final class CuratorBuyer {
    private CuratorBuyer() {}

    public static void main(String[] arguments) throws Exception {
        Path stock = Path.of(arguments[0]);
        // Load Curator's classes now, or the phones are gone before the first buyer has connected.
        connect().close();
        System.out.println("ready");
        new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> new Thread(() -> {
            try {
                String[] order = line.split(" ");
                buy(order[0], order[1], stock);
            } catch (Exception error) {
                error.printStackTrace();
                System.exit(1);
            }
        }).start());
    }

    private static void buy(String name, String lockPath, Path stock) throws Exception {
        try (CuratorFramework client = connect()) {
            var lock = new InterProcessMutex(client, lockPath) {
                /** Curator has no fencing token, but zklock's is the zxid that created the node. */
                long token() throws Exception {
                    return client.checkExists().forPath(getLockPath()).getCzxid();
                }
            };
            lock.acquire();
            try {
                int left = Integer.parseInt("0" + Files.readString(stock).strip()) - 1;
                if (left >= 0) {
                    Thread.sleep(50);
                    Files.writeString(stock, Integer.toString(left));
                    System.out.println("sold " + name + " " + lock.token() + " " + left);
                } else {
                    System.out.println("missed " + name);
                }
            } finally {
                lock.release();
            }
        }
    }

    private static CuratorFramework connect() throws InterruptedException {
        String hosts = System.getenv("ZKLOCK_HOSTS");
        CuratorFramework client = CuratorFrameworkFactory.newClient(hosts, new ExponentialBackoffRetry(1000, 3));
        client.start();
        if (!client.blockUntilConnected(15, SECONDS)) {
            throw new IllegalStateException("no ZooKeeper server answers at " + hosts);
        }
        return client;
    }
}
