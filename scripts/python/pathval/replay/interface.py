# SPDX-License-Identifier: BSD-3-Clause
"""Sends and receives frames on an interface, which may be in a named network namespace."""

import ctypes
import errno
import os
import socket
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from . import segments
from .errors import Failure

NAMESPACES = "/run/netns"

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
SOL_PACKET, PACKET_STATISTICS, PACKET_VNET_HDR = 263, 6, 15
VNET_HEADER = struct.Struct("=4xH4x")  # of its fields, only the length of a segment's payload

RECEIVE_BUFFER = 64 << 20
MAX_FRAME_LEN = 1 << 17
FULL_QUEUE_WAIT_S, FULL_QUEUE_TRIES = 0.001, 1000


def _socket_in(namespace: str) -> socket.socket:
    """Moves the calling thread into the namespace, if one is named. The socket stays there."""
    if namespace:
        with open(f"{NAMESPACES}/{namespace}", "rb") as handle:
            if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET) != 0:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)


class Interface:
    """A packet socket on the [NAMESPACE/]INTERFACE that a flag names.

    It receives if it is made with listen, and otherwise sends.
    """

    def __init__(self, flag: str, name: str, listen: bool = False) -> None:
        self._label = f"{flag} {name}"
        namespace, _, device = name.rpartition("/")
        try:
            with ThreadPoolExecutor(1) as thread:
                self._socket = thread.submit(_socket_in, namespace).result()
            if listen:
                self._widen_buffer()
                self._socket.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
            self._socket.bind((device, ETH_P_ALL if listen else 0))
        except OSError as error:
            raise self._failure(error) from None
        self.mac: bytes = self._socket.getsockname()[4]

    def _widen_buffer(self) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        with suppress(PermissionError):  # only the real root may pass the system's limit
            self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, RECEIVE_BUFFER)

    def _failure(self, error: OSError) -> Failure:
        causes: dict[int | None, str] = {
            errno.ENOENT: "there is no such namespace; 'ip netns' lists them",
            errno.ENODEV: "there is no such interface; 'ip link' lists them",
            errno.ENETDOWN: "it is down; bring it up",
            errno.EPERM: "a packet socket needs root; run it with sudo",
            errno.EACCES: "a namespace needs root; run it with sudo",
        }
        return Failure(f"{self._label}: {causes.get(error.errno, error.strerror or error)}")

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, frame: bytes) -> str | None:
        """Sends a frame. Returns None, or the drop reason if the interface refuses it."""
        for _ in range(FULL_QUEUE_TRIES):
            try:
                self._socket.send(frame)
                return None
            except OSError as error:
                if error.errno == errno.EMSGSIZE:
                    return "too_big"
                if error.errno != errno.ENOBUFS:
                    raise self._failure(error) from None
            time.sleep(FULL_QUEUE_WAIT_S)
        raise Failure(f"{self._label}: it takes no more frames; check its link and its MTU")

    def incoming(self) -> Iterator[bytes]:
        """Yields the frames that have come in, with joined segments cut apart. It does not wait."""
        while True:
            try:
                data, address = self._socket.recvfrom(MAX_FRAME_LEN, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            except OSError as error:
                if error.errno == errno.EINVAL:  # a long frame that the header cannot describe
                    continue
                raise self._failure(error) from None
            if address[2] != socket.PACKET_OUTGOING:
                (segment_len,), frame = VNET_HEADER.unpack_from(data), data[VNET_HEADER.size :]
                yield from segments.cut(frame, segment_len) if segment_len else [frame]

    def missed(self) -> int:
        """Returns how many frames were lost because the socket's buffer was full."""
        statistics = self._socket.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8)
        return int(struct.unpack("II", statistics)[1])
