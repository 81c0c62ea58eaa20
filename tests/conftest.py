import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from sszsl import _core

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("SSZSL_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(params=_core.instruction_sets())
def isa(request):
    """Runs a test on every instruction set that this machine has."""
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SSZSL_DATA"):
        pytest.skip("SSZSL_DATA does not name the real data")
    return Path(os.environ["SSZSL_DATA"])


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSZSL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
