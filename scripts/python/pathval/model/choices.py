# SPDX-License-Identifier: BSD-3-Clause
"""Makes the choices that the wire format leaves to a sender: stamps, flows, tags and secrets."""

import secrets
import zlib

from .wire import SECOND


class Choices:
    """Makes a node's free choices. Override its methods to repeat those of another run."""

    _last_stamp = 0
    _last_group_tag = 0

    def stamp(self, now_ns: int) -> int:
        """Returns worker 0's next stamp. symphony-pr stamps a group after the group's packets."""
        self._last_stamp = max((now_ns << 32) // SECOND & ~0x3F, self._last_stamp + 0x40)
        return self._last_stamp

    def flow(self, path_name: str) -> int:
        """Returns the flow number for the packets now sent on a path, from 49152 to 65535."""
        return 0xC000 | zlib.crc32(path_name.encode()) & 0x3FFF

    def group_tag(self) -> int:
        """Returns the GroupTag of the next Symphony group."""
        self._last_group_tag = (self._last_group_tag + 0x40) % 2**32
        return self._last_group_tag

    def one_time_secret(self, bits: int) -> int:
        """Returns the secret c of the next one-time pair of Atomos."""
        return secrets.randbits(bits)
