# SPDX-License-Identifier: BSD-3-Clause
"""Makes the model repeat a program's free choices, so that whole frames can be compared."""

import hashlib
from collections import deque

from pathval.layers import Atomos, PathVal, Symphony, SymphonyPR
from pathval.model import Choices, Node
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

ATOMOS = 14


def pathval(frame):
    """Returns the PathVal layer of an Ethernet frame."""
    return Ether(frame)[PathVal]


def payload_of(frame):
    return bytes(pathval(frame).payload.payload)


def group_size(frame):
    header = pathval(frame).payload
    return header.group_size if isinstance(header, Symphony | SymphonyPR) else 1


def groups(frames):
    """Splits a sender's frames into Symphony's groups. Any other frame is a group of one."""
    while frames:
        size = group_size(frames[0])
        yield frames[:size]
        frames = frames[size:]


class Recorded(Choices):
    """Choices that repeat the stamps, group tags and flow read from a program's frames."""

    def __init__(self):
        self.stamps, self.tags, self.secret, self.last_flow = deque(), deque(), 0, 0

    def read(self, frames, regrouped=False):
        self.stamps.clear()
        self.tags.clear()
        for group in groups(frames):
            common = pathval(group[0])
            header, outer = common.payload, common.underlayer
            flow_field = {UDP: "sport", IP: "id", IPv6: "fl"}.get(type(outer))
            self.last_flow = outer.getfieldval(flow_field) if flow_field else 0
            if isinstance(header, SymphonyPR) and not regrouped:
                self.stamps += [pathval(frame).original_stamp for frame in group]
            self.stamps.append(header.fields.get("stamp"))
            self.tags.append(header.fields.get("group_tag"))

    def stamp(self, now_ns):
        return self.stamps.popleft()

    def group_tag(self):
        return self.tags.popleft()

    def flow(self, path_name):
        return self.last_flow

    def one_time_secret(self, bits):
        return self.secret


def one_time_secret(frame, without):
    """Recovers c from an Atomos frame and its twin with c = 0, whose sigmas differ by cH."""
    m = bytearray(bytes(pathval(frame))[:48])
    m[4] = 0
    h = int.from_bytes(hashlib.sha256(m).digest()[:20], "big") & ~1
    return abs(pathval(frame).sigma - pathval(without).sigma) // h


class Follower:
    """A node of the model that takes its choices from the frames that the program made."""

    def __init__(self, file):
        self.choices, self.twin_choices = Recorded(), Recorded()
        self.node = Node(file, self.choices)
        self.twin = Node(file, self.twin_choices)  # takes only Atomos, always with c = 0

    def make(self, action, group):
        """Calls action on the node to originate a packet or a group, with the choices in group."""
        if Atomos in pathval(group[0]):
            self.twin_choices.read(group)
            self.choices.secret = one_time_secret(group[0], *action(self.twin))
        self.choices.read(group)
        return action(self.node)

    def receive(self, frame, now_ns, atomos_by_name):
        if name := atomos_name(frame):
            for without in self.twin.receive(frame, now_ns):
                if name in atomos_by_name:
                    self.choices.secret = one_time_secret(atomos_by_name[name], without)
        return self.node.receive(frame, now_ns)

    def run(self, records, made):
        """Returns the frames that the model makes of a capture.

        The program's frames are in made.
        """
        atomos = {name: frame for frame in made if (name := atomos_name(frame))}
        frames = [f for r in records for f in self.receive(r.data, r.time_us * 1000, atomos)]
        return frames + self.node.flush(records[-1].time_us * 1000)


def atomos_name(frame):
    """Returns the SessionID and stamp that identify an Atomos packet, or None for others."""
    if bytes([1, ATOMOS]) not in frame[:70]:  # spares most frames Scapy's time
        return None
    header = Ether(frame).getlayer(Atomos)
    return header and (header.session_id, header.stamp)
