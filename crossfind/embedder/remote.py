"""An encoder on another machine, through `/v1/embeddings`."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import urllib3

from crossfind.embedder.encoder import Encoder, Role
from crossfind.errors import BadRequestError, EncodingError, UnavailableError, cause_of
from crossfind.model.content import SAMPLE_RATE, Floats, Item, Modality, Part, Picture, Sound, Text
from crossfind.model.detail import DETAILS
from crossfind.settings import Settings

_RETRIES = urllib3.Retry(
    total=3,
    redirect=False,
    allowed_methods=None,
    status_forcelist=(429, 502, 503, 504),
    backoff_factor=0.5,
    raise_on_status=False,
    retry_after_max=10,
)
_FAULTS = {400: EncodingError, 413: BadRequestError, 422: EncodingError, 500: EncodingError}
_REQUEST_PIXELS = 20_000_000  # keeps a request well under a server's limit


class RemoteEncoder(Encoder):
    batch_size = 16

    def __init__(self, settings: Settings, model: str, revision: str | None) -> None:
        self._url = settings.model.rstrip("/").removesuffix("/v1") + "/v1/embeddings"
        self._pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {settings.model_token}"} if settings.model_token else {},
            timeout=urllib3.Timeout(connect=5, read=settings.model_seconds),
            retries=_RETRIES,
            maxsize=4,
        )
        reply = self._post({"input": "hello"})
        self._is_crossfind = "revision" in reply  # other servers know neither batches of messages nor roles
        self.served_model, self.revision, self.width = reply["model"], _revision(reply), _vectors(reply).shape[1]
        self.modalities = frozenset(Modality[name.upper()] for name in reply.get("modalities", Modality.__members__))
        if revision not in (None, self.revision):
            raise UnavailableError(
                f"the library was built with {model} ({revision}), but the other machine serves "
                f"{self.served_model} ({self.revision}). Serve that model there, or run `crossfind reindex`"
            )

    def _embed(self, items: Sequence[Item], role: Role, instruction: str | None, detail: int = DETAILS[0]) -> Floats:
        options = {
            "input_type": "query" if role is Role.QUERY else "document",
            "instruction": instruction,
            "detail": detail,
        }
        size = max(1, min(64, _REQUEST_PIXELS // (detail * 48**2))) if self._is_crossfind else 1
        rows = []
        for start in range(0, len(items), size):
            batch = [
                [{"role": "user", "content": [entry for part in item for entry in _content(part)]}]
                for item in items[start : start + size]
            ]
            reply = self._post({"messages": batch, **options} if self._is_crossfind else {"messages": batch[0]})
            rows.append(_vectors(reply))
            if _revision(reply) != self.revision or rows[-1].shape != (len(batch), self.width):
                raise UnavailableError(
                    f"the other machine has changed its model to {reply['model']} at width {rows[-1].shape[1]}, so its "
                    "vectors are refused. Serve the same model again, or run `crossfind reindex`"
                )
        return np.concatenate(rows)

    def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        where = f"the encoder at {urllib3.util.parse_url(self._url).netloc}"
        try:
            response = self._pool.request("POST", self._url, json=body | {"encoding_format": "base64"})
        except urllib3.exceptions.HTTPError as error:
            raise UnavailableError(f"{where} does not answer: {getattr(error, 'reason', error)}") from error
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if response.status == 200 and isinstance(reply, dict) and {"data", "model"} <= reply.keys():
            return reply
        fault = _FAULTS.get(response.status, UnavailableError)
        hint = "; set CROSSFIND_MODEL_TOKEN" if response.status == 401 else ""
        raise fault(f"{where} answered {response.status}: {response.data[:200].decode(errors='replace')}{hint}")


def _revision(reply: dict[str, Any]) -> str:
    return str(reply.get("revision") or f"served as {reply['model']}")


def _vectors(reply: dict[str, Any]) -> Floats:
    try:
        rows = (entry["embedding"] for entry in sorted(reply["data"], key=lambda entry: entry["index"]))
        decoded = [np.frombuffer(base64.b64decode(row), "<f4") if isinstance(row, str) else row for row in rows]
        return np.stack(decoded).astype(np.float32).reshape(len(decoded), -1)
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause_of(error)
        raise UnavailableError(f"the remote encoder's reply is not in OpenAI's shape: {cause}") from error


def _content(part: Part) -> list[dict[str, Any]]:
    """Lossless, so that a vector is the same wherever it is computed."""
    if isinstance(part, Text):
        return [{"type": "text", "text": part.text} | ({"title": part.title} if part.title else {})]
    data = io.BytesIO()
    if isinstance(part, Sound):
        import soundfile

        soundfile.write(data, part.samples, SAMPLE_RATE, "FLOAT", format="WAV")
        return [
            {
                "type": "input_audio",
                "input_audio": {"data": base64.b64encode(data.getvalue()).decode(), "format": "wav"},
            }
        ]
    if isinstance(part, Picture):
        part.image.save(data, "PNG", compress_level=1)
        return [
            {
                "type": "image_url",
                "image_url": {"url": f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"},
            }
        ]
    return [entry for frame in part.frames for entry in _content(Picture(frame))]
