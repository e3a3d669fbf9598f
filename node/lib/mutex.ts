import { wait } from './calls'
import * as check from './checks'
import { invalid, unwrap } from './errors'
import { Guard } from './guard'
import type { NativeMutex } from './native'
import type { AcquireOptions, TryAcquireOptions, WaitOptions } from './options'

/** A holder or waiter, of any library. */
export interface Contender {
  /** The node's data as text. Anyone can choose it, so escape it before it reaches a terminal or page. */
  identifier: string
  /** The node's name under the lock's path. */
  node: string
  /** When it joined the queue, by the server's clock. */
  since: Date
}

/**
 * A lock on one path, from {@link Client.mutex}. Two mutexes for one path on one client are the same lock.
 *
 * Grants follow the order of arrival at the server, across processes and languages. Each acquire is a new
 * owner, even inside {@link withLock}: to re-enter, pass the guard as `owner`.
 */
export class Mutex {
  /** The path, in the form `/a/b`. */
  readonly path: string
  readonly #native: NativeMutex
  readonly #unreleased: Set<Guard>

  /** @internal */
  constructor(native: NativeMutex, unreleased: Set<Guard>) {
    if (typeof native?.path !== 'function') throw invalid('a Mutex comes from `client.mutex(path)`')
    this.path = native.path()
    this.#native = native
    this.#unreleased = unreleased
  }

  /**
   * Runs `work` under the lock, releases, and gives its result. The options cover the wait only.
   *
   * @throws What {@link acquire} or `work` throws; else `ZKLOCK_LOCK_LOST` if the lock was lost meanwhile.
   */
  async withLock<T>(work: (guard: Guard) => T | PromiseLike<T>, options?: AcquireOptions): Promise<T> {
    check.callback(work, 'the first argument of withLock')
    const guard = await this.acquire(options)
    let result: T
    try {
      result = await work(guard)
    } catch (error) {
      // The work's own error wins over a loss, which may well be its cause.
      await guard.release().catch(() => {})
      throw error
    }
    await guard.release()
    return result
  }

  /**
   * Waits for the lock. The caller must release the guard.
   *
   * @throws `ZKLOCK_TIMEOUT` if someone is still ahead after `timeoutMs`, `ZKLOCK_UNAVAILABLE` if the server
   *   could not be asked, `ZKLOCK_QUEUE_FULL`, `ZKLOCK_LOCK_LOST` on re-entry into a lost lock, or the
   *   signal's reason.
   */
  async acquire(options?: AcquireOptions): Promise<Guard> {
    const { timeoutMs, owner, signal } = check.acquireOptions(options ?? {}, 'options')
    signal?.throwIfAborted()
    const ownerId = owner && Guard.idOf(owner)
    const reentry = ownerId && this.#native.reenter(ownerId, timeoutMs)
    const grant = reentry || (await wait(this.#native.acquire(ownerId, timeoutMs), signal))
    return new Guard(unwrap(grant), this.path, this.#unreleased)
  }

  /** Takes the lock if nobody is ahead, and gives `null` if somebody is. Other failures reject. */
  async tryAcquire(options?: TryAcquireOptions): Promise<Guard | null> {
    const { owner, signal } = check.tryAcquireOptions(options ?? {}, 'options')
    signal?.throwIfAborted()
    const ownerId = owner && Guard.idOf(owner)
    const reentry = ownerId && this.#native.reenter(ownerId)
    const grant = unwrap(reentry || (await wait(this.#native.tryAcquire(ownerId), signal)))
    return grant === null ? null : new Guard(grant, this.path, this.#unreleased)
  }

  /** The holder and then the waiters, in order. */
  async contenders(options?: WaitOptions): Promise<Contender[]> {
    const { signal } = check.waitOptions(options ?? {}, 'options')
    signal?.throwIfAborted()
    const queue = unwrap(await wait(this.#native.contenders(), signal))
    return queue.map(({ identifier, node, sinceMs }) => ({ identifier, node, since: new Date(sinceMs) }))
  }
}
