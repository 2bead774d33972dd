"""Uses the running service as a lab would, over HTTP, and prints what comes back."""

import time

import httpx
import uvicorn

from outlierlab.app.batches.schemas import BatchView
from outlierlab.app.demo.synthetic import DISEASES, synthetic_table


def give_tour(server: uvicorn.Server, key: str) -> None:
    while not server.started:
        time.sleep(0.05)
    url = f"http://{server.config.host}:{server.config.port}"
    authorization = f"Bearer {key}"
    with httpx.Client(base_url=url, headers={"Authorization": authorization}, timeout=300, trust_env=False) as http:
        reference = synthetic_table("R", 150, seed=1)
        http.post("/v1/cohorts", data={"name": "plasma"}, files={"file": reference}).raise_for_status()
        table = synthetic_table("S", 24, seed=2, diseases=dict(zip((3, 10, 17), DISEASES, strict=True)))
        reply = http.post("/v1/cohorts/plasma/batches?wait=300", files={"file": table}).raise_for_status()
    results = BatchView.model_validate_json(reply.content).results or []
    flagged = sorted((result for result in results if result.flag), key=lambda result: -(result.score or 0))

    print(f"\nSynthetic data: {len(flagged)} of {len(results)} samples are flagged.\n")
    for result in flagged:
        features = ", ".join(f"{top.feature} {top.z:+.1f}" for top in result.top_features[:3])
        print(f"  {result.sample_id}  score {result.score:5.1f}  p {result.p_value:.4f}  {features}")
    patient = (flagged or results)[0].patient_id
    print(f"\nOne patient's results:\n\n  curl -H 'Authorization: {authorization}' {url}/v1/patients/{patient}/results")
    print(f"\nAPI documentation: {url}/docs\nServing until you press Ctrl+C.", flush=True)
