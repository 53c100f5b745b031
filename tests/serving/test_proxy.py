"""The page in Chromium, behind a token and a real nginx. All of it is on loopback."""

import contextlib
import shutil
import socket
import subprocess
import threading

import pytest
import uvicorn

from educe_jax.runtime import explanations
from educe_jax.serving import http

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
# The first location has nginx's defaults, and the second the Host of Debian's proxy_params.
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%(port)d;
        location / { proxy_pass http://127.0.0.1:%(upstream)d; }
        location /inner/ { proxy_pass http://127.0.0.1:%(upstream)d/; proxy_set_header Host $host; }
    }
}
"""

pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")


@contextlib.contextmanager
def nginx(folder, upstream):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(CONFIG % {"port": port, "upstream": upstream})
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    pytest.fail(f"nginx ended with status {process.wait(0.05)}")
            yield port
        finally:
            process.terminate()


@pytest.fixture
def upstream(run, planted_run, monkeypatch):
    """The port of the program's server, which runs in a thread."""
    apps = []
    monkeypatch.setenv("EDUCE_TOKEN", "secret")
    monkeypatch.setattr(http, "serve", lambda app, _: apps.append(app))
    run(
        "serve", f"--model_dir={planted_run}/model", "--port=0", "--allowed_hosts=http://LocalHost/"
    )
    server = uvicorn.Server(uvicorn.Config(apps[0], log_config=None))
    with http.bound("127.0.0.1", 0) as listener:
        listener.listen()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


def test_the_page_answers_through_nginx_with_the_token(upstream, browser, predictor, tmp_path):
    (record,) = explanations.explain(predictor, ["apple pear"])
    with nginx(tmp_path, upstream) as port:
        for path in ("", "inner/"):
            page = browser.new_page()
            page.goto(f"http://localhost:{port}/{path}")
            page.fill("#text", "apple pear")
            page.wait_for_selector("text=Enter the server's token first.")
            page.fill("#token", "secret")
            page.click("text=Explain")
            assert record["prediction"] in page.inner_text(".answer")
            page.close()
