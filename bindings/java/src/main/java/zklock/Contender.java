package zklock;

import java.time.Instant;

/**
 * A holder or waiter, of any library, as the server shows it.
 *
 * @param identifier the node's data as text; anyone can choose it, so escape it for a terminal or a log
 * @param node the node's name under the lock's path
 * @param since when it joined the queue, by the server's clock
 * @param token the fencing token that it has, or will have when it is granted
 */
public record Contender(String identifier, String node, Instant since, long token) {
    /** Native code calls it. */
    static Contender of(String identifier, String node, long sinceMillis, long token) {
        return new Contender(identifier, node, Instant.ofEpochMilli(sinceMillis), token);
    }
}
