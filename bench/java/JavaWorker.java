import zklock.Guard;
import zklock.ZkLockClient;
import zklock.ZkMutex;

/** zklock's Java binding. */
final class JavaWorker extends Worker<ZkLockClient> {
    public static void main(String[] arguments) throws Exception {
        new JavaWorker().serve();
    }

    @Override
    ZkLockClient connect(String hosts) {
        return ZkLockClient.connect(hosts);
    }

    @Override
    Lock lock(ZkLockClient client, String path) {
        ZkMutex mutex = client.mutex(path);
        return section -> {
            Guard guard = mutex.acquire();
            try (guard) {
                section.run();
            }
        };
    }

    @Override
    void close(ZkLockClient client) {
        client.close();
    }
}
