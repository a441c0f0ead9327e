# SPDX-License-Identifier: BSD-3-Clause
"""Python for the pathval router suite: Scapy layers, a model of the nodes, and pv-replay."""
