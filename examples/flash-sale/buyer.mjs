// The flash sale's buyers in Node.js. README.md says what a buyer program does.

import { readFile, writeFile } from 'node:fs/promises'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { connect } from 'zklock'

const stockFile = process.argv[2]

/**
 * @param {string} name
 * @param {string} lockPath
 */
async function buy(name, lockPath) {
  const client = await connect()
  await client.mutex(lockPath, { identifier: name }).withLock(async (guard) => {
    const stock = Number(await readFile(stockFile, 'utf8'))
    if (stock > 0) {
      await sleep(50)
      await writeFile(stockFile, String(stock - 1))
      console.log(`sold ${name} ${guard.token} ${stock - 1}`)
    } else {
      console.log(`missed ${name}`)
    }
  })
  await client.close()
}

console.log('ready')
for await (const line of createInterface({ input: process.stdin })) {
  const [name, lockPath] = line.split(' ')
  // Not awaited, so the buyers run side by side. One that fails ends the process.
  buy(name, lockPath)
}
