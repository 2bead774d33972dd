"""How long a release takes to reach a receiver on loopback, beside a loop that only signs and posts the same bodies.

python -m benchmarks.deliveries [RESULTS [DATABASE_URL]]
"""

import sys
import tempfile
import time
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from tests.lives import release
from tests.receivers import Receiver, destination
from tests.service import Service, batch_with_a_patient


def bare_loop(receiver: Receiver) -> float:
    messages, signer, start = list(receiver.accepted), Webhook(receiver.secret), time.perf_counter()
    with httpx.Client(trust_env=False) as client:
        for message in messages:
            headers = {"webhook-id": message.id}
            headers["webhook-signature"] = signer.sign(message.id, datetime.now(UTC), message.body)
            client.post(receiver.destination["url"], content=message.body, headers=headers).raise_for_status()
    return time.perf_counter() - start


def main(results: str = "500", database_url: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder, Service(database_url or f"sqlite:///{folder}/db", folder) as service:
        cohort = service.cohort()
        for kind in ("mllp", "webhook"):
            batch = service.batch(cohort, batch_with_a_patient(int(results)))
            with destination(service, Receiver(kind)) as receiver:
                start = time.perf_counter()
                release(service, batch)
                receiver.wait_for(int(results))
                seconds = time.perf_counter() - start
                print(f"{kind}: {results} results released and delivered in {seconds:.2f} s")
                if kind == "webhook":
                    print(f"that is {seconds / bare_loop(receiver):.1f} times the bare loop, which stores nothing")


if __name__ == "__main__":
    main(*sys.argv[1:])
