"""Arrays that are on the GPU already."""

import ctypes

import numpy as np
import pytest
from reference import make

from sszsl import Index, ec_distance

pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Disguised:
    """A NumPy array that claims to be on a GPU, which the emulator's kernels can read."""

    def __init__(self, array, device=0, type_code=None):
        self.array, self.device, self.type_code, self.streams = array, device, type_code, []

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        if self.type_code:
            ctypes.c_uint8.from_address(pointer_of(capsule, b"dltensor") + 20).value = self.type_code
        return capsule


@pytest.fixture
def emulator(gpu):
    if gpu != "emulator":
        pytest.skip("A real GPU cannot read these arrays.")


@pytest.fixture
def torch(gpu):
    if gpu == "emulator":
        pytest.skip("Needs a real GPU.")
    return pytest.importorskip("torch")


def test_any_float_type_and_stride_is_read(emulator, rng):
    rows = rng.integers(-60, 60, (7, 20)).astype(np.float32) * np.float32(2.0 ** np.arange(-24, 6, 1.5).round())
    bfloat16 = Disguised((rows.view(np.uint32) >> 16).astype(np.uint16), type_code=4)
    forms = [rows, rows.astype("f2"), rows.astype("f8"), np.asfortranarray(rows), rows[::-1, ::-1].copy()[::-1, ::-1]]
    for form in (bfloat16, *map(Disguised, forms)):
        np.testing.assert_array_equal(
            np.asarray(ec_distance(form, rows, device="cuda")), ec_distance(rows, rows, device="cuda")
        )
    with pytest.raises(ValueError, match="row 0 of a holds infinity"):
        ec_distance(Disguised(np.array([1, np.inf], "f2")), [1, 1], device="cuda")
    with pytest.raises(TypeError, match="must be floats"):
        ec_distance(Disguised(np.arange(3)), [1, 1, 1], device="cuda")
    with pytest.raises(ValueError, match="is on cuda:1"):
        ec_distance(Disguised(rows, 1), rows, device="cuda")


def test_the_stream_reaches_the_producer(emulator):
    index, query = Index(np.eye(3), device="cuda"), Disguised(np.array([0, 1, 0], np.float32))
    assert [np.asarray(index.search(query, 1, stream=stream)[1]).item() for stream in (None, 0, 2**40)] == [1, 1, 1]
    assert query.streams == [1, 1, 2**40]


def test_results_stay_on_the_device_and_pass_back_in(emulator, rng):
    rows = make("noise", rng, 6, 6)
    on_device = ec_distance(Disguised(rows), rows, device="cuda")
    on_host = np.from_dlpack(on_device, device="cpu")
    assert on_device.__dlpack_device__() == (2, 0)
    assert (
        len(
            {
                ctypes.c_void_p.from_address(pointer_of(c, b"dltensor")).value
                for c in [on_device.__dlpack__() for _ in range(2)]
            }
        )
        == 1
    )
    index = Index(on_device, device="cuda")
    distances, ids = index.search(on_device, 2)
    np.testing.assert_array_equal((np.asarray(distances), np.asarray(ids)), Index(on_host).search(on_host, 2))
    np.testing.assert_array_equal(np.asarray(index.search(on_device, 2, candidates=ids)[1]), np.asarray(ids))


def test_torch_tensors_pass_on_their_stream(torch, rng):
    rows = make("noise", rng, 5000, 64)
    index, table = Index(rows, device="cuda"), torch.tensor(rows, device="cuda", requires_grad=True)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.current_stream().wait_stream(torch.cuda.default_stream())
        for kind in (torch.float32, torch.float16, torch.bfloat16, torch.float64):
            torch.cuda._sleep(10**8)  # A search that ignored the stream would read the queries before they are written.
            queries = (table * 1).to(kind).T.contiguous().T[::100]
            distances, ids = index.search(queries, 1)
            assert (distances.is_cuda, ids.dtype, ids.ravel().tolist()) == (
                True,
                torch.int64,
                list(range(0, 5000, 100)),
            )
        assert ec_distance(queries, table, device="cuda").argmin(1).equal(ids.ravel())
