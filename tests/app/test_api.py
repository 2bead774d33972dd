import http.client
import json
import re

import pytest

from tests.service import refusal


def test_documentation_needs_no_key_and_no_other_host(service):
    with service.client() as stranger:
        links = re.findall(r'(?:src|href)="([^"]+)"', stranger.get("/docs").text)
        assert len(links) >= 2
        assert all(link.startswith("/") and stranger.get(link).is_success for link in links)
        assert "/v1/cohorts/{name}/batches" in stranger.get("/openapi.json").json()["paths"]


def test_an_unknown_path_is_a_problem_document(service):
    assert refusal(service.http.get("/v1/nothing"), 404)


@pytest.mark.parametrize(("has_key", "status"), [(True, 413), (False, 401)])
def test_an_oversized_body_is_refused_before_it_is_sent(service, has_key, status):
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(2**30)}
    connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=30)
    connection.request("POST", "/v1/cohorts", headers=headers | {"Authorization": f"Bearer {has_key and service.key}"})
    assert json.load(connection.getresponse())["status"] == status
    connection.close()


def test_a_body_of_undeclared_length_is_refused_while_it_streams(service):
    chunks = (b" " * 2**20 for _ in range(33))
    reply = service.http.post("/v1/keys", content=chunks, headers={"Content-Type": "application/json"})
    assert "32 MiB" in refusal(reply, 413)


def test_detectors_are_listed(service):
    listed = {item["name"]: item for item in service.everything("/v1/detectors")}
    assert listed["screen"]["available"]
    assert listed["knn"]["parameters"]


@pytest.mark.parametrize(
    ("body", "status"),
    [("[" * 50_000, 413), (f"[{'[],' * 10**6}[]]", 413), ('{"patient_id": "\\ud800"}', 422)],
    ids=["deep", "large", "surrogate"],
)
def test_json_that_is_too_deep_too_large_or_not_text_is_refused(service, body, status):
    refusal(service.http.post("/v1/erasures", content=body, headers={"Content-Type": "application/json"}), status)
