"""Runs the Kotlin programs that make/uniffi.mk has compiled."""

import os
import subprocess

from harness.jars import LIGHT_JVM
from harness.paths import ROOT
from harness.secure import SecureServer, sasl

CLASS_PATH = "build/jars/kotlin/kotlin-stdlib.jar:build/jars/kotlin/jna.jar:build/kotlin/*"


def run(main_class, **variables):
    environment = os.environ | {name.upper(): str(value) for name, value in variables.items()}
    command = ["java", LIGHT_JVM, "-cp", CLASS_PATH, main_class]
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def test_the_example_counts_under_the_lock(server):
    assert "counted 5" in run("LockKt", zklock_hosts=server.hosts)


def test_the_front_passes_its_checks_and_exit_frees_its_lock(server, admin, path):
    with SecureServer(strict=True) as strict:
        hosts = {"zklock_hosts": server.hosts, "strict_hosts": strict.hosts, "tls_hosts": strict.tls_hosts}
        output = run("checks.ChecksKt", held_at_exit=path, **hosts, **strict.mutual_tls, **sasl())
    assert "held in a hook: true" in output
    assert admin.queue(path) == []
