// A user's TypeScript program, which test_node.py compiles against an installed package and runs.

import { connect, type ErrorCode, type Guard, ZkLockError } from 'zklock'

await using client = await connect({ sessionTimeoutMs: 30_000 })
const lock = client.mutex(process.argv[2])
{
  await using owner = await lock.acquire()
  const token: bigint = await lock.withLock((guard: Guard) => guard.token, { owner })
  // @ts-expect-error: the option is `timeoutMs`.
  const error: unknown = await lock.acquire({ timeout: 1 }).catch((error) => error)
  const code: ErrorCode | false = error instanceof ZkLockError && error.code
  console.log(token === owner.token, code, (await lock.contenders()).length)
}
console.log((await lock.contenders()).length)
