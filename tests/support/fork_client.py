"""Stands in for a program that the fork server runs. Usage: python -IS fork_client.py SOCKET PROGRAM ARGUMENT…

It passes on its streams, folder, environment and signals, and ends as the program ends. If it is killed, so is the
program. It imports only what is written in C, since its whole point is to start quickly.
"""

import _signal
import _socket
import marshal
import posix
import sys

address, *command = sys.argv[1:]
with open("/proc/self/environ", "rb") as file:  # without what Python has added
    environment = dict(pair.split(b"=", 1) for pair in file.read().split(b"\0") if b"=" in pair)
posix.umask(umask := posix.umask(0))
files = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2, posix.open(".", posix.O_PATH)))

server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
request = marshal.dumps((command, environment, umask, f"{address}.{posix.getpid()}"))
try:
    server.connect(address)
    server.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, files)])
    pid = int(server.recv(32) or 0)
except OSError:  # the request is too long, or the server has ended
    pid = 0
if not pid:
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    posix.execve(command[0], command, environment)

for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
    _signal.signal(number, lambda number, _: posix.kill(pid, number))
posix.closerange(0, 3)  # so that a pipe ends when the program closes it
if (code := int(server.recv(32) or -_signal.SIGKILL)) < 0:
    if -code != _signal.SIGKILL:
        _signal.signal(-code, _signal.SIG_DFL)
    posix.kill(posix.getpid(), -code)
posix._exit(code)
