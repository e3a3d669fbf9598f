"""A whole process that connects to HOSTS, locks PATH once and exits."""

import sys

from kazoo.client import KazooClient

client = KazooClient(sys.argv[1])
client.start()
with client.Lock(sys.argv[2]):
    pass
client.stop()
