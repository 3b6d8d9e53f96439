"""Masks, integers in a range and permutations."""

from fractions import Fraction

import numpy as np


def events(at, kind, p):
    return at.words(kind, 16) * 2**48 + (at.further(kind) >> 16) < int(Fraction(p) * 2**64)


def randint(at, low, high):
    span = high - low
    if span <= 2**24:
        return low + (span * (at.words("randint", 32) * 2**64 + at.further("randint")) >> 96)
    bits = 64 if span < 2**32 else 128
    return low + (span * at.words("randint", bits) >> bits)


def permutation(at, n):
    last = max(n - 1, 15)
    right_bits = 32 if last.bit_length() == 63 else last.bit_length() // 2
    size = (last >> right_bits) + 1

    def hash_below(size, x, k):
        y = (x ^ k % 2**32) * 0xD2511F53 % 2**32
        return (y ^ y >> 15) * 0xCD9E8D57 % 2**32 * size >> 32

    def entry(position, block):
        k0, k1, k2, k3 = ((block >> 32 * i) % 2**32 for i in range(4))
        while True:
            left, right = divmod(position, 2**right_bits)
            for turn in range(8 if right_bits > 24 else max(4, -(-32 // right_bits))):
                left += hash_below(size, right, k0 + turn * (k1 | 1))
                left %= size
                right += hash_below(2**right_bits, left, k2 + turn * (k3 | 1))
                right %= 2**right_bits
            position = left * 2**right_bits + right
            if position < n:
                return position

    return np.frompyfunc(entry, 2, 1)(at.index, np.array(at.block("permutation", n), object))
