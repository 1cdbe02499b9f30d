"""A streamed Volcengine Ark chat call behind Tideover's gate.

    pip install httpx volcengine-ark-runtime
    TIDEOVER_URL=... TIDEOVER_API_KEY=... ARK_API_KEY=... python ark_chat.py CUSTOMER MODEL PROMPT

The model's name is also the code of its resource in Tideover.
"""

import os
import sys
import uuid
from collections.abc import Iterator
from typing import Any

import httpx
from volcenginesdkarkruntime import Ark

MAX_COMPLETION_TOKENS = 2000


class Refused(Exception):
    """Holds Tideover's error, with its `code`, `remedy` and `retry_at`."""


def post(tideover: httpx.Client, path: str, body: Any, **headers: str) -> dict[str, Any]:
    response = tideover.post(f"/api/v1/{path}", json=body, headers=headers)
    if response.status_code == 402:
        raise Refused(response.json()["error"])
    return dict(response.raise_for_status().json())


def chat(
    tideover: httpx.Client, ark: Ark, *, customer: str, model: str, prompt: str, request_id: str
) -> Iterator[str]:
    """Yields the answer piece by piece."""
    # A token is at least a byte, and the completion limit includes reasoning.
    estimate = len(prompt.encode()) + MAX_COMPLETION_TOKENS
    wanted = {"customer": customer, "resource": model, "quantity": estimate}
    hold = post(tideover, "reservations", wanted, **{"Idempotency-Key": request_id})
    settlement = None
    try:
        with ark.chat.completions.create(
            model=model,
            messages=[{"role": "user", "content": prompt}],
            max_completion_tokens=MAX_COMPLETION_TOKENS,
            stream=True,
            # Running totals on every chunk keep a broken stream billable.
            stream_options={"include_usage": True, "chunk_include_usage": True},
            extra_headers={"X-Client-Request-Id": request_id},
        ) as stream:
            for chunk in stream:
                if chunk.usage:
                    settlement = {
                        "usage": chunk.usage.model_dump(),
                        "provider_request_id": chunk.id,
                    }
                if chunk.choices and chunk.choices[0].delta.content:
                    yield chunk.choices[0].delta.content
    finally:
        # This also runs when the stream breaks or its reader goes away.
        action = "settle" if settlement else "release"
        post(tideover, f"reservations/{hold['id']}/{action}", settlement or {})


def main(customer: str, model: str, prompt: str) -> None:
    authorization = {"Authorization": f"Bearer {os.environ['TIDEOVER_API_KEY']}"}
    # By default the SDK repeats a failed call, and each try may cost tokens.
    ark = Ark(api_key=os.environ["ARK_API_KEY"], max_retries=0)
    with httpx.Client(base_url=os.environ["TIDEOVER_URL"], headers=authorization) as tideover:
        call = {"customer": customer, "model": model, "prompt": prompt}
        for piece in chat(tideover, ark, **call, request_id=str(uuid.uuid4())):
            print(piece, end="", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
