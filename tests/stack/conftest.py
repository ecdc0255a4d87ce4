import pytest
from stack.waiting import build


@pytest.fixture(scope="module")
def waiter(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stack") / "waiter")
