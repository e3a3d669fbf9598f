package zklock.kotlin

import java.nio.file.Path
import kotlin.time.Duration
import zklock.generated.Settings
import zklock.generated.TlsIdentity
import zklock.generated.connect
import zklock.generated.freeHeldLocksAtExit

/** A user and a password. It is no data class, so that printing it shows no secret. */
public class Credentials(private val user: String, private val password: String) {
    internal fun toNative() = zklock.generated.Credentials(user, password)
}

/**
 * A connection to ZooKeeper. It serves any number of locks and threads, and outlives its sessions.
 * Creating it connects. An option that is null keeps its default.
 *
 * @param hosts such as `zk1:2181,zk2:2181/chroot`; by default `ZKLOCK_HOSTS`, or else `127.0.0.1:2181`
 * @param sessionTimeout how long the server keeps a silent client's locks; 15 s
 * @param connectTimeout how long one attempt to reach the servers lasts; 10 s
 * @param retryBase the pause after a failed attempt to reconnect, which doubles; 1 s
 * @param maxRetries how many failures in a row an acquire sits out; 3
 * @param digest credentials for the digest scheme
 * @param sasl credentials for SASL DIGEST-MD5
 * @param tlsCa turns TLS on, trusting the authorities in this PEM file
 * @param tlsIdentity the PEM certificate and key, for mutual TLS
 * @param acl entries such as `sasl:billing:cdrwa`, for created nodes and parents
 * @param kazooCompat also create a node that kazoo can see
 */
public class Client(
    hosts: String? = null,
    sessionTimeout: Duration? = null,
    connectTimeout: Duration? = null,
    retryBase: Duration? = null,
    maxRetries: Int? = null,
    digest: Credentials? = null,
    sasl: Credentials? = null,
    tlsCa: Path? = null,
    tlsIdentity: Pair<Path, Path>? = null,
    acl: List<String>? = null,
    kazooCompat: Boolean = false,
) : AutoCloseable {
    private val native: zklock.generated.Client

    init {
        // The JVM runs its shutdown hooks and stops its threads before the process exits.
        freeHeldLocksAtExit()
        val settings = Settings(
            hosts = hosts,
            sessionTimeout = sessionTimeout?.toSeconds(),
            connectTimeout = connectTimeout?.toSeconds(),
            retryBase = retryBase?.toSeconds(),
            maxRetries = maxRetries?.toLong(),
            digest = digest?.toNative(),
            sasl = sasl?.toNative(),
            tlsCa = tlsCa?.toString(),
            tlsIdentity = tlsIdentity?.let { (cert, key) -> TlsIdentity(cert.toString(), key.toString()) },
            acl = acl,
            kazooCompat = kazooCompat,
        )
        native = request({ connect(it, settings) }, { it.client() })
    }

    /**
     * The lock at [path]. It sends nothing. `/a/b`, `a/b` and `/a/b/` are the same lock.
     *
     * @param identifier what others see; by default the host, process id and program name
     * @param maxContenders an acquire that finds this many in the queue fails with `QUEUE_FULL`
     */
    public fun mutex(path: String, identifier: String? = null, maxContenders: Int? = null): Mutex =
        Mutex(translate { native.mutex(path, identifier, maxContenders?.toLong()) })

    /** Marks every guard lost, wakes every waiter with `CLOSED` and ends the session, in 2 s at most. */
    override fun close(): Unit = complete(native::shut)
}
