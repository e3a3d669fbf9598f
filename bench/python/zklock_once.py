"""A whole process that connects to HOSTS, locks PATH once and exits."""

import sys

import zklock

with zklock.Client(sys.argv[1]) as client, client.mutex(sys.argv[2]):
    pass
