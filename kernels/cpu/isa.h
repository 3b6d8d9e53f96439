/* Chooses the instruction set, once, from the processor and SEEDD_ISA. */
#pragma once

/* In rising order of preference. */
enum isa {
    ISA_SCALAR,
    ISA_NEON,
    ISA_AVX2,   /* with FMA and F16C */
    ISA_AVX512, /* F, BW, DQ and VL */
    ISA_COUNT
};

const char *isa_name(enum isa isa);
bool isa_supported(enum isa isa);

/* ISA_COUNT if SEEDD_ISA names nothing that this processor runs. */
enum isa isa_selected(void);
