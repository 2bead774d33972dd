import numpy as np
import pytest

from tests.service import batch_with_a_patient, normal_samples, refusal, unique


@pytest.fixture
def batch(service, cohort):
    return service.batch(cohort, batch_with_a_patient(3))


def post(service, path, **body):
    return service.http.post(path, json=body).raise_for_status().json()


def standing(service, patient):
    return [(result["status"], result["current"]) for result in service.everything(f"/v1/patients/{patient}/results")]


def test_chosen_results_are_released_then_the_rest_and_only_once(service, batch):
    path, first = f"/v1/batches/{batch['id']}/release", batch["results"][0]["id"]
    some = post(service, path, results=[first], comment="Phoned the ward.")
    assert ([result["status"] for result in some["results"]], some["n_waiting"]) == (["final", *["preliminary"] * 2], 2)
    assert some["results"][0]["history"][0]["comment"] == "Phoned the ward."
    rest = service.http.post(path).json()
    assert ([len(result["history"]) for result in rest["results"]], rest["n_waiting"]) == ([1, 1, 1], 0)
    assert service.http.post(path).json() == rest
    assert "nothing" in refusal(service.http.post(path, json={"results": ["nothing"]}))


def test_a_held_batch_needs_a_reason(service, batch):
    service.sql(f"UPDATE batches SET held_reason = 'The blanks are high.' WHERE id = '{batch['id']}'")
    path = f"/v1/batches/{batch['id']}/release"
    assert "blanks" in refusal(service.http.post(path), 409)
    assert post(service, path, reason="Checked.")["results"][0]["history"][0]["reason"] == "Checked."


def test_scoring_again_replaces_a_preliminary_result_at_once(service, batch):
    post(service, f"/v1/batches/{batch['id']}/rescore")
    assert standing(service, batch["results"][0]["patient_id"]) == [("preliminary", True), ("preliminary", False)]
    refusal(service.http.post(f"/v1/batches/{batch['id']}/release"), 409)
    assert batch["id"] not in [item["id"] for item in service.everything("/v1/batches", waiting=True)]


def test_a_final_result_stands_until_its_correction_is_released(service, batch):
    final = post(service, f"/v1/batches/{batch['id']}/release")["results"][0]
    path = f"/v1/batches/{batch['id']}/rescore"
    assert "reason" in refusal(service.http.post(path))
    again = post(service, path, reason="Wrong detector.", settings={"detector": "top_z"})
    assert standing(service, final["patient_id"]) == [("preliminary", False), ("final", True)]

    correction = post(service, f"/v1/batches/{again['id']}/release")["results"][0]
    assert standing(service, final["patient_id"]) == [("corrected", True), ("final", False)]
    assert (correction["supersedes"], correction["history"][0]["reason"]) == (final["id"], "Wrong detector.")
    assert service.get(f"/v1/results/{final['id']}") == final | {"current": False, "superseded_by": correction["id"]}


def test_a_withdrawn_result_does_not_come_back_unasked(service, batch):
    result = post(service, f"/v1/batches/{batch['id']}/release")["results"][0]
    post(service, f"/v1/results/{result['id']}/withdraw", reason="Haemolysed.")
    assert standing(service, result["patient_id"]) == [("withdrawn", False)]
    refusal(service.http.post(f"/v1/results/{result['id']}/withdraw", json={"reason": "Again."}), 409)

    for _ in range(2):
        again = post(service, f"/v1/batches/{batch['id']}/rescore", reason="New cohort.")
    path = f"/v1/batches/{again['id']}/release"
    assert [result["status"] for result in post(service, path)["results"]] == ["preliminary", "corrected", "corrected"]
    assert post(service, path, results=[again["results"][0]["id"]])["results"][0]["status"] == "corrected"


@pytest.mark.parametrize("released", [False, True])
def test_a_wrong_patient_id_is_corrected_for_good(service, batch, released):
    if released:
        post(service, f"/v1/batches/{batch['id']}/release")
    wrong, patient = batch["results"][0], unique("right")
    right = post(service, f"/v1/results/{wrong['id']}/correct", patient_id=patient, reason="Swapped labels.")
    assert (right["score"], right["supersedes"]) == (wrong["score"], wrong["id"])
    assert standing(service, wrong["patient_id"]) == [("withdrawn", False)]
    assert standing(service, patient) == [("corrected" if released else "preliminary", True)]
    shown = service.get(f"/v1/batches/{batch['id']}")
    assert (shown["results"][0]["id"], len(shown["results"]), shown["n_results"]) == (right["id"], 3, 3)
    assert post(service, f"/v1/batches/{batch['id']}/rescore", reason="Test.")["results"][0]["patient_id"] == patient


def test_automatic_release_takes_only_normal_results_of_routine_batches(service):
    name = service.upload("/v1/cohorts", normal_samples(60), name=unique("auto"), auto_release="true").json()["name"]
    table = batch_with_a_patient()
    table.iloc[1] = np.nan
    results = service.batch(name, table)["results"]
    assert {(r["flag"], r["status"]) for r in results} == {
        (True, "preliminary"),
        (None, "preliminary"),
        (False, "final"),
    }
    assert service.batch(name, table, settings={"alpha": 0.02})["n_waiting"] == len(table)


def test_confirmed_normals_join_the_cohort(service):
    name = service.cohort()
    sick, well, _ = service.batch(name, batch_with_a_patient(3))["results"]
    refusal(service.http.put(f"/v1/results/{sick['id']}/outcome", json={"kind": "confirmed"}))
    for result, outcome in ((sick, {"kind": "confirmed", "diagnosis": "PKU"}), (well, {"kind": "normal"})):
        shown = service.http.put(f"/v1/results/{result['id']}/outcome", json=outcome).json()
        assert shown["outcome"].items() >= outcome.items()

    path = f"/v1/cohorts/{name}/versions"
    assert service.upload(path, confirmed_normals="true").json()["n_samples"] == 61
    assert service.get(f"/v1/cohorts/{name}/samples")["items"][0]["sample_id"] == well["sample_id"]
    refusal(service.upload(path, confirmed_normals="true"))
