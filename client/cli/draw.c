#include "client/cli/commands.h"
#include "client/cli/draw_order.h"
#include "client/cli/draw_pieces.h"

static const char details[] =
    "Kinds, with their default dtype and parameters:\n"
    "  bits          i32\n"
    "  uniform       f32   --low 0 --high 1\n"
    "  normal        f32   --mean 0 --mean-imaginary 0 --std 1\n"
    "  trunc_normal  f32   --mean 0 --std 1 --low -2 --high 2\n"
    "  exponential   f32   --rate 1\n"
    "  bernoulli     u8    --p 0.5\n"
    "  randint       i64   --low 0 --high N\n"
    "  dropout       f32   --p 0.5, applied to ones\n"
    "  round         bf16  --value X, the f32 to round stochastically\n"
    "  randperm, permutation: i64, with the length as --shape\n"
    "  xavier_uniform, xavier_normal: f32, --gain 1\n"
    "  kaiming_uniform, kaiming_normal, each also with _fan_out: f32, --gain is sqrt(2)\n\n"
    "  --seed N       the job's seed\n"
    "  --stream NAME  the stream (default: \"default\"); --lease NAME for a lease\n"
    "  --at dp=1,tp=0 the rank's coordinate on each axis that the stream varies over;\n"
    "                 a job's default stream varies over all of them\n"
    "  --offset N     which draw (default: 0); with --step N, counted from that step\n"
    "  --shape 3x4    the whole tensor's shape; with --rows, one sample's\n"
    "  --slice 0:2,-1 a part of that shape, as in NumPy but without strides\n"
    "  --rows 7,9:12  sample ids, which add a first axis\n"
    "  --dtype TYPE   f32, f64, f16, bf16, complex64, complex128, i64, i32, i16 or u8\n"
    "  --engine NAME  philox (default) or torch-cpu\n"
    "  --format NAME  text, json, npy or raw (default: npy for a .npy file, else text)\n"
    "  -o, --output FILE  replaced only once all is written\n"
    "  --endless      go on through the following offsets, by default as raw bytes\n";

static seedd_status run(struct invocation *invocation) {
    struct order order;
    seedd_status status = order_read(&order, invocation);
    if (status == SEEDD_OK)
        status = pieces_write(&order);
    order_free(&order);
    return status;
}

const struct command draw_command = {"draw", "KIND --seed N --shape SHAPE [OPTION]...",
                                     "Write the values of a draw or a slice, without a daemon",
                                     details, run};
