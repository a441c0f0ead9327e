# SPDX-License-Identifier: BSD-3-Clause
"""Starts pv-replay for 'python3 -m pathval.replay'."""

import sys

from .cli import main

sys.exit(main())
