# SPDX-License-Identifier: BSD-3-Clause
"""Defines Scapy fields and layers that refuse truncated input.

Scapy's own fields stop where the input ends and fill in defaults, so such a packet would not build
back to the bytes that it came from.
"""

import struct
from collections.abc import Callable, Iterable
from typing import Any

from scapy.fields import Field, PacketField, PacketListField
from scapy.packet import Packet, Raw

Fields = list[Any]
Size = int | Callable[[Any], int | None]


def _split(data: bytes, size: int) -> tuple[bytes, bytes]:
    """Returns the rest and then the first size bytes, in the order that getfield() needs."""
    if size > len(data):
        raise ValueError("the bytes end inside a field")
    return data[size:], data[:size]


def _split_counted(data: bytes) -> tuple[bytes, bytes]:
    rest, length = _split(data, 2)
    return _split(rest, int.from_bytes(length, "big"))


def _counted(data: bytes) -> bytes:
    return struct.pack("!H", len(data)) + data


def _unless_malformed(cls: Any, _pkt: bytes = b"", *_: Any, **options: Any) -> Any:
    """Serves as Scapy's dispatch hook: returns Raw if the bytes are no whole layer."""
    if _pkt:
        try:
            cls(_underlayer=options.get("_underlayer")).do_dissect(_pkt)
        except (ValueError, struct.error):
            return Raw
    return cls


class Layer(Packet):
    """A layer that keeps no copy of its original bytes, so it is always built from its fields."""

    def __init_subclass__(cls) -> None:
        # Scapy ignores an inherited hook.
        cls.dispatch_hook = classmethod(_unless_malformed)  # type: ignore[attr-defined]

    def do_dissect(self, s: bytes) -> bytes:
        for field in self.fields_desc:
            s, value = field.getfield(self, s)
            if value is not None:
                self.fields[field.name] = value
        self.explicit = 1
        return s

    def common(self, name: str) -> int:
        """Returns a field of the common header below this layer, or 0 if there is none."""
        below = self.underlayer
        while below is not None and below.name != "pathval":
            below = below.underlayer
        return 0 if below is None else below.getfieldval(name) or 0


def _part(cls: Any, parent: Packet | None, data: bytes) -> tuple[bytes, Any]:
    """Dissects one nested layer from the start of data. Returns the rest and the layer."""
    part = cls(_parent=parent)
    return part.do_dissect(data), part


class Bytes(Field[bytes, bytes]):
    """Bytes that are shown in hex. The size may be a function of the layer; None takes the rest."""

    __slots__ = ["size"]

    def __init__(self, name: str, size: Size, default_size: int = 0) -> None:
        super().__init__(name, bytes(size if isinstance(size, int) else default_size))
        self.size = size

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, bytes]:
        size = self.size if isinstance(self.size, int) else self.size(pkt)
        return _split(s, len(s) if size is None else size)

    def addfield(self, pkt: Packet, s: bytes, val: bytes | None) -> bytes:
        return s + (val or b"")

    def i2len(self, pkt: Packet, x: Any) -> int:
        return len(self.addfield(pkt, b"", x))

    def i2repr(self, pkt: Packet | None, x: bytes) -> str:
        return x.hex()


class Counted(Bytes):
    """Bytes that follow a two-byte length. The length is computed, and is no field."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 0)

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, bytes]:
        return _split_counted(s)

    def addfield(self, pkt: Packet, s: bytes, val: bytes | None) -> bytes:
        return s + _counted(val or b"")


class Text(Counted):
    def i2repr(self, pkt: Packet | None, x: bytes) -> str:
        return repr(x)


class Number(Field[int, int]):
    """An unsigned number whose size is a function of the layer."""

    __slots__ = ["size"]

    def __init__(self, name: str, size: Callable[[Any], int], default: int = 0) -> None:
        super().__init__(name, default)
        self.size = size

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, int]:
        rest, value = _split(s, self.size(pkt))
        return rest, int.from_bytes(value, "big")

    def addfield(self, pkt: Packet, s: bytes, val: int | None) -> bytes:
        return s + (val or 0).to_bytes(self.size(pkt), "big")

    def i2repr(self, pkt: Packet | None, x: int) -> str:
        return hex(x)


class Values(Field[list[Any], list[Any]]):
    """A list of plain fields."""

    __slots__ = ["count", "field"]
    islist = 1

    def __init__(
        self,
        name: str,
        field: Field[Any, Any],
        count: Callable[[Any], int],
        default: Iterable[Any] = (),
    ) -> None:
        super().__init__(name, list(default))
        self.field, self.count = field, count

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, list[Any]]:
        values = []
        for _ in range(self.count(pkt)):
            s, value = self.field.getfield(pkt, s)
            values.append(value)
        return s, values

    def addfield(self, pkt: Packet, s: bytes, val: list[Any] | None) -> bytes:
        return s + b"".join(self.field.addfield(pkt, b"", value) for value in val or ())

    def i2count(self, pkt: Packet | None, x: list[Any]) -> int:
        return len(x)

    def i2repr(self, pkt: Packet | None, x: list[Any]) -> str:
        return f"[{', '.join(self.field.i2repr(pkt, value) for value in x)}]"


class Parts(PacketListField):
    """A list of layers. Without a count, it goes on to the end of the bytes."""

    def __init__(self, name: str, cls: Any, count: Callable[[Any], int] | None = None) -> None:
        super().__init__(name, [], cls, count_from=count)

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, list[Any]]:
        parts: list[Any] = []
        while len(parts) < self.count_from(pkt) if self.count_from else s:
            s, part = _part(self.cls, pkt, s)
            parts.append(part)
        return s, parts


class Part(PacketField):
    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, Any]:
        return _part(self.cls, pkt, s)


class CountedPart(PacketField):
    """A nested layer that follows a two-byte length, and must fill that length."""

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, Any]:
        rest, inside = _split_counted(s)
        left_over, part = _part(self.cls, pkt, inside)
        if left_over:
            raise ValueError("a part is shorter than its length")
        return rest, part

    def addfield(self, pkt: Packet, s: bytes, val: Any) -> bytes:
        return s + _counted(bytes(val))
