"""A client that sends just what it is told to, and prints the answer less its CRs."""

import argparse
import socket
import ssl
import sys
import time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address", help="HOST:PORT")
parser.add_argument("parts", nargs="*", help="with backslash escapes; ?TEXT waits for that text")
parser.add_argument("--tls", metavar="NAME", help="the server name to send and verify")
parser.add_argument("--hello", metavar="NAME", help="only send a hello, in tiny records and writes")
parser.add_argument("--shut", action="store_true", help="then shut the sending side")
args = parser.parse_intermixed_args()

host, _, port = args.address.rpartition(":")
peer = socket.create_connection((host, int(port)), timeout=60)
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
answer = b""


def send_split_hello():
    written = ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), written, False, args.hello)
    try:
        client.do_handshake()
    except ssl.SSLWantReadError:
        message = written.read()[5:]
    pieces = [message[at : at + 7] for at in range(0, len(message), 7)]
    wire = b"".join(b"\x16\x03\x01\x00%c%s" % (len(piece), piece) for piece in pieces)
    for at in range(0, len(wire), 11):
        peer.sendall(wire[at : at + 11])
        time.sleep(0.001)
    try:
        print("a server hello" if peer.recv(1) == b"\x16" else "no server hello")
    except ConnectionResetError:
        print("no server hello")


def read_until(text):
    global answer
    while (not text or text not in answer) and (data := peer.recv(65536)):
        answer += data


if args.hello:
    sys.exit(send_split_hello())
if args.tls:
    peer = ssl.create_default_context().wrap_socket(peer, server_hostname=args.tls)
for part in args.parts:
    if part.startswith("?"):
        read_until(part[1:].encode())
    else:
        peer.sendall(part.encode().decode("unicode_escape").encode("latin-1"))
if args.shut:
    socket.socket.shutdown(peer, socket.SHUT_WR)
read_until(None)
sys.stdout.buffer.write(answer.replace(b"\r", b""))
