package zklock.kotlin

import kotlin.time.Duration
import zklock.generated.Call
import zklock.generated.newOwner

/** A holder or waiter. Anyone can choose its identifier, so escape that before it reaches a terminal. */
public typealias Contender = zklock.generated.Contender

/** Who holds a lock: an owner re-enters what it holds, and any other owner waits. Each one is new. */
public class Owner {
    internal val id = newOwner()

    /** The default owners. */
    public companion object {
        private val ofThread = ThreadLocal.withInitial(::Owner)

        /** The calling thread's owner. Coroutines share threads, so each must make its own instead. */
        public fun current(): Owner = ofThread.get()
    }
}

/** A fair, reentrant lock on one path. An interrupt ends a wait and leaves the queue. */
public class Mutex internal constructor(private val native: zklock.generated.Mutex) {
    /** The path, in the form `/a/b`. */
    public val path: String = native.path()

    /** Holds the lock for [action]. Fails with `LOCK_LOST` if the lock was lost, unless [action] threw. */
    public fun <T> withLock(
        timeout: Duration = Duration.INFINITE,
        owner: Owner = Owner.current(),
        action: (Guard) -> T,
    ): T = acquire(timeout, owner).use(action)

    /** Waits for the lock. Fails with `TIMEOUT` if someone is still ahead after [timeout]. */
    public fun acquire(timeout: Duration = Duration.INFINITE, owner: Owner = Owner.current()): Guard =
        request({ native.acquire(it, owner.id, timeout.toSeconds()) }, { Guard(it.guard(), owner) })

    /** Takes the lock if nobody is ahead. Null if somebody is, or if the queue is full. */
    public fun tryAcquire(owner: Owner = Owner.current()): Guard? =
        try {
            acquire(Duration.ZERO, owner)
        } catch (error: ZkLockException) {
            if (error.kind == ErrorKind.TIMEOUT || error.kind == ErrorKind.QUEUE_FULL) null else throw error
        }

    /** Joins the queue and returns at once. */
    public fun startAcquire(timeout: Duration = Duration.INFINITE, owner: Owner = Owner.current()): Pending =
        Pending(Call().also { translate { native.acquire(it, owner.id, timeout.toSeconds()) } }, owner)

    /** Releases the owner's latest acquire. Fails with `NOT_OWNER` if there is none. */
    public fun release(owner: Owner = Owner.current()): Unit =
        Guard(translate { native.guardOf(owner.id) }, owner).release()

    /** The holder and then the waiters, of every library, in order. */
    public fun contenders(): List<Contender> = request(native::contenders, Call::contenders)
}

/** An acquire that is under way. One thread waits for it, and any thread may cancel it. */
public class Pending internal constructor(private val call: Call, private val owner: Owner) {
    /** Waits for the lock. Fails with `CANCELLED` after [cancel]. */
    public fun await(): Guard = Guard(call.await().guard(), owner)

    /** Leaves the queue, or releases a grant that [await] has not seen. After that it does nothing. */
    public fun cancel(): Unit = call.cancel()
}
