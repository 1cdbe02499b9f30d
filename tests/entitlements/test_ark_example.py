import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from volcenginesdkarkruntime import Ark
from volcenginesdkarkruntime._exceptions import ArkAPIError

from entitlements.models import Reservation, UsageEntry
from examples.ark_chat import Refused, chat


def chunk(text, output_tokens):
    usage = {"prompt_tokens": 12, "completion_tokens": output_tokens}
    return {
        "id": "ark-1",
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": {"content": text}}] if text else [],
        "usage": {**usage, "total_tokens": 12 + output_tokens},
    }


class MockArk(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][0]["content"]
        self.server.prompts.append(prompt)
        self.send_response(500 if prompt == "fail" else 200)
        self.end_headers()
        broken = {"error": {"message": "The model stopped."}}
        for event in chunk("你", 1), broken if prompt == "break" else chunk("好", 2), chunk("", 3):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *args):
        pass


@pytest.fixture
def ark_server():
    with HTTPServer(("127.0.0.1", 0), MockArk) as server:
        server.prompts = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(transactional_db, live_server, product, api_key, ark_server):
    product.pay(3000)
    ark = Ark(
        base_url=f"http://127.0.0.1:{ark_server.server_port}/api/v3",
        api_key="mock",
        max_retries=0,
        http_client=httpx.Client(trust_env=False),
    )
    headers = {"Authorization": f"Bearer {api_key}"}
    with httpx.Client(base_url=live_server.url, headers=headers, trust_env=False) as tideover:
        yield lambda prompt: chat(
            tideover, ark, customer="ann", model="pro", prompt=prompt, request_id=prompt.split()[0]
        )


def test_a_streamed_answer_is_settled_with_arks_own_usage(ask, product):
    assert "".join(ask("hello")) == "你好"
    assert product.balance() == {"quota": 3000, "used": 15, "held": 0, "available": 2985}
    assert UsageEntry.objects.get().provider_request_id == "ark-1"


def test_a_failed_call_is_released_and_a_broken_stream_pays_for_what_came(ask, product):
    for prompt in ("fail", "break"):
        with pytest.raises(ArkAPIError):
            list(ask(prompt))
    ends = dict(Reservation.objects.values_list("key", "status"))
    assert ends == {"fail": "released", "break": "settled"}
    assert product.balance() == {"quota": 3000, "used": 13, "held": 0, "available": 2987}


def test_a_refused_call_never_reaches_the_model(ask, ark_server):
    with pytest.raises(Refused, match="quota_exhausted"):
        list(ask("long " * 500))
    assert ark_server.prompts == []
