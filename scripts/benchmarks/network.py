"""Network namespaces on one bridge, which stand in for the hosts of a cluster. Needs root."""

import fcntl
import os
import queue
import select
import shlex
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

# The namespaces have no route to anything but each other.
SUBNET = "10.77.0"
MTU = 9000
# From linux/if_tun.h.
TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


@dataclass(frozen=True)
class Network:
    name: str
    hosts: range
    # What mpirun starts in place of ssh.
    remote_shell: Path

    def namespace(self, host: int) -> str:
        return f"{self.name}-{host}"

    def set_link(self, host: int, state: str) -> None:
        """At the bridge's end, like a cable that is pulled from the switch."""
        ip(f"-n {self.name} link set port{host} {state}")
        # A lookup of the host's address that failed would otherwise fail new connections too.
        for each in self.hosts:
            ip(f"-n {self.namespace(each)} neighbour flush all")

    def processes(self, host: int) -> list[int]:
        listed = subprocess.check_output(["ip", "netns", "pids", self.namespace(host)])
        return [int(word) for word in listed.split()]

    def mpirun(self) -> tuple[str, ...]:
        """Starts on the first host, with one rank on each."""
        addresses = ",".join(f"{SUBNET}.{host}" for host in self.hosts)
        return (
            *f"ip netns exec {self.namespace(self.hosts[0])} mpirun --host {addresses}".split(),
            *("--mca", "plm_rsh_agent", str(self.remote_shell), "--mca", "btl", "self,tcp"),
        )


def open_tap(stack: ExitStack, namespace: str, name: str) -> int:
    """A network interface whose Ethernet frames this process reads and writes."""
    tap = os.open("/dev/net/tun", os.O_RDWR)
    stack.callback(os.close, tap)
    reply = fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"hone%d", IFF_TAP | IFF_NO_PI))
    given = reply[:16].rstrip(b"\0").decode()
    ip(f"link set {given} netns {namespace} name {name}")
    return tap


@contextmanager
def delay_line(partners: dict[int, int], seconds: float) -> Iterator[None]:
    """Passes each tap's frames to its partner, that much later. Not every kernel has netem."""
    frames: queue.SimpleQueue[tuple[float, int, bytes] | None] = queue.SimpleQueue()
    closing = threading.Event()

    def receive() -> None:
        while not closing.is_set():
            for tap in select.select(list(partners), [], [], 0.1)[0]:
                frames.put((time.monotonic() + seconds, partners[tap], os.read(tap, 2 * MTU)))
        frames.put(None)

    def deliver() -> None:
        for due, tap, frame in iter(frames.get, None):
            time.sleep(max(0, due - time.monotonic()))
            os.write(tap, frame)

    threads = [threading.Thread(target=work) for work in (receive, deliver)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        closing.set()
        for thread in threads:
            thread.join()


@contextmanager
def bridged(host_count: int, delay: float = 0) -> Iterator[Network]:
    """`delay` is the seconds that are added to a frame's way from one host to another."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        network = Network(f"hone{os.getpid()}", range(1, host_count + 1), folder / "remote_shell")
        # Open MPI tells hosts apart by their names, so each gets one of its own.
        network.remote_shell.write_text(
            f'#!/bin/sh\nhost={shlex.quote(network.name)}-"${{1##*.}}"\nshift\n'
            'exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"\n'
        )
        network.remote_shell.chmod(0o755)
        for namespace in (network.name, *map(network.namespace, network.hosts)):
            ip(f"netns add {namespace}")
            stack.callback(ip, f"netns delete {namespace}")
            ip(f"-n {namespace} link set lo up")
        ip(f"-n {network.name} link add switch up type bridge")
        partners: dict[int, int] = {}
        for host in network.hosts:
            inside, port = network.namespace(host), f"port{host}"
            if delay:
                near, far = open_tap(stack, inside, "eth0"), open_tap(stack, network.name, port)
                partners |= {near: far, far: near}
            else:
                ip(f"-n {network.name} link add {port} type veth peer name eth0 netns {inside}")
            ip(f"-n {network.name} link set {port} mtu {MTU} master switch up")
            ip(f"-n {inside} address add {SUBNET}.{host}/24 dev eth0")
            ip(f"-n {inside} link set eth0 mtu {MTU} up")
        # A frame crosses two links.
        stack.enter_context(delay_line(partners, delay / 2))
        yield network
