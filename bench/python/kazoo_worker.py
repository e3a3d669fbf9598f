"""Stock kazoo."""

import logging
from typing import Any

from kazoo.client import KazooClient
from serving import ThreadWorker


class Kazoo(ThreadWorker[Any]):
    def connect(self, hosts: str) -> Any:
        client = KazooClient(hosts)
        client.start(timeout=60)
        return client

    def lock(self, client: Any, path: str) -> Any:
        return client.Lock(path)

    def close(self, client: Any) -> None:
        client.stop()
        client.close()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    Kazoo().serve()
