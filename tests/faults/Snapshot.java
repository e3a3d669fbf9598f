import java.io.File;
import java.io.IOException;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/**
 * Gives a server that has not started yet top-level nodes whose sequence counters are as high as after days of
 * use. No request can set them. The arguments are the data folder, then {@code PATH=COUNTER} for each node.
 */
final class Snapshot {
    private Snapshot() {}

    public static void main(String[] arguments) throws IOException, KeeperException {
        DataTree tree = new DataTree();
        for (int i = 1; i < arguments.length; i++) {
            String[] node = arguments[i].split("=");
            tree.createNode(node[0], new byte[0], ZooDefs.Ids.OPEN_ACL_UNSAFE, 0, -1, 0, 0);
            tree.getNode(node[0]).stat.setCversion(Integer.parseInt(node[1]));
        }
        File folder = new File(arguments[0]);
        new FileTxnSnapLog(folder, folder).save(tree, new ConcurrentHashMap<>(), true);
    }
}
