# SPDX-License-Identifier: BSD-3-Clause
"""Runs experiments on the benchmark and the simulator, and writes tables, plots and a report."""
