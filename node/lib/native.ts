// The addon in node/src, as JavaScript sees it.

import type { Failure, Reply } from './errors'
import type { ClientOptions, MutexOptions } from './options'

/** The number of a call under way, which ends with a `T` or a failure. */
export type Call<T> = number & { readonly result: T }

/** The number of a guard. */
export type GuardId = number

export interface NativeContender {
  identifier: string
  node: string
  sinceMs: number
}

export interface NativeMutex {
  path(): string
  reenter(owner: GuardId, timeoutMs?: number): Reply<GuardId> | null
  acquire(owner?: GuardId, timeoutMs?: number): Call<GuardId>
  tryAcquire(owner?: GuardId): Call<GuardId | null>
  contenders(): Call<NativeContender[]>
}

export interface NativeClient {
  mutex(path: string, options: MutexOptions): Reply<NativeMutex>
  close(): Call<null>
}

interface Host {
  openDescriptor(): number
  drain(): Call<unknown>[]
  take<T>(call: Call<T>): Reply<T> | undefined
  cancel(call: Call<unknown>): void
  connect(options: ClientOptions): Reply<Call<NativeClient>>
  token(guard: GuardId): bigint
  isHeld(guard: GuardId): boolean
  loss(guard: GuardId): Failure | null
  isRevokeRequested(guard: GuardId): boolean
  watchLoss(guard: GuardId): Call<boolean> | null
  watchRevoke(guard: GuardId): Call<boolean> | null
  release(guard: GuardId): Reply<Call<null> | null>
}

const addon: { Host: new () => Host } = require(`./zklock.${process.platform}-${process.arch}.node`)

/** This thread's way into the core. */
export const host = new addon.Host()
