#!/usr/bin/python3 -S
"""client.py ACTION HOST PORT [NUMBER]: the clients that tests run inside a sandbox.

Each prints what it saw, or the name of the error that stopped it.
"""

import errno
import os
import random
import resource
import socket
import struct
import sys
import threading


def dial():
    return socket.create_connection((host, port), timeout=60)


def read_all(peer):
    return peer.makefile("rb").read()


def echoes(peer, text=b"ping"):
    peer.sendall(text)
    return peer.makefile("rb").read(len(text)) == text


def connect():
    dial()
    return "ok"


def ping():
    return "ok" if echoes(dial()) else "wrong reply"


def stream(size):
    """Random bytes go out and come back at the same time."""
    peer, data = dial(), random.Random(1).randbytes(size)
    threading.Thread(target=lambda: (peer.sendall(data), peer.shutdown(socket.SHUT_WR))).start()
    return "ok" if read_all(peer) == data else "wrong reply"


def half_close(size):
    peer = dial()
    peer.sendall(b"x" * size)
    peer.shutdown(socket.SHUT_WR)
    return len(read_all(peer))


def listen_first(size):
    peer = dial()
    banner = read_all(peer)
    peer.sendall(b"x" * size)
    return banner.decode().strip()


def send_and_exit(size):
    dial().sendall(b"x" * size)
    os._exit(0)


def abort():
    peer = dial()
    echoes(peer)
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()
    return "ok"


def many(count):
    """Holds them all open, and counts those that return their own bytes."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    peers = [dial() for _ in range(count)]
    return sum(echoes(peer, b"%d" % number) for number, peer in enumerate(peers))


def until_refused(limit):
    """Opens connections until one fails. Prints why, and whether the earlier ones still work."""
    peers = []
    try:
        while len(peers) < limit:
            peers.append(dial())
        return "never refused"
    except OSError as error:
        return f"{errno.errorcode[error.errno]} after {len(peers)}, {sum(map(echoes, peers))} work"


def peer_name():
    wanted = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    with socket.socket(*wanted[:2]) as peer:
        peer.connect(wanted[4])
        return "ok" if peer.getpeername() == wanted[4] else f"{peer.getpeername()} {wanted[4]}"


def from_thread():
    thread = threading.Thread(target=lambda: print(ping()))
    thread.start()
    thread.join()
    sys.exit()


action, host, port, *numbers = sys.argv[1:]
try:
    print(globals()[action.replace("-", "_")](*map(int, numbers)))
except OSError as error:
    sys.exit(errno.errorcode.get(error.errno, repr(error)))
