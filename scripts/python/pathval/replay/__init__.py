# SPDX-License-Identifier: BSD-3-Clause
"""pv-replay: sends a capture through a lab's real nodes, and reports what became of it.

Its flags and its JSON report are stable. Its modules are no API, and may change.
"""
