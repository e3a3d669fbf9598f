// Waiting for the core. All calls of a thread share one socket, so none needs a thread or libuv's pool.

import { addAbortListener } from 'node:events'
import { Socket, type SocketConstructorOpts } from 'node:net'
import type { Reply } from './errors'
import { type Call, host } from './native'

const running = new Map<Call<unknown>, (reply: never) => void>()

const wakeups = new Socket({
  fd: host.openDescriptor(),
  readable: true,
  writable: false,
  onread: { buffer: Buffer.alloc(16), callback: () => host.drain().forEach(poll) },
} as SocketConstructorOpts).unref()

function poll(call: Call<unknown>): void {
  const done = running.get(call)
  const reply = done && host.take(call)
  if (done && reply !== undefined) {
    running.delete(call)
    done(reply as never)
  }
}

/** Passes the call's result to `done`, without keeping the process alive for it. */
export function watch<T>(call: Call<T>, done: (reply: Reply<T>) => void): void {
  running.set(call, done)
  poll(call)
}

/** Ends a call without a result. A grant that has come meanwhile is released. */
export function cancel(call: Call<unknown>): void {
  running.delete(call)
  host.cancel(call)
}

let waits = 0

/** The call's result, for which the process stays alive. It rejects only with the signal's reason. */
export function wait<T>(call: Call<T>, signal?: AbortSignal): Promise<Reply<T>> {
  return new Promise((resolve, reject) => {
    const stopListening =
      signal &&
      onAbort(signal, () => {
        cancel(call)
        end()
        reject(signal.reason)
      })
    const end = (): void => {
      stopListening?.()
      if (--waits === 0) wakeups.unref()
    }
    if (waits++ === 0) wakeups.ref()
    watch(call, (reply) => {
      end()
      resolve(reply)
    })
  })
}

const listeners = new WeakMap<AbortSignal, { reactions: Set<() => void>; listener: Disposable }>()

// Waits on one signal share a listener: Node warns at the eleventh, and searches them all to add one.
function onAbort(signal: AbortSignal, reaction: () => void): () => void {
  let shared = listeners.get(signal)
  if (!shared) {
    const reactions = new Set<() => void>()
    const listener = addAbortListener(signal, () => {
      for (const react of reactions) react()
    })
    shared = { reactions, listener }
    listeners.set(signal, shared)
  }
  const { reactions, listener } = shared
  reactions.add(reaction)
  return () => {
    reactions.delete(reaction)
    if (reactions.size === 0) {
      listeners.delete(signal)
      listener[Symbol.dispose]()
    }
  }
}
