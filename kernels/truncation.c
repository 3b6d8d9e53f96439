/* These constants enter the bits, so they too avoid libm's approximations. */
#define REAL_BITS 64

#include "kernels/truncation.h"

#include "kernels/transforms/trunc_anywhere.h"

static double exp_minus(double x) {
    const double series[] = {EXP_64};
    if (x > 700)
        return 0;
    double halvings = floor(x * 0x1.71547652b82fep0 + 0.5);
    double rest = fma(halvings, 0x1.abc9e3b39803fp-56, fma(halvings, 0x1.62e42fefa39efp-1, -x));
    return ldexp(polynomial(rest, series, TERMS(series)), -(int)halvings);
}

static void set_anchor(struct parameters *p, double anchor) {
    p->anywhere.anchor = anchor;
    p->anywhere.anchor_hazard = 1 / mills_ratio(anchor);
}

/* The share of the anchor's tail that lies more than `distance` beyond it. */
static double share_beyond(const struct parameters *p, double distance) {
    if (distance > 100)
        return 0;
    return exp_minus(tail_depth(p, distance, mills_ratio(p->anywhere.anchor + distance)));
}

/* Twice the normal's mass above z, while the anchor is 0. */
static double twice_above(const struct parameters *p, double z) {
    return z >= 0 ? share_beyond(p, z) : 2 - share_beyond(p, -z);
}

static void prepare_one_side(const struct distribution *d, bool upper, double anchor, double width,
                             struct parameters *p) {
    set_anchor(p, anchor);
    double beyond = share_beyond(p, width);
    p->shift = upper ? d->low : d->high;
    p->anywhere.mass = 1 - beyond;
    p->anywhere.below = upper ? INFINITY : beyond;
    p->anywhere.above = upper ? beyond : INFINITY;
}

const char *truncation_prepare(const struct distribution *d, struct recipe *recipe) {
    struct parameters *p = &recipe->parameters;
    double from = (d->low - d->mean) / d->std;
    double to = (d->high - d->mean) / d->std;
    double width = (d->high - d->low) / d->std;
    if (from > 0x1p500 || to < -0x1p500)
        return "the bounds lie more than 2^500 standard deviations from the mean";

    recipe->transform = TRANSFORM_trunc_anywhere;
    if (width * larger(1, larger(-from, to)) <= 0x1p-20) {
        p->anywhere.narrow = true;
        p->anywhere.tilt = (from + to) * width * -0.25;
        p->shift = d->low;
        p->scale = d->high - d->low;
        return nullptr;
    }

    p->shift = d->mean;
    p->scale = d->std;
    set_anchor(p, 0);
    double below = twice_above(p, -from);
    double above = twice_above(p, to);
    double mass = 2 - (below + above);
    if (recipe->dtype != SEEDD_F64 && mass >= 0.5) {
        recipe->transform = TRANSFORM_trunc_central;
        p->central.mass = mass;
        p->central.below = below;
        p->central.above = above;
        p->central.balance = (below - above) / 2;
    } else if (from >= 0 || to <= 0) {
        prepare_one_side(d, from >= 0, from >= 0 ? from : -to, width, p);
    } else {
        p->anywhere.mass = mass;
        p->anywhere.below = below;
        p->anywhere.above = above;
    }
    return nullptr;
}
