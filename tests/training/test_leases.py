"""A workdir in a bucket, for which a local folder stands in."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.training import leases


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "is_remote", lambda _: True)
    return epath.Path(tmp_path)


def test_two_runs_that_start_together_never_both_hold_it(bucket, monkeypatch):
    together, list_names = threading.Barrier(2, timeout=30), storage.names_in

    def listed_together(folder):
        """The worst order: each looks before either acts on what it saw."""
        names = list(list_names(folder))
        together.wait()
        return names

    def holds(_):
        try:
            with leases.locked(bucket):
                together.wait()
                return True
        except UserError:
            together.wait()
            return False

    monkeypatch.setattr(storage, "names_in", listed_together)
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(holds, range(2))) <= 1
    assert not list(bucket.iterdir())


def test_a_dead_runs_lease_is_taken_over_once_it_is_stale(bucket):
    dead = bucket / "lease-dead"
    dead.write_text("")
    with pytest.raises(UserError, match="Another run"), leases.locked(bucket):
        pass
    long_ago = time.time() - 2 * leases.LEASE_SECONDS
    os.utime(dead, (long_ago, long_ago))
    with leases.locked(bucket):
        assert not dead.exists()
