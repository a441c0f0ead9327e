# SPDX-License-Identifier: BSD-3-Clause
"""Reruns the papers' experiments with pv-trafficgen bench, and writes tables, plots and a page."""
