const CODES = {
  Timeout: 'ZKLOCK_TIMEOUT',
  QueueFull: 'ZKLOCK_QUEUE_FULL',
  LockLost: 'ZKLOCK_LOCK_LOST',
  NotOwner: 'ZKLOCK_NOT_OWNER',
  Unavailable: 'ZKLOCK_UNAVAILABLE',
  Closed: 'ZKLOCK_CLOSED',
  Cancelled: 'ZKLOCK_CANCELLED',
  Denied: 'ZKLOCK_DENIED',
  IncompatiblePeer: 'ZKLOCK_INCOMPATIBLE_PEER',
  InvalidArgument: 'ZKLOCK_INVALID_ARGUMENT',
  Internal: 'ZKLOCK_INTERNAL',
} as const

/** What went wrong. The codes never change. */
export type ErrorCode = (typeof CODES)[keyof typeof CODES]

/** Every error of this package. Its message names the path or host, and the cause. */
export class ZkLockError extends Error {
  /** What went wrong, for code to match on. */
  readonly code: ErrorCode

  /** Builds an error, as a test double might. */
  constructor(code: ErrorCode, message: string) {
    super(message)
    this.code = code
  }

  static {
    ZkLockError.prototype.name = 'ZkLockError'
  }
}

/** An error as the addon returns it. */
export interface Failure {
  errorKind: keyof typeof CODES
  message: string
}

/** What the addon answers. */
export type Reply<T> = T | Failure

export function toError(failure: Failure): ZkLockError {
  return new ZkLockError(CODES[failure.errorKind], failure.message)
}

export function isFailure(reply: unknown): reply is Failure {
  return typeof reply === 'object' && reply !== null && 'errorKind' in reply
}

export function unwrap<T>(reply: Reply<T>): T {
  if (isFailure(reply)) throw toError(reply)
  return reply
}

export function invalid(message: string): ZkLockError {
  return new ZkLockError(CODES.InvalidArgument, message)
}
