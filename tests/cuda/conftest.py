import pytest

from sszsl.search.cuda import device_names


@pytest.fixture
def gpu():
    """The device's name, which is "emulator" in a build with SSZSL_CUDA=EMULATED."""
    try:
        return device_names()[0]
    except RuntimeError as error:
        pytest.skip(str(error))
