import gzip
import socket

import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fails a test that looks up any host but this one, before anything is sent."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"Tried to reach {host}.")
        return look_up(host, *args, **kwargs)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def data_dir(tmp_path):
    return str(tmp_path / "data")


@pytest.fixture
def write(tmp_path):
    """Writes lines to a file under `data_dir`, gzipped if its name says so."""

    def write_lines(name, lines):
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = "".join(f"{line}\n" for line in lines).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path

    return write_lines


@pytest.fixture
def write_topics(write):
    """Writes a set in the layout of AG News, sorted by label. Each title is its row's class."""

    def write_set(folder="ag_news", classes=4, train=10, test=2):
        for split, count in (("train", train), ("test", test)):
            rows = [
                f'"{label}","{label}","{split} story {row}"'
                for label in range(1, classes + 1)
                for row in range(count)
            ]
            write(f"{folder}/{split}.csv", rows)

    return write_set
