import { wait } from './calls'
import * as check from './checks'
import { invalid, unwrap } from './errors'
import { type Guard, letGo } from './guard'
import { Mutex } from './mutex'
import { host, type NativeClient } from './native'
import type { ClientOptions, MutexOptions } from './options'

/**
 * Connects to ZooKeeper.
 *
 * @param hosts As `zk1:2181,zk2:2181/chroot`. By default `ZKLOCK_HOSTS`, or else `127.0.0.1:2181`.
 * @throws `ZKLOCK_UNAVAILABLE` after the connect timeout, `ZKLOCK_DENIED` for bad credentials or
 *   certificates, and `ZKLOCK_INVALID_ARGUMENT` for a bad option or a missing chroot.
 */
export function connect(hosts?: string, options?: Omit<ClientOptions, 'hosts'>): Promise<Client>
/** Connects to ZooKeeper, with the hosts among the options or left to their default. */
export function connect(options: ClientOptions): Promise<Client>
export async function connect(first?: string | ClientOptions, second?: ClientOptions): Promise<Client> {
  const onlyOptions = second === undefined && typeof first === 'object' && !Array.isArray(first)
  const options = check.clientOptions((onlyOptions ? first : second) ?? {}, 'options')
  if (!onlyOptions && first !== undefined && first !== null) {
    if (options.hosts !== undefined) throw invalid('hosts is given both as an argument and as an option')
    options.hosts = check.text(first, 'hosts')
  }
  options.signal?.throwIfAborted()
  return new Client(unwrap(await wait(unwrap(host.connect(options)), options.signal)))
}

/**
 * A connection to ZooKeeper, from {@link connect}. One client serves any number of locks and outlives its
 * sessions. It keeps the process alive only while a call is waiting.
 */
export class Client implements AsyncDisposable {
  readonly #native: NativeClient
  readonly #unreleased = new Set<Guard>()

  /** @internal */
  constructor(native: NativeClient) {
    if (typeof native?.mutex !== 'function') throw invalid('a Client comes from `await connect(hosts)`')
    this.#native = native
  }

  /**
   * The lock at `path`. It sends nothing. `/a/b`, `a/b` and `/a/b/` are the same lock.
   *
   * @throws `ZKLOCK_INVALID_ARGUMENT` for the root, a `.` or `..` part, or a character that ZooKeeper forbids.
   */
  mutex(path: string, options?: MutexOptions): Mutex {
    const native = this.#native.mutex(check.text(path, 'path'), check.mutexOptions(options ?? {}, 'options'))
    return new Mutex(unwrap(native), this.#unreleased)
  }

  /**
   * Marks every guard lost, rejects every wait with `ZKLOCK_CLOSED` and ends the session, waiting 2 s at
   * most for the server. Closing twice does no harm.
   */
  async close(): Promise<void> {
    unwrap(await wait(this.#native.close()))
    letGo(this.#unreleased)
  }

  /** Closes the client at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }
}
