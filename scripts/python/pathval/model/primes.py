# SPDX-License-Identifier: BSD-3-Clause
"""Computes the public and the secret primes of Atomos."""

import math
from functools import cache, lru_cache
from itertools import count

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from .crypto import be, number, sha256

RSA_EXPONENT = 65537
_SMALL_ODD_NUMBERS = math.lcm(*range(3, 10000, 2))


def _pi_shifted(bits: int) -> int:
    """Returns the integer part of pi times 2**bits, by Machin's formula."""
    guard = 32

    def arccot(x: int) -> int:
        total, power, k = 0, (1 << bits + guard) // x, 0
        while power:
            total += (-1) ** k * (power // (2 * k + 1))
            power, k = power // (x * x), k + 1
        return total

    return 16 * arccot(5) - 4 * arccot(239) >> guard


@cache
def group_prime(bits: int, j: int) -> int:
    """Returns a group's public prime, which is built from the digits of pi and the offset j."""
    return (1 << bits) - (1 << bits - 64) - 1 + (_pi_shifted(bits - 130) + j << 64)


def _is_prime(candidate: int) -> bool:
    # Fermat's test is enough for large numbers that nobody has chosen.
    return math.gcd(candidate, _SMALL_ODD_NUMBERS) == 1 and all(
        pow(base, candidate - 1, candidate) == 1 for base in (2, 3, 5)
    )


@lru_cache(maxsize=4096)
def secret_prime(epoch_key: bytes, bits: int) -> int:
    """Returns the first suitable prime in a stream of candidates that the key determines."""
    key = sha256(epoch_key, be(bits, 2))

    def candidate(j: int) -> int:
        # This library's nonce starts with the block counter.
        stream = Cipher(algorithms.ChaCha20(key, bytes(8) + be(j, 8)), None).encryptor()
        start = stream.update(bytes(-(-bits // 8)))
        return number(be((start[0] | 0xF0) >> -bits % 8, 1) + start[1:]) | 1

    return next(c for c in map(candidate, count()) if c % RSA_EXPONENT != 1 and _is_prime(c))
