"""Answers that the Label Studio of the live tests cannot be made to give."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.doctor.installation import judge_release
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.settings import Settings


def test_an_old_release_fails_and_an_unknown_one_is_named():
    with pytest.raises(LabelthriftError, match="Upgrade"):
        judge_release("1.9.2.post0", "Community")
    assert "tested" not in judge_release("1.23.2", "Community")
    assert "not been tested" in judge_release("1.100.0", "Community")
    assert "not been tested" in judge_release("1.23.2", "Enterprise")


def test_a_proxys_error_page_is_an_outage():
    class BadGateway(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(502)

    with HTTPServer(("127.0.0.1", 0), BadGateway) as proxy:
        Thread(target=proxy.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_port}"
        with (
            pytest.raises(LabelthriftError, match=r"does not answer.*502"),
            open_studio(Settings(label_studio_url=url, label_studio_api_key="token")) as studio,
        ):
            get_project(studio, 1)
