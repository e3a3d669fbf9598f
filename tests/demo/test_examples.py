"""The examples work, and the sale's check can fail."""

import os
import re
import subprocess
import sys

from harness import PRODUCTION, ROOT, Server


def run(*command, **env):
    env = {**os.environ, "PYTHONPATH": "tests", **env}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def sale(*flags):
    return run(sys.executable, "examples/flash-sale/sale.py", *flags)


def assert_sold_out(outcome):
    assert outcome.returncode == 0, outcome.stderr
    assert re.findall(r"(\d+) left", outcome.stdout) == [str(left) for left in reversed(range(20))]


def test_the_sale_sells_each_phone_once():
    assert_sold_out(sale())


def test_the_sale_stays_within_a_stock_servers_connection_limit():
    with Server(PRODUCTION) as server:
        assert_sold_out(sale("--hosts", server.hosts))
        assert "Too many connections" not in server.log()


def test_the_sale_without_the_lock_oversells():
    outcome = sale("--no-lock")
    assert outcome.returncode == 1
    assert "oversold" in outcome.stderr
    assert outcome.stdout.count("bought a phone") > 20


def test_the_sale_fails_with_the_cause_when_its_buyers_do(server):
    outcome = sale("--only", "rust", "--hosts", f"{server.hosts}/no-such-chroot")
    assert outcome.returncode == 1
    assert "/no-such-chroot" in outcome.stderr
    assert "the rust buyers" in outcome.stderr


def test_thirty_threads_hold_one_at_a_time(server):
    outcome = run("target/release/threads", ZKLOCK_HOSTS=server.hosts)
    assert outcome.returncode == 0, outcome.stderr
    tokens = [int(token) for token in re.findall(r"token (\d+)", outcome.stdout)]
    assert len(tokens) == 30
    assert tokens == sorted(set(tokens))
