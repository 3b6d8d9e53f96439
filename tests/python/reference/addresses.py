"""Keys, indices and random words."""

import math

import numpy as np
import xxhash

KINDS = ["bits", "uniform", "normal", "trunc_normal", "exponential", "bernoulli", "dropout"]
KINDS += ["randint", "round", "permutation"]


def stream_key(seed, name, coordinates=None):
    def num(x):
        return x.to_bytes(8, "little")

    def text(s):
        return num(len(s.encode())) + s.encode()

    axes = sorted((coordinates or {}).items(), key=lambda axis: axis[0].encode())
    message = text("seedd stream 1") + num(seed) + text(name) + num(len(axes))
    return xxhash.xxh3_128_intdigest(message + b"".join(text(a) + num(c) for a, c in axes))


def philox(k, a, b):
    """On Python integers, or arrays of them."""
    key = [k % 2**32, k >> 32]
    x = [a % 2**32, a >> 32, b % 2**32, b >> 32]
    for _ in range(10):
        p, q = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [q >> 32 ^ x[1] ^ key[0], q % 2**32, p >> 32 ^ x[3] ^ key[1], p % 2**32]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return x[0] | x[1] << 32 | x[2] << 64 | x[3] << 96


class Addresses:
    """The elements of one draw, in row-major order."""

    def __init__(self, key, offset, shape, global_shape=None, origin=None, rows=None):
        self.key, self.offset, self.has_rows = key, offset, rows is not None
        axes = len(shape)
        local = np.indices(shape).reshape(axes, -1)
        place = local.astype(object) + np.array(origin or [0] * axes, object)[:, None]
        if rows is None:
            self.row = 0
            weights = [math.prod((global_shape or shape)[axis + 1 :]) for axis in range(axes)]
        else:
            self.row = np.array(rows, object)[local[0]]
            bits, spare = divmod(64, max(axes - 1, 1))
            weights = [0, *[2 ** (spare + bits * n) if n else 1 for n in range(axes - 1)][::-1]]
        self.index = sum(weight * axis for weight, axis in zip(weights, place, strict=True))

    def block(self, kind, number, for_ties=False):
        tag = KINDS.index(kind) + 1 + 256 * self.has_rows + 512 * for_ties
        row_shift, k = divmod(philox(self.key % 2**64, self.offset, self.key >> 64 ^ tag), 2**64)
        return philox(k, number, (self.row + row_shift) % 2**64)

    def words(self, kind, bits, index=None):
        index = self.index if index is None else index
        per_block = 128 // bits
        return (self.block(kind, index // per_block) >> index % per_block * bits) % 2**bits

    def further(self, kind):
        return self.block(kind, self.index, for_ties=True) % 2**64
