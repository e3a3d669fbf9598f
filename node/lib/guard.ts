import { cancel, wait, watch } from './calls'
import { type Failure, invalid, isFailure, toError, ZkLockError } from './errors'
import { type Call, type GuardId, host } from './native'

/** A signal that has been asked for, and the call that will abort it. */
interface Alarm {
  controller: AbortController
  call: Call<boolean> | null
}

function setAlarm(call: Call<boolean> | null, check: () => void): Alarm {
  // A call that has ended already must not run `check` before the alarm is stored.
  if (call !== null) watch(call, () => queueMicrotask(check))
  return { controller: new AbortController(), call }
}

// Only for guards of closed clients, whose release frees no lock but just the addon's entry.
const leftovers = new FinalizationRegistry((id: GuardId) => {
  const started = host.release(id)
  if (typeof started === 'number') cancel(started)
})

/** @internal Lets the collector free guards that nobody has to release, since their client is closed. */
export function letGo(unreleased: Set<Guard>): void {
  for (const guard of unreleased) leftovers.register(guard, Guard.idOf(guard))
  unreleased.clear()
}

/** One acquire of a lock. Only a release, a loss or the thread's end frees it; garbage collection does not. */
export class Guard implements AsyncDisposable {
  /** The lock's path. */
  readonly path: string
  /**
   * The fencing token: larger than that of every earlier grant on this path. Have the resource refuse a
   * smaller one than it has seen, and a holder that was paused can do no harm.
   */
  readonly token: bigint
  readonly #id: GuardId
  /** The unreleased guards of its client. */
  readonly #unreleased: Set<Guard>
  #lossAlarm: Alarm | undefined
  #revokeAlarm: Alarm | undefined
  /** The addon forgets a guard at its release, so a loss that the release reported is kept here. */
  #reportedLoss: Failure | undefined

  /** @internal */
  constructor(id: GuardId, path: string, unreleased: Set<Guard>) {
    if (typeof id !== 'number') throw invalid('a Guard comes from `await mutex.acquire()`')
    this.path = path
    this.token = host.token(id)
    this.#id = id
    this.#unreleased = unreleased.add(this)
  }

  /** @internal */
  static idOf(guard: Guard): GuardId {
    return guard.#id
  }

  /**
   * False before anyone else can be granted the lock, even while the event loop is blocked, and after the
   * release. It sends nothing, and never turns true again.
   */
  get isHeld(): boolean {
    return host.isHeld(this.#id)
  }

  /** Aborts when the lock is lost, with `ZKLOCK_LOCK_LOST` as its reason. A release does not abort it. */
  get signal(): AbortSignal {
    this.#lossAlarm ??= setAlarm(host.watchLoss(this.#id), () => this.#checkLoss())
    this.#checkLoss()
    return this.#lossAlarm.controller.signal
  }

  /**
   * Aborts when someone asks for the lock back, as Curator's `Revoker` does, with `ZKLOCK_CANCELLED` as its
   * reason. The request releases nothing.
   */
  get revokeSignal(): AbortSignal {
    this.#revokeAlarm ??= setAlarm(host.watchRevoke(this.#id), () => this.#checkRevoke())
    this.#checkRevoke()
    return this.#revokeAlarm.controller.signal
  }

  /**
   * Releases this acquire, at the call. If it is the owner's last, the promise settles when the node is gone,
   * or after 2 s while the deletion goes on in the background. A second release does nothing.
   *
   * @throws `ZKLOCK_LOCK_LOST` if the lock was lost. The release still counts.
   */
  async release(): Promise<void> {
    const started = host.release(this.#id)
    this.#unreleased.delete(this)
    if (this.#lossAlarm?.call) cancel(this.#lossAlarm.call)
    if (this.#revokeAlarm?.call) cancel(this.#revokeAlarm.call)
    const reply = typeof started === 'number' ? await wait(started) : started
    if (isFailure(reply)) {
      if (reply.errorKind === 'LockLost') this.#reportedLoss = reply
      this.#checkLoss()
      throw toError(reply)
    }
  }

  /** Releases at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.release()
  }

  #checkLoss(): void {
    const controller = this.#lossAlarm?.controller
    if (!controller || controller.signal.aborted) return
    const loss = this.#reportedLoss ?? host.loss(this.#id)
    if (loss) controller.abort(toError(loss))
  }

  #checkRevoke(): void {
    const controller = this.#revokeAlarm?.controller
    if (controller && !controller.signal.aborted && host.isRevokeRequested(this.#id)) {
      controller.abort(new ZkLockError('ZKLOCK_CANCELLED', `someone asks for the lock on ${this.path} back`))
    }
  }
}
