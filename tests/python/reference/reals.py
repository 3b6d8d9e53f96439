"""The floating-point transforms, before clamping. Polynomials are read from the page itself."""

import ctypes
import math
import re
from pathlib import Path

import numpy as np

PAGE = (Path(__file__).parents[3] / "docs/bits.md").read_text()
POLYNOMIALS = {
    name: [float.fromhex(term) for term in terms.split()]
    for name, terms in re.findall(r"^(\w+_\d\d) =((?:\s+-?0x\S+)+)", PAGE, re.MULTILINE)
}


class Precision:
    def __init__(self, bits):
        self.bits, self.top = bits, 2 ** (bits - 1)
        self.type = np.float32 if bits == 32 else np.float64
        self.unit = self.type(2.0 ** (1 - bits))
        c_type = np.ctypeslib.as_ctypes_type(self.type)
        prototype = ctypes.CFUNCTYPE(c_type, c_type, c_type, c_type)
        fma = prototype(("fmaf" if bits == 32 else "fma", ctypes.CDLL("libm.so.6")))
        self.fma = np.vectorize(fma, [self.type])

    def real(self, integers):
        return integers.astype(np.int64).astype(self.type)

    def polynomial(self, name, x):
        *terms, total = POLYNOMIALS[f"{name}_{self.bits}"]
        for term in reversed(terms):
            total = self.fma(total, x, term)
        return total

    def split(self, x):
        m, exponent = np.frexp(x)
        doubled = m < self.type(math.sqrt(0.5))
        return np.where(doubled, m + m, m), doubled - exponent

    def join(self, g, h):
        return self.fma(self.real(h), math.log(2), self.fma(g * g, self.polynomial("LOG", g), g))

    def minus_log(self, x):
        m, h = self.split(x)
        return self.join(1 - m, h)

    def minus_log_of(self, w):
        n = w >> 1 | 1
        _, h = self.split(self.real(n) * self.unit)
        return self.join(self.real(self.top - (n << h.astype(object))) * self.unit, h)

    def fractions(self, w):
        n = w >> 1 | 1
        return self.real(n) * self.unit, self.real(self.top - n) * self.unit


F32, F64 = Precision(32), Precision(64)


def uniform(f, at, low, high):
    digits = 24 if f is F32 else 53
    u = f.real(at.words("uniform", f.bits) >> f.bits - digits) * f.type(2.0**-digits)
    start = f.type(low)
    start = float(np.nextafter(start, f.type(np.inf)) if float(start) < low else start)
    return f.fma(u, high - start, start)


def exponential(f, at, rate):
    return f.minus_log_of(at.words("exponential", f.bits)) * f.type(1 / rate)


def normal_pairs(f, at, pair, mean, scale):
    a, b = at.words("normal", f.bits, 2 * pair), at.words("normal", f.bits, 2 * pair + 1)
    radius = np.sqrt(f.minus_log_of(a)) * f.type(scale)
    radius = np.where(b & 1, -radius, radius)
    t = f.real((b ^ f.top) - f.top) * (f.type(math.pi / 4) * f.unit)
    c = f.fma(t * t, f.polynomial("COSINE", t * t), 1)
    s = f.fma(t * (t * t), f.polynomial("SINE", t * t), t)
    c, s = np.where(b & 2, s, c), np.where(b & 2, c, s)
    return f.fma(radius, c, mean.real), f.fma(radius, s, mean.imag)


def normal(f, at, mean, std):
    even, odd = normal_pairs(f, at, at.index // 2, complex(mean, mean), std * math.sqrt(2))
    return np.where(at.index % 2, odd, even)


def mills(x):
    q = 1 / (x + 4)
    return q * F64.polynomial("MILLS", F64.fma(q, -8, 1))


def depth(a, d):
    return F64.fma(d, F64.fma(d, 0.5, a), F64.minus_log(mills(a + d) * (1 / mills(a))))


def beyond(a, d):
    if d > 100 or (x := float(depth(a, d))) > 700:
        return 0.0
    h = math.floor(x * float.fromhex("0x1.71547652b82fep0") + 0.5)
    rest = F64.fma(h, float.fromhex("0x1.abc9e3b39803fp-56"), F64.fma(h, math.log(2), -x))
    return math.ldexp(F64.polynomial("EXP", rest), -h)


def central(w, below, above, mass):
    n, m = w >> 1 | 1, F32.type(mass) * F32.unit
    e = F32.minus_log(F32.fma(F32.real(n), m, below) * F32.fma(F32.real(F32.top - n), m, above))
    t = F32.fma(F32.real(n - F32.top // 2), m, (below - above) / 2)
    tail = F32.polynomial("TAIL", np.sqrt(np.abs(e)) - 3.5)
    return t * np.where(e <= 5, F32.polynomial("CENTRE", e - 2.5), tail)


def from_anchor(a, lower, upper):
    e, r = F64.minus_log(np.minimum(lower, upper)), 1 / (1 / mills(a))
    d = (e * r + e * r) / (1 + np.sqrt(F64.fma(e * r, 1.75 * r, 1)))
    for _ in range(3):
        ratio, miss = mills(d + a), e - depth(a, d)
        d = F64.fma(miss * ratio, F64.fma(miss, F64.fma(d + a, ratio, -1) * 0.5, 1), d)
    return np.where(lower < upper, -d, d)


def trunc_normal(f, at, mean, std, low, high):
    start, end, width = (low - mean) / std, (high - mean) / std, (high - low) / std
    u, v = F64.fractions(at.words("trunc_normal", 64))
    if width * max(1, -start, end) <= 2**-20:
        return F64.fma(F64.fma(u * v, (start + end) * width * -0.25, u), high - low, low)
    below, above = (beyond(0, x) if x >= 0 else 2 - beyond(0, -x) for x in (-start, end))
    a, shift, mass = 0, mean, 2 - (below + above)
    if f is F32 and mass >= 0.5:
        return F32.fma(central(at.words("trunc_normal", 32), below, above, mass), std, mean)
    if start >= 0:
        a, shift, below, above = start, low, math.inf, beyond(start, width)
        mass = 1 - above
    elif end <= 0:
        a, shift, below, above = -end, high, beyond(-end, width), math.inf
        mass = 1 - below
    return F64.fma(from_anchor(a, F64.fma(u, mass, below), F64.fma(v, mass, above)), std, shift)
