"""`seedctl draw` gives the library's values."""

import io
import json
import os
import pty
import resource
import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import seedd

SEEDCTL = Path(os.environ["SEEDD_BUILD"]).resolve() / "client/cli/seedctl"


def command(line, *more):
    return [SEEDCTL, "draw", *shlex.split(line), *more]


def run(line, *more, **options):
    return subprocess.run(
        command(line, *more), capture_output=True, timeout=60, check=False, **options
    )


def output(line, *more):
    result = run(line, *more)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def array(line, *more):
    return np.load(io.BytesIO(output(line, *more, "--format", "npy")))


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def normal(shape, **options):
    return seedd.Generator(7).normal_(np.empty(shape, np.float32), **options)


@pytest.mark.parametrize(
    ("line", "dtype", "draw"),
    [
        ("bits", np.int32, lambda g, x: g.bits_(x)),
        ("bits --dtype int16", np.int16, lambda g, x: g.bits_(x)),
        ("uniform --low -1 --high 3 --dtype f16", np.float16, lambda g, x: g.uniform_(x, -1, 3)),
        ("uniform --high 1e-4 --dtype f16", np.float16, lambda g, x: g.uniform_(x, 0, 1e-4)),
        ("normal --std 2 --dtype torch.float64", np.float64, lambda g, x: g.normal_(x, 0, 2)),
        ("normal --dtype complex64", np.complex64, lambda g, x: g.normal_(x)),
        (
            "normal --mean 1 --mean-imaginary -2 --dtype complex128",
            np.complex128,
            lambda g, x: g.normal_(x, 1 - 2j),
        ),
        ("Trunc-Normal --low -inf", np.float32, lambda g, x: g.trunc_normal_(x, a=-np.inf)),
        ("exponential --rate 3", np.float32, lambda g, x: g.exponential_(x, 3)),
        ("bernoulli --p .25", np.uint8, lambda g, x: g.bernoulli_(x, 0.25)),
        ("randint --low -5 --high 2^62", np.int64, lambda g, x: g.randint_(x, -5, 2**62)),
        ("dropout --p 0.3", np.float32, lambda g, x: g.dropout(np.ones_like(x), 0.3, out=x)),
        ("xavier_uniform --gain 2", np.float32, lambda g, x: g.xavier_uniform_(x, 2)),
        ("kaiming_normal_fan_out", np.float32, lambda g, x: g.kaiming_normal_(x, mode="fan_out")),
    ],
)
def test_every_format_holds_the_librarys_values(line, dtype, draw):
    generator = seedd.Generator(2**63 + 5, "layer 1")
    generator.offset = 3 * 2**24 + 2
    expected = draw(generator, np.empty((7, 13), dtype))
    line += f" --seed {2**63 + 5} --stream 'layer 1' --step 3 --offset 2 --shape 7x13"
    same(array(line), expected)
    assert output(line, "--format", "raw") == expected.tobytes()
    same(np.loadtxt(io.BytesIO(output(line)), dtype), expected)
    parsed = json.loads(output(line, "--json"))
    values = np.array(parsed["values"], expected.real.dtype).view(dtype)
    same(values.reshape(parsed["shape"]), expected)


def test_bf16_is_widened_for_numpy():
    line = "round --value 1.002 --seed 7 --shape 1000"
    values = array(line)
    assert set(values) == {1, 1 + 2**-7}
    assert 200 < np.count_nonzero(values > 1) < 312
    same(np.loadtxt(io.BytesIO(output(line)), np.float32), values)


@pytest.mark.parametrize("shape", [(), (0, 3), (200_003,), (3, 70_001), (5, 300, 301)])
def test_pieces_join_up(shape):
    same(array("normal --seed 7 --shape", str(shape)), normal(shape))


@pytest.mark.parametrize("index", ["2:5", ":,-3:", "[4, 1:-1]", "-1,-1,-1", "3:3", "1:,:,100:"])
def test_slices_are_numpys(index):
    expected = eval(f"whole[{index.strip('[]')}]", {"whole": normal((6, 200, 300))})
    same(array("normal --seed 7 --shape 6x200x300 --slice", index), expected)


def test_a_slice_of_a_huge_tensor_costs_only_itself():
    expected = normal((1, 4), shard=seedd.Shard((2**20, 2**40), (2**20 - 1, 2**34)))
    same(array(f"normal --seed 7 --shape 2^20x2**40 --slice -1:,2^34:{2**34 + 4}"), expected)


def test_rows_add_a_first_axis():
    ids = np.array([9, *range(100, 70_000), 2**64 - 1, 9], np.uint64)
    line = f"normal --seed 7 --rows '9, 100:7e4, 5:5, {2**64 - 1}, 9' --shape 3 --slice 1:"
    same(array(line), normal((len(ids), 3), rows=ids)[:, 1:])


def test_permutations():
    same(array("randperm --seed 7 --shape 100_000"), seedd.Generator(7).randperm(100_000))
    same(
        array("randperm --seed 7 --shape 9 --rows 4,2"), seedd.Generator(7).randperm(9, rows=[4, 2])
    )
    tail = seedd.Generator(7).permutation(2**63)[-5:]
    same(array("permutation --seed 7 --shape 2^63 --slice -5:"), tail)


def test_the_torch_engine():
    assert output("randperm --engine torch-cpu --seed 42 --shape 10").split() == (
        b"2 6 1 8 4 5 0 9 3 7".split()
    )
    ones = np.ones(100_000, np.float32)
    expected = seedd.Generator(42, engine="torch-cpu").dropout(ones, 0.5, out=ones)
    same(array("dropout --engine torch-cpu --seed 42 --shape 1e5"), expected)
    expected = seedd.Generator(42, engine="torch-cpu").randperm(100_000)
    same(array("randperm --engine torch-cpu --seed 42 --shape 1e5"), expected)


def test_coordinates_give_a_ranks_values(job_name):
    job = seedd.join(job_name, seed=7, mesh={"dp": 1, "tp": 1}, rank=0, world_size=1)
    expected = job.stream("noise", varies=["dp", "tp"]).normal_(np.empty(8, np.float32))
    job.close()
    line = "normal --seed 7 --shape 8"
    same(array(line, "--stream", "noise", "--at", "tp=0, dp=0"), expected)
    for other in (["--stream=noise", "--at=tp=0,dp=1"], ["--stream=noise"], ["--lease=noise"]):
        assert not np.isin(array(line, *other), expected).any()


@pytest.mark.parametrize(
    "shape",
    ["10X4", "10,4", " 10 4 ", "(10, 4,)", "torch.Size([10, 4])", "1e1 \u00d7 2^2", "1_0*2**2"],
)
def test_shapes_as_people_type_them(shape):
    assert array("normal --seed 7 --shape", shape).shape == (10, 4)


@pytest.mark.parametrize("seed", ["2_500", "2.5e3", "0x9C4", "+02500", "50^2", "2500.0"])
def test_numbers_as_people_type_them(seed):
    assert output("bits --shape 4 --seed", seed) == output("bits --shape 4 --seed 2500")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--seed 1 --shape 2", "name a kind"),
        ("gauss --seed 1 --shape 2", '"gauss"'),
        ("normal --shape 2", "--seed"),
        ("normal --seed 1", "--shape"),
        ("normal --seed -1 --shape 2", "negative"),
        ("normal --seed 2^64 --shape 2", "64 bits"),
        ("normal --seed 1.5 --shape 2", "whole number"),
        ("normal --seed 1 --seed 2 --shape 2", "twice"),
        ("normal --seed 1 --shape 2 3", "quote"),
        ("normal --seed 1 --shape 1,000", "1_000"),
        ("normal --seed 1 --shape 3x", "not a shape"),
        ("normal --seed 1 --shape 3x-4", "not a shape"),
        ("normal --seed 1 --shape ''", "empty"),
        ("normal --seed 1 --shape 2^63", "shorter"),
        ("normal --seed 1 --shape 1x1x1x1x1x1x1x1 --rows 1", "7 axes"),
        ("normal --seed 1 --shape 2 --p 0.5", "takes no --p"),
        ("normal --seed 1 --shape 2 --std nan", "nan"),
        ("normal --seed 1 --shape 2 --std 0,5", "not a number"),
        ("normal --seed 1 --shape 2 --dtype i32", "i32"),
        ("normal --seed 1 --shape 2 --dtype f8", '"f8"'),
        ("normal --seed 1 --shape 2 --colour", "--colour"),
        ("normal --seed 1 --shape 4 --slice 0:5", "outside"),
        ("normal --seed 1 --shape 4 --slice 4", "past the last"),
        ("normal --seed 1 --shape 4 --slice 3:1", "before it starts"),
        ("normal --seed 1 --shape 4 --slice ::2", "START:END"),
        ("normal --seed 1 --shape 4 --slice 1,1", "more axes"),
        ("normal --seed 1 --shape 4 --rows 5:1", "before it starts"),
        ("normal --seed 1 --shape 4 --at dp", "AXIS=COORDINATE"),
        ("normal --seed 1 --shape 4 --at dp=0,dp=1", "twice"),
        ("normal --seed 1 --shape 4 --step 1 --offset 2^24", "2^24"),
        ("normal --seed 1 --shape 4 --endless", "standard output"),
        ("uniform --seed 1 --shape 4 --engine torch-cpu --offset 1", "sequential"),
        ("randint --seed 1 --shape 2", "needs --high"),
        ("randperm --seed 1 --shape 2x2", "one number"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(line, words, tmp_path):
    result = run(line, "-o", tmp_path / "out.npy")
    assert result.returncode == 2
    assert words in result.stderr.decode()
    assert not result.stdout
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("normal --seed 1 --shape 2^40x2^40", 2, "overflows"),
        ("normal --seed 1 --shape 4 --engine torch-cpu", 1, "cannot reproduce"),
    ],
)
def test_a_draw_that_the_library_cannot_make_writes_nothing(line, code, words):
    result = run(line, "--format", "npy")
    assert (result.returncode, result.stdout) == (code, b"")
    assert words in result.stderr.decode()


def test_a_file_is_replaced_through_its_link_and_keeps_its_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link.npy"
    target.touch(0o640)
    link.symlink_to(target)
    output("normal --seed 7 --shape 3x4 -o", link)
    same(np.load(target), normal((3, 4)))
    assert target.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [link, target]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.npy"
    path.write_text("old")
    result = run(
        "normal --seed 7 --shape 1e6 -o",
        path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert result.returncode == 1
    assert f"cannot write {path}: File too large" in result.stderr.decode()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_an_interrupted_write_leaves_no_file(tmp_path):
    with subprocess.Popen(command("normal --seed 7 --shape 1e8 -o", tmp_path / "out")) as process:
        while process.poll() is None and not os.listdir(tmp_path):
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not os.listdir(tmp_path)


def test_endless_output_runs_through_the_offsets_until_its_reader_leaves():
    generator = seedd.Generator(7)
    expected = b"".join(generator.bits_(np.empty(5, np.int32)).tobytes() for _ in range(3))
    line = "bits --seed 7 --shape 5 --endless"
    with subprocess.Popen(command(line), stdout=subprocess.PIPE) as process:
        assert process.stdout.read(len(expected)) == expected
    assert process.returncode == 0


def test_memory_does_not_grow_with_the_output():
    with subprocess.Popen(command("bits --seed 7 --endless"), stdout=subprocess.PIPE) as process:
        for _ in range(128):
            assert len(process.stdout.read(2**20)) == 2**20
        status = Path(f"/proc/{process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 64 * 1024
    assert process.returncode == 0


def test_binary_output_is_kept_off_a_terminal():
    ends = pty.openpty()
    result = run("bits --seed 7 --shape 4 --format raw -o", os.ttyname(ends[1]))
    for end in ends:
        os.close(end)
    assert b"terminal" in result.stderr
    assert result.returncode == 2
