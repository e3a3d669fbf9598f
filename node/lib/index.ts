/**
 * A fair, reentrant, fenced distributed mutex on ZooKeeper that shares its paths with Apache Curator.
 *
 * @example
 * const client = await connect('127.0.0.1:2181')
 * await client.mutex('/shop/phone').withLock((guard) => saveOrder(guard.token))
 * await client.close()
 * @module
 */

/// <reference lib="esnext.disposable" preserve="true" />

export { Client, connect } from './client'
export { type ErrorCode, ZkLockError } from './errors'
export { Guard } from './guard'
export { type Contender, Mutex } from './mutex'
export type {
  AcquireOptions,
  ClientOptions,
  Credentials,
  MutexOptions,
  TlsOptions,
  TryAcquireOptions,
  WaitOptions,
} from './options'
