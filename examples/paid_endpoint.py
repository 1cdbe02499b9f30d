"""An endpoint that agents pay for by the request, through HTTP 402.

pip install httpx
TIDEOVER_URL=... TIDEOVER_API_KEY=... python paid_endpoint.py PORT
"""

import json
import os
import sys
from collections.abc import Callable
from http import HTTPStatus
from wsgiref.simple_server import make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import httpx

# The price is in fen. It comes from here, never from the buyer.
GOODS = {"resource": "/word-count", "amount": 10}

Reply = tuple[HTTPStatus, dict[str, str], object]


def count_words(text: str) -> object:
    return {"words": len(text.split())}


def sell(tideover: httpx.Client, proof: str, work: Callable[[], object]) -> Reply:
    if not proof:
        return demand_payment(tideover)
    redeemed = tideover.post("/api/v1/paid_requests/redeem", json={**GOODS, "payment_proof": proof})
    if redeemed.is_server_error:
        # The buyer may have paid. A new challenge would make them pay twice.
        return HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "5"}, {"error": "Send it again."}
    if redeemed.status_code in (400, 402):
        return demand_payment(tideover)
    paid = redeemed.raise_for_status().json()
    # If this fails, Tideover opens a case, from which staff can refund.
    result = work()
    tideover.post(f"/api/v1/paid_requests/{paid['id']}/fulfil").raise_for_status()
    return HTTPStatus.OK, {"Payment-Validation": paid["payment_validation"]}, result


def demand_payment(tideover: httpx.Client) -> Reply:
    reply = tideover.post("/api/v1/paid_requests", json={**GOODS, "description": "Word count"})
    headers = {"Payment-Needed": reply.raise_for_status().json()["payment_needed"]}
    return HTTPStatus.PAYMENT_REQUIRED, headers, {"error": "Payment is needed."}


def application(tideover: httpx.Client) -> WSGIApplication:
    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        text = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)).decode()
        proof = environ.get("HTTP_PAYMENT_PROOF", "")
        status, headers, body = sell(tideover, proof, lambda: count_words(text))
        headers["Content-Type"] = "application/json"
        start_response(f"{status.value} {status.phrase}", list(headers.items()))
        return [json.dumps(body).encode()]

    return serve


def main(port: str) -> None:
    url, key = os.environ["TIDEOVER_URL"], os.environ["TIDEOVER_API_KEY"]
    # Longer than Tideover's own wait for Alipay.
    tideover = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=30)
    make_server("127.0.0.1", int(port), application(tideover)).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
