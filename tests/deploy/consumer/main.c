/* A program outside the project. Prints what `seedctl draw bits --seed 42` does. */
#include <inttypes.h>
#include <seedd.h>
#include <stdio.h>

int main(void) {
    int32_t bits;
    seedd_tensor tensor = {.data = &bits, .dtype = SEEDD_I32, .ndim = 1, .shape = {1}};
    seedd_generator *generator;
    if (seedd_generator_create(42, nullptr, &generator) ||
        seedd_generator_bits(generator, &tensor, nullptr))
        return fprintf(stderr, "%s\n", seedd_error_message()), 1;
    printf("%" PRId32 "\n", bits);
    seedd_generator_close(generator);
}
