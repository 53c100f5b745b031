import dataclasses
import functools
import http.server
import shutil
import threading
from pathlib import Path

import pytest

from educe_jax.data import published
from educe_jax.data.published import agnews, dbpedia, files, sst
from educe_jax.data.published.source import Download
from educe_jax.errors import UserError
from educe_jax.files.digests import digest_of_file


@pytest.fixture
def server(data_dir):
    """Serves `data_dir` on loopback, and lists the paths asked for in `requests`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *args):
            self.server.requests.append(self.path)

    handler = functools.partial(Handler, directory=data_dir)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mirror(server, data_dir, monkeypatch):
    """Points a set's downloads at files of the loopback server."""

    def redirect(module, *names):
        downloads = tuple(
            Download(
                f"http://127.0.0.1:{server.server_port}/{name}",
                digest_of_file(Path(data_dir, name)),
                download.members,
            )
            for name, download in zip(names, module.SOURCE.downloads, strict=True)
        )
        source = dataclasses.replace(module.SOURCE, downloads=downloads)
        monkeypatch.setattr(module, "SOURCE", source)

    return redirect


@pytest.fixture
def news(write_topics, mirror):
    write_topics()
    mirror(agnews, "ag_news/train.csv", "ag_news/test.csv")


def test_files_are_downloaded_once(news, server):
    for _ in range(2):
        assert published.load("agnews", None).test.inputs[0] == "1 test story 0"
    assert server.requests == ["/ag_news/train.csv", "/ag_news/test.csv"]


@pytest.mark.parametrize(
    ("module", "folder", "kind", "name"),
    [(dbpedia, "dbpedia_csv", "gztar", "set.tgz"), (sst, "trees", "zip", "set.zip")],
)
def test_only_the_wanted_members_are_unpacked(module, folder, kind, name, write, mirror, data_dir):
    wanted = module.SOURCE.files
    for member in (*wanted, "readme.txt"):
        write(f"{folder}/{member}", [member])
    archive = shutil.make_archive(f"{data_dir}/set", kind, data_dir, folder)
    Path(archive).rename(Path(data_dir, name))
    mirror(module, name)
    paths = files.locate(module.SOURCE, None)
    assert [path.read_text() for path in paths] == [f"{member}\n" for member in wanted]
    assert set(paths[0].parent.iterdir()) == set(paths)


def test_a_wrong_checksum_leaves_nothing_and_a_retry_resumes(
    news, write, write_topics, server, cache
):
    write("ag_news/test.csv", ["altered"])
    with pytest.raises(UserError, match=r"test\.csv has the checksum"):
        published.load("agnews", None)
    assert [path.name for path in cache.rglob("*.csv")] == ["train.csv"]
    write_topics()
    assert len(published.load("agnews", None).test) == 8
    assert server.requests.count("/ag_news/train.csv") == 1


def test_without_a_network_the_error_says_what_to_put_where(news, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match=r"Put train\.csv, test\.csv in DIR/ag_news .*--data_dir"):
        published.load("agnews", None)


def test_a_file_missing_from_data_dir_is_not_downloaded(news, server, data_dir):
    Path(data_dir, "ag_news/test.csv").unlink()
    with pytest.raises(UserError, match=r"put test\.csv in .*data.ag_news\."):
        published.load("agnews", data_dir)
    assert server.requests == []


def test_an_unknown_set_lists_the_choices(data_dir):
    with pytest.raises(UserError, match="agnews, dbpedia, sst, beer, but is 'imdb'"):
        published.load("imdb", data_dir)
