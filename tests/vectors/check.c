/* Checks the frozen vectors on every instruction set at hand. It needs no test framework, so that
 * it cross-builds. */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/dtype.h"
#include "tests/vectors/cases.h"

static bool matches(size_t number, struct cpu_choice choice) {
    const struct draw_case *c = &draw_cases[number];
    uint64_t hash = 0;
    seedd_status status = vector_hash(c, case_draw, &choice, &hash);
    if (status == SEEDD_OK && hash == c->frozen_hash)
        return true;
    printf("case %zu, %s in %s, on %s in %d parts: 0x%016" PRIx64 " %s\n", number,
           kind_name(c->distribution.kind), dtype_name(c->dtype), isa_name(choice.isa),
           choice.parts, hash, status == SEEDD_OK ? "differs" : seedd_error_message());
    return false;
}

int main(void) {
    int failed = 0;
    int passed = 0;
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        printf("%s: %s\n", isa_name(isa), isa_supported(isa) ? "checking" : "not at hand");
        for (size_t i = 0; isa_supported(isa) && i < draw_case_count; i++) {
            bool good = matches(i, (struct cpu_choice){isa, 1 + (int)(i + isa) % 3, i % 2});
            passed += good;
            failed += !good;
        }
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed > 0;
}
