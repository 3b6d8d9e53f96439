"""Prints the polynomials of coefficients.h, with their errors. Needs mpmath.

The bits are defined by the printed numbers, not by this script, which shows where they come from.
"""

from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 400
Function = Callable[[mp.mpf], mp.mpf]
NODES = 120


def fit(
    target: Function, weight: Function, low: mp.mpf, high: mp.mpf, terms: int, precision: int
) -> tuple[list[float], float]:
    """Weighted least squares on Chebyshev nodes, fitted again after rounding each term."""
    angles = [mp.pi * (i + mp.mpf(0.5)) / NODES for i in range(NODES)]
    nodes = [(low + high) / 2 + (high - low) / 2 * mp.cos(angle) for angle in angles]
    columns = [[weight(x) * x**power for x in nodes] for power in range(terms)]
    rest = [weight(x) * target(x) for x in nodes]
    gram = mp.matrix([[mp.fdot(a, b) for a in columns] for b in columns])
    found = []
    for power in range(terms):
        right = mp.matrix([mp.fdot(column, rest) for column in columns[power:]])
        exact = mp.lu_solve(gram[power:, power:], right)[0]
        with mp.workprec(precision):
            rounded = +exact
        found.append(float(rounded))
        rest = [value - rounded * term for value, term in zip(rest, columns[power], strict=True)]
    return found, float(max(map(abs, rest)) * 2**precision)


def relative(target: Function) -> tuple[Function, Function]:
    return target, lambda x: 1 / target(x)


def quantile_ratio(w: mp.mpf) -> mp.mpf:
    t = mp.sqrt(-mp.expm1(-w))
    return mp.sqrt(2) * mp.erfinv(t) / t


def scaled_mills_ratio(y: mp.mpf) -> mp.mpf:
    x = 8 / (1 - y) - 4
    return (x + 4) * mp.ncdf(-x) / mp.npdf(x)


def main() -> None:
    root, quarter = mp.sqrt(2), (mp.pi / 4) ** 2
    log = (lambda g: (-mp.log1p(-g) - g) / g**2, abs, 1 - root, 1 - 1 / root)
    sine = (lambda s: (mp.sinc(mp.sqrt(s)) - 1) / s, abs, 0, quarter)
    cosine = (lambda s: (mp.cos(mp.sqrt(s)) - 1) / s, abs, 0, quarter)
    centre = (*relative(lambda v: quantile_ratio(v + 2.5)), -2.5, 2.5)
    tail = (*relative(lambda v: quantile_ratio((v + 3.5) ** 2)), -1.27, 1.2)
    for name, problem, terms, precision in [
        ("LOG_32", log, 8, 24),
        ("SINE_32", sine, 3, 24),
        ("COSINE_32", cosine, 3, 24),
        ("CENTRE_32", centre, 9, 24),
        ("TAIL_32", tail, 12, 24),
        ("LOG_64", log, 20, 53),
        ("SINE_64", sine, 6, 53),
        ("COSINE_64", cosine, 7, 53),
        ("MILLS_64", (*relative(scaled_mills_ratio), -1, 1), 24, 53),
        ("EXP_64", (*relative(mp.exp), -0.35, 0.35), 12, 53),
    ]:
        found, error = fit(*problem, terms, precision)
        digits = [value.hex().replace("0000000p", "p") for value in found]
        print(f"#define {name} {', '.join(digits)} /* {error:.2f} half-ulp */")


if __name__ == "__main__":
    main()
