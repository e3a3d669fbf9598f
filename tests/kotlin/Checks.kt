// The Kotlin front. Ruby takes the exports below it through tests/conformance.
package checks

import java.util.UUID
import java.util.concurrent.CompletableFuture
import java.util.concurrent.TimeUnit.SECONDS
import kotlin.concurrent.thread
import kotlin.io.path.Path
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import kotlin.time.TimeSource
import zklock.kotlin.Client
import zklock.kotlin.Credentials
import zklock.kotlin.ErrorKind
import zklock.kotlin.Guard
import zklock.kotlin.Mutex
import zklock.kotlin.Owner
import zklock.kotlin.ZkLockException

private fun fails(kind: ErrorKind, mention: String, body: () -> Any?) {
    val error = runCatching(body).exceptionOrNull()
    check(error is ZkLockException && error.kind == kind && mention in error.message!!) { "got $error" }
}

private fun Mutex.waitForQueue(length: Int) {
    val deadline = TimeSource.Monotonic.markNow() + 60.seconds
    while (contenders().size != length) {
        check(deadline.hasNotPassedNow()) { "the queue never had $length" }
        Thread.sleep(5)
    }
}

private fun reentersAndReleasesByOwner(lock: Mutex) {
    val outer = lock.acquire()
    check(lock.withLock { it.token } == outer.token && outer.isHeld && !outer.isRevokeRequested)
    check(lock.tryAcquire(Owner()) == null)
    fails(ErrorKind.TIMEOUT, lock.path) { lock.acquire(20.milliseconds, Owner()) }
    fails(ErrorKind.NOT_OWNER, lock.path) { lock.release(Owner()) }
    check(lock.contenders().first().let { it.identifier == "收银台" && it.token == outer.token })
    lock.release()
    check(!outer.isHeld)
}

private fun cancelAndInterruptLeaveNoNode(lock: Mutex) = lock.withLock(owner = Owner()) {
    val pending = lock.startAcquire()
    val outcome = CompletableFuture<Throwable?>()
    val waiter = thread(isDaemon = true) { outcome.complete(runCatching(lock::acquire).exceptionOrNull()) }
    lock.waitForQueue(3)
    thread { pending.cancel() }
    waiter.interrupt()
    fails(ErrorKind.CANCELLED, "cancelled", pending::await)
    check(outcome.get(60, SECONDS) is InterruptedException)
    lock.waitForQueue(1)
}

private fun anInterruptedThreadStillReleases(lock: Mutex) {
    lock.withLock { Thread.currentThread().interrupt() }
    check(Thread.interrupted() && lock.contenders().isEmpty())
}

private fun aLossIsSignalledAndReported(lock: Mutex) {
    val doomed = Client(sessionTimeout = 9.seconds)
    fails(ErrorKind.LOCK_LOST, lock.path) {
        doomed.mutex(lock.path).withLock { guard ->
            val later = CompletableFuture<Thread>()
            guard.onLost { later.complete(Thread.currentThread()) }
            doomed.close()
            check(later.get(60, SECONDS) != Thread.currentThread() && !guard.isHeld)
            var atOnce = false
            guard.onLost { atOnce = true }
            guard.onRevoke { error("nobody asked") }
            check(atOnce)
        }
    }
    fails(ErrorKind.CLOSED, lock.path) { doomed.mutex(lock.path).tryAcquire() }
}

private fun badInputIsRefused(client: Client) {
    fails(ErrorKind.INVALID_ARGUMENT, "surrogate") { client.mutex("/a\uD800") }
    fails(ErrorKind.INVALID_ARGUMENT, "max_contenders") { client.mutex("/a", maxContenders = -1) }
    fails(ErrorKind.INVALID_ARGUMENT, "negative") { client.mutex("/a").acquire((-1).seconds) }
    fails(ErrorKind.INVALID_ARGUMENT, "missing.pem") { Client(tlsCa = Path("missing.pem")) }
}

/** The server turns away anyone who has neither credentials nor a certificate. */
private fun credentialsAndTlsReachTheServer() {
    val (hosts, tlsHosts) = listOf("STRICT_HOSTS", "TLS_HOSTS").map(System::getenv)
    val (ca, cert, key) = listOf("TLS_CA", "TLS_CERT", "TLS_KEY").map { Path(System.getenv(it)) }
    val login = Credentials(System.getenv("SASL_USER"), System.getenv("SASL_PASSWORD"))
    val open = listOf("world:anyone:cdrwa")
    fails(ErrorKind.DENIED, hosts) { Client(hosts) }
    val clients = listOf(
        Client(hosts, digest = login, acl = open),
        Client(hosts, sasl = login, acl = open),
        Client(tlsHosts, tlsCa = ca, tlsIdentity = cert to key, acl = open),
    )
    for (client in clients) client.use { check(it.mutex("/test-kotlin").withLock(action = Guard::isHeld)) }
}

fun main() {
    val client = Client()
    val checks = listOf(
        ::reentersAndReleasesByOwner,
        ::cancelAndInterruptLeaveNoNode,
        ::anInterruptedThreadStillReleases,
        ::aLossIsSignalledAndReported,
    )
    for (check in checks) {
        val lock = client.mutex("/test-kotlin/${UUID.randomUUID()}", identifier = "收银台")
        check(lock)
        lock.waitForQueue(0)
        println("ok ${check.name}")
    }
    badInputIsRefused(client)
    credentialsAndTlsReachTheServer()
    val kept = client.mutex(System.getenv("HELD_AT_EXIT")).acquire()
    Runtime.getRuntime().addShutdownHook(thread(start = false) { println("held in a hook: ${kept.isHeld}") })
}
