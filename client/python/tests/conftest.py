import contextlib
import uuid

import pandas as pd
import pytest
from support import REPOSITORY, Proxy, Server

import gramian


@pytest.fixture(scope="session")
def client():
    with gramian.local() as client:
        yield client


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def remote(server):
    with gramian.connect(server.address) as client:
        yield client


@pytest.fixture
def proxy(server):
    with contextlib.closing(Proxy(server.address)) as proxy:
        yield proxy


@pytest.fixture
def model_id():
    return f"test-{uuid.uuid4().hex}"


@pytest.fixture
def penguins():
    return pd.read_csv(REPOSITORY / "examples" / "penguins.csv")
