"""What the extension accepts as an array, and what it refuses."""

import array
import ctypes
import sys

import numpy as np
import pytest

import seedd


class DLPackOnly:
    def __init__(self, x):
        self.x = x

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()


class OldDLPackOnly(DLPackOnly):
    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


def uniform(x):
    return seedd.Generator(3).uniform_(x)


@pytest.mark.parametrize("wrap", [lambda x: x, memoryview, DLPackOnly, OldDLPackOnly])
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x.T,
        lambda x: x[1:5:2, ::-3],
        lambda x: x[:, None, 2],
        lambda x: x[2, 3, ...],
        lambda x: x[:0],
    ],
)
def test_a_view_gets_the_values_of_its_shape_and_nothing_else_changes(wrap, view):
    base = np.full((6, 10), -1, np.float32)
    x = view(base)
    references = sys.getrefcount(x)
    uniform(wrap(x))
    assert np.array_equal(x, uniform(np.empty(x.shape, x.dtype)))
    assert (base != -1).sum() == x.size
    assert sys.getrefcount(x) == references


def test_buffers_that_are_not_numpy():
    expected = list(uniform(np.empty(5)))
    assert list(uniform(array.array("d", [0] * 5))) == expected
    assert list(uniform((ctypes.c_double * 5)())) == expected
    assert list(uniform(np.frombuffer(bytearray(41), np.float64, offset=1))) == expected
    assert any(seedd.Generator(3).bits_(bytearray(16)))


def read_only(x):
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (read_only(np.zeros(4)), "read-only: pass a writable copy"),
        (DLPackOnly(read_only(np.zeros(4))), "read-only"),
        (np.float32(0), "read-only"),
        (np.broadcast_to(np.zeros(1), 4), "read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(4), (3, 2), (8, 8)), "overlap"),
        (np.zeros(4, np.dtype(np.float32).newbyteorder()), "f4.*convert it"),
        (np.zeros(4, np.longdouble), "float128"),
        (np.zeros(4, object), "object"),
        (np.zeros(4, "U1"), "U1"),
        (np.zeros(4, "f4,f4"), "dtype"),
        (np.zeros(4, "V0"), "dtype"),
        (np.zeros(4, "datetime64[s]"), "does not expose its memory"),
        (np.zeros(4, "f4,u1")["f0"], "strides.*contiguous copy"),
        (np.zeros(4, np.int32), "i32"),
        (np.zeros((1,) * 9), "9 axes"),
    ],
)
def test_an_unusable_array_is_refused(x, message):
    generator = seedd.Generator(3)
    references = sys.getrefcount(x)
    with pytest.raises(seedd.Error, match=message):
        generator.uniform_(x)
    assert generator.offset == 0
    assert sys.getrefcount(x) == references


@pytest.mark.parametrize("x", [[0.0], None, 3, "text"])
def test_other_objects_are_not_arrays(x):
    with pytest.raises(TypeError, match="x must be an array"):
        uniform(x)


@pytest.mark.parametrize(("interface", "expected"), [({"stream": 77}, 77), ({"stream": None}, 1)])
def test_a_cuda_array_is_exported_on_its_current_stream(interface, expected):
    class OnStream:
        __cuda_array_interface__ = interface

        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream, **options):
            raise BufferError(f"asked for stream {stream}")

    with pytest.raises(seedd.Error, match=rf"asked for stream {expected}\)"):
        uniform(OnStream())


def test_a_dtype_is_never_filled_as_if_it_were_another():
    generator = seedd.Generator(3)
    with pytest.raises(seedd.Error, match="bool"):
        generator.bits_(np.zeros(4, bool))
    with pytest.raises(seedd.Error, match="uint32"):
        generator.randint_(np.zeros(4, np.uint32), -1, 1)


def test_an_input_may_be_read_only_and_overlap_itself():
    out = seedd.Generator(3).dropout(np.broadcast_to(1.0, (8, 8)), 0.5, out=np.empty((8, 8)))
    assert set(out.ravel()) == {0, 2}


def test_a_fingerprint_follows_the_elements_and_not_their_layout():
    x = uniform(np.empty((5, 7)))
    fingerprint = seedd.fingerprint(x)
    assert fingerprint == seedd.fingerprint(read_only(np.asfortranarray(x)))
    x[4, 6] = 0
    assert fingerprint != seedd.fingerprint(x)
