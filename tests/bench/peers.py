"""The sandboxes to compare: how each wraps a command, and where it finds the one server."""

import atexit
import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from typing import Callable

from measuring import HOME

PORT = "7000"
TRAFFIC = str(HOME / "build/traffic")
PROFILE = HOME / "bench.ini"
ENDPOINT = f"""
[endpoint bench]
address = bench.example.com:{PORT}
program = {TRAFFIC}
connect-to = 127.0.0.1:{PORT}
"""

# slirp4netns joins a namespace that exists already, and says on a descriptor when it is ready.
SLIRP = """
ready=$(mktemp -u); mkfifo "$ready" "$ready.made"
unshare --map-root-user --net sh -c 'echo >"$0.made"; head -c1 "$0" >/dev/null; exec "$@"' \
    "$ready" "$@" <&0 &
inside=$!
read -r <"$ready.made"
slirp4netns --configure --mtu=65520 --ready-fd=3 "$inside" tap0 3>"$ready" >/dev/null 2>&1 &
wait "$inside"; status=$?
kill $!; rm "$ready" "$ready.made"; exit $status
"""

# sandbox-runtime's only way out is the proxy that it names in the environment.
VIA_PROXY = """
login=${HTTP_PROXY#*//}
export TRAFFIC_PROXY_PORT=${HTTP_PROXY##*:} TRAFFIC_PROXY_LOGIN=$(printf %s "${login%@*}" | base64 -w0)
exec """


@dataclass
class Peer:
    name: str
    wrap: Callable[[list], list]
    needs: tuple = ()  # programs, or devices by their path
    host: str = ""  # the server's name inside, if it can be reached

    def traffic(self, action, amount):
        return self.wrap([TRAFFIC, action, self.host or "127.0.0.1", PORT, str(amount)])


def prefix(words):
    return lambda command: [*words.split(), *command]


def sandbox_runtime(command):
    line = (VIA_PROXY if command[0] == TRAFFIC else "") + shlex.join(command)
    return ["srt", "--settings", str(HOME / "srt.json"), "-c", line]


BARE = Peer("bare", list, host="127.0.0.1")
WEIR = Peer("weir", prefix(f"weir -p {PROFILE}"), host="bench.example.com")
OTHERS = [
    Peer("bwrap", prefix("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp "
                         "--die-with-parent"), ("bwrap",)),
    Peer("firejail", prefix("firejail --quiet --noprofile --net=none --seccomp --caps.drop=all"),
         ("firejail",)),
    Peer("sandbox-runtime", sandbox_runtime, ("srt", "bwrap", "socat", "rg"), "127.0.0.1"),
    Peer("pasta", prefix(f"pasta --quiet --config-net -t none -u none -U none -T {PORT} --"),
         ("pasta", "/dev/net/tun"), "127.0.0.1"),
    Peer("slirp4netns", lambda command: ["bash", "-c", SLIRP, "-", *command],
         ("slirp4netns", "/dev/net/tun"), "10.0.2.2"),
]


def lacks(peer):
    for need in peer.needs:
        if need.startswith("/") and not os.access(need, os.R_OK | os.W_OK):
            return f"an ordinary user cannot open {need}"
        if not need.startswith("/") and not shutil.which(need):
            return f"{need} is not installed"
    if peer.name == "firejail" and os.stat(shutil.which("firejail")).st_uid != 0:
        return "it is setuid, so root must start the benchmark"
    probe = subprocess.run(peer.wrap(["readlink", "/proc/self/ns/net"]), capture_output=True,
                           stdin=subprocess.DEVNULL, text=True, check=False)
    if probe.returncode or os.readlink("/proc/self/ns/net") in probe.stdout:
        return f"it makes no sandbox here. {probe.stderr.strip()[-200:]}"
    return None


def installed(*names):
    return [peer for peer in OTHERS if peer.name in names]


def prepare(wanted):
    """Writes the policies, starts the server, and drops the peers that cannot run."""
    PROFILE.write_text(ENDPOINT)
    (HOME / "srt.json").write_text(json.dumps({
        "network": {"allowedDomains": ["127.0.0.1"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }))
    server = subprocess.Popen([TRAFFIC, "serve", "127.0.0.1", PORT, "4096"], stdout=subprocess.PIPE)
    atexit.register(server.kill)
    server.stdout.readline()
    for peer in list(OTHERS):
        if wanted and peer.name not in wanted.split(","):
            OTHERS.remove(peer)
        elif reason := lacks(peer):
            print(f"Leaving out {peer.name}: {reason}.")
            OTHERS.remove(peer)
