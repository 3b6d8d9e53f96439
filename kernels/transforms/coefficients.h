/* Polynomials, constant term first. They are part of the bits; see fit_coefficients.py. */
#pragma once

#define LOG_32                                                                                     \
    0x1.fffff6p-2, 0x1.5556fap-2, 0x1.0005c4p-2, 0x1.98d2e8p-3, 0x1.532f90p-3, 0x1.3156dap-3,      \
        0x1.26150cp-3, 0x1.69412cp-4
#define SINE_32 -0x1.555546p-3, 0x1.11077ep-7, -0x1.9956b6p-13
#define COSINE_32 -0x1.ffffb8p-2, 0x1.553f60p-5, -0x1.646e30p-10
#define CENTRE_32                                                                                  \
    0x1.0fc8bep+1, 0x1.652c88p-2, -0x1.83359ap-8, -0x1.d0caecp-10, 0x1.4441f2p-12,                 \
        -0x1.a091e0p-18, -0x1.4ffa98p-18, 0x1.04741ap-21, 0x1.633622p-25
#define TAIL_32                                                                                    \
    0x1.2de4cap+2, 0x1.6cb4dep+0, 0x1.2fac06p-8, -0x1.7ec6a0p-9, 0x1.95faf6p-10, -0x1.f237e0p-11,  \
        0x1.3c8d52p-11, -0x1.63aae0p-12, 0x1.f36d16p-14, 0x1.646be2p-17, -0x1.bfdc88p-16,          \
        0x1.b05688p-18
#define LOG_64                                                                                     \
    0x1.0000000000004p-1, 0x1.5555555555527p-2, 0x1.fffffffffd9bdp-3, 0x1.999999999fd28p-3,        \
        0x1.55555557065a8p-3, 0x1.2492492306a39p-3, 0x1.fffffee7eb172p-4, 0x1.c71c7181a6cd4p-4,    \
        0x1.9999ca9819f58p-4, 0x1.745d500f1161ep-4, 0x1.5550604e7f56ap-4, 0x1.3b09faee23ea1p-4,    \
        0x1.24dc6e0f54bd6p-4, 0x1.11e0cf396b603p-4, 0x1.fb7f1dd1aa9e8p-5, 0x1.cf58fab2a27cdp-5,    \
        0x1.d0a21fe380e88p-5, 0x1.0b9cd67d8e806p-4, 0x1.edacbc8ae4e04p-5, 0x1.af356ef9de654p-6
#define SINE_64                                                                                    \
    -0x1.5555555555548p-3, 0x1.111111110f77ep-7, -0x1.a01a019bf8228p-13, 0x1.71de35650a32ap-19,    \
        -0x1.ae5e597db57c2p-26, 0x1.5d8fb827e3d03p-33
#define COSINE_64                                                                                  \
    -0x1.000000p-1, 0x1.555555555554bp-5, -0x1.6c16c16c1504cp-10, 0x1.a01a019c97a13p-16,           \
        -0x1.27e4f7f911e6ap-22, 0x1.1ee9e17e6b4ccp-29, -0x1.8fa9a7413e865p-37
#define MILLS_64                                                                                   \
    0x1.e4aa012912ddep+0, -0x1.8615d9b491666p+0, 0x1.f0d9856bc3ba7p-1, -0x1.dec30ee6785d1p-2,      \
        0x1.360ce26018245p-3, -0x1.35aa3c9644b7dp-6, -0x1.1dcfea6f21b52p-7, 0x1.0be6d6ac839fap-8,  \
        0x1.5e7b0dd1e5bbap-12, -0x1.2fb44153dd277p-11, -0x1.40ebe7d412daap-18,                     \
        0x1.7181926a50f84p-14, 0x1.e10ae7507c69dp-20, -0x1.f22eb1f7280e4p-17,                      \
        -0x1.a4e79d76514efp-20, 0x1.59a3af39bcd7ap-19, 0x1.6534b413b1e0ep-21,                      \
        -0x1.b5e01e1777859p-22, -0x1.aae8b45b058f5p-23, 0x1.acc994b3f2986p-25,                     \
        0x1.5eb93c2c33d1bp-25, -0x1.ea5de78a614b5p-29, -0x1.29d3887247757p-28,                     \
        0x1.26c0d4399d876p-34
#define EXP_64                                                                                     \
    0x1.000000p+0, 0x1.000000p+0, 0x1.000000000000dp-1, 0x1.555555555550fp-3,                      \
        0x1.555555554f853p-5, 0x1.1111111122500p-7, 0x1.6c16c1874c158p-10, 0x1.a01a0148f71d0p-13,  \
        0x1.a0199230f2bc1p-16, 0x1.71dedd88e8acdp-19, 0x1.28b453ba1d65ep-22, 0x1.adf708f81c34cp-26
