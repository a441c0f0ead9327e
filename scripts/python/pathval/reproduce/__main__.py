# SPDX-License-Identifier: BSD-3-Clause
"""Starts the experiments for 'python3 -m pathval.reproduce'."""

import sys

from .cli import main

sys.exit(main())
