// Five threads share a client and add to a counter that only the lock protects. docs/kotlin.md runs it.

import java.util.concurrent.atomic.AtomicInteger
import kotlin.concurrent.thread
import kotlin.time.Duration.Companion.seconds
import zklock.kotlin.Client

fun main() {
    val counter = AtomicInteger()
    Client().use { client ->
        val lock = client.mutex("/examples/kotlin")
        val workers = List(5) {
            thread {
                lock.withLock(timeout = 30.seconds) { guard ->
                    val seen = counter.get()
                    Thread.sleep(10)
                    counter.set(seen + 1)
                    println("counted ${seen + 1} with token ${guard.token}")
                }
            }
        }
        workers.forEach(Thread::join)
    }
    check(counter.get() == 5) { "an update was lost" }
}
