"""Every setting, read from `CROSSFIND_*` environment variables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import platformdirs

from crossfind.errors import BadRequestError

DEFAULT_MODEL = "google/embeddinggemma-2"
DETAILS = (70, 140, 280, 560, 1120)  # vision tokens a picture; the budgets that the model was trained with

_SWITCH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_CHOICES = {"precision": ("auto", "int8", "float32", "bfloat16")}


@dataclass(frozen=True)
class Settings:
    home: Path = field(default_factory=lambda: platformdirs.user_data_path("crossfind", appauthor=False))
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path("crossfind", appauthor=False))
    model: str = ""  # empty: the library's own model, or the default for a new library
    model_token: str = field(default="", repr=False)  # these two are for a model on another machine
    model_seconds: int = 300
    trust_code_at: str = ""  # the one revision at which a model's own code may run
    device: str = "auto"
    precision: str = "auto"
    database_url: str = field(default="", repr=False)  # empty: SQLite, in `home`
    qdrant_url: str = ""  # empty: FAISS, in `home`
    qdrant_api_key: str = field(default="", repr=False)
    qdrant_shards: int = 1
    qdrant_replicas: int = 1
    token: str = field(default="", repr=False)
    read_token: str = field(default="", repr=False)
    allowed_hosts: str = ""  # names that a reverse proxy serves this under, with commas between
    allowed_folders: str = ""  # where folders may be added over HTTP, separated as in PATH
    upload_megabytes: int = 2_048
    rescan_seconds: int = 600
    ocr: bool = True
    transcripts: bool = True
    speech_model: str = "openai/whisper-base"
    reader_seconds: int = 300
    reader_megabytes: int = 2_048

    @property
    def is_remote(self) -> bool:
        """Then `model` says where the library's model runs, and not which it is."""
        return self.model.startswith(("http://", "https://"))

    @property
    def proxy_hosts(self) -> frozenset[str]:
        return frozenset(name.strip().lower() for name in self.allowed_hosts.split(",") if name.strip())

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        values = {}
        for setting in fields(cls):
            variable = f"CROSSFIND_{setting.name.upper()}"
            if text := environment.get(variable, "").strip():
                values[setting.name] = _parse(variable, text, setting.type, _CHOICES.get(setting.name))
        return cls(**values)


def _parse(variable: str, text: str, kind: Any, choices: tuple[str, ...] | None) -> Any:
    if kind is bool:
        text, choices = text.lower(), tuple(_SWITCH)
    if choices and text not in choices:
        raise BadRequestError(f"{variable} is {text!r}; it must be one of {', '.join(choices)}")
    if kind is int and not (text.isdecimal() and int(text) > 0):
        raise BadRequestError(f"{variable} is {text!r}; it must be a whole number above 0")
    if kind is Path:
        return Path(text).expanduser().absolute()
    return _SWITCH[text] if kind is bool else kind(text)


def cores() -> int:
    """The cores that this process may use, which in a container is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
