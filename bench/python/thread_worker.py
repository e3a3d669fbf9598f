"""zklock from Python threads."""

import time

from serving import ThreadWorker

import zklock


class Threads(ThreadWorker[zklock.Client]):
    def connect(self, hosts: str) -> zklock.Client:
        return zklock.Client(hosts)

    def lock(self, client: zklock.Client, path: str) -> zklock.Mutex:
        return client.mutex(path)

    def close(self, client: zklock.Client) -> None:
        client.close()

    def reenter(self, client: zklock.Client, path: str, times: int) -> list[int]:
        lock = client.mutex(path)
        with lock as guard:
            began = time.monotonic_ns()
            for _ in range(times):
                with lock:
                    pass
            reentered = time.monotonic_ns()
            held = 0
            for _ in range(times):
                held += guard.is_held
            return [reentered - began, time.monotonic_ns() - reentered, held]


if __name__ == "__main__":
    Threads().serve()
