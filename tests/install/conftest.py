import pytest

from support.home import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")
