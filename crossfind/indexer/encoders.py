"""Which model a library uses, and the encoder for each of its spaces."""

import os
import threading

from crossfind.catalog import spaces
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import Space, State
from crossfind.embedder.devices import default_detail
from crossfind.embedder.encoder import Encoder
from crossfind.embedder.models import EncoderLoader, open_encoder
from crossfind.errors import UnavailableError
from crossfind.model.content import Modality
from crossfind.settings import DEFAULT_MODEL, Settings


def with_head(encoder: Encoder, head: bytes | None) -> Encoder:
    if head is None:
        return encoder
    from crossfind.embedder.tuned import TunedEncoder

    return TunedEncoder(encoder, head)


def resolved(model: str) -> str:
    """A folder is given in full, to be found from anywhere."""
    return os.path.realpath(folder) if os.path.isdir(folder := os.path.expanduser(model)) else model


class Encoders:
    """Loads each model once, and keeps it."""

    def __init__(self, catalog: Catalog, settings: Settings, load: EncoderLoader) -> None:
        self._catalog, self._settings, self._load = catalog, settings, load
        self._loaded: dict[tuple[str, str, int], Encoder] = {}
        self._tuned: dict[Space, Encoder] = {}
        self._lock = threading.Lock()

    @property
    def asked_for(self) -> str:
        """The model that the settings name, if any."""
        return "" if self._settings.is_remote else resolved(self._settings.model)

    def check(self, state: State) -> None:
        if state.space and self.asked_for not in ("", state.space.model, state.next_space and state.next_space.model):
            raise UnavailableError(
                f"this library was built with {state.space.model}, and CROSSFIND_MODEL is {self.asked_for}. Their "
                "vectors cannot be mixed: unset the variable, or run `crossfind reindex` to move to the new model"
            )

    def of(self, space: Space) -> Encoder:
        with self._lock:
            if (model := (space.model, space.revision, space.width)) not in self._loaded:
                encoder = open_encoder(
                    self._load, self._settings, space.model, space.revision, self.is_for_sound(space)
                )
                if encoder.width != space.width:
                    raise UnavailableError(space.other_width(encoder.width))
                self._loaded[model] = encoder
            if space not in self._tuned:
                self._tuned[space] = with_head(self._loaded[model], self.tuned_head(space))
            return self._tuned[space]

    def is_for_sound(self, space: Space) -> bool:
        return space == spaces.read_state(self._catalog).companion

    def unload_media_towers(self) -> None:
        for encoder in list(self._loaded.values()):
            encoder.unload_media_towers()

    def tuned_head(self, space: Space) -> bytes | None:
        with self._catalog.read() as connection:
            return spaces.tuned_head(connection, space.id)

    def untuned(self, space: Space) -> Space:
        with self._catalog.write() as write:
            return spaces.add_space(write, space.model, space.revision, space.width, space.has_prefixes)

    def newest(self, model: str, for_sound: bool = False) -> Space:
        """The space of the model as it is now, whatever revision the library has."""
        encoder = open_encoder(self._load, self._settings, model, None, for_sound)
        if (needed := Modality.SOUND if for_sound else Modality.TEXT) not in encoder.modalities:
            setting = "CROSSFIND_SOUND_MODEL" if for_sound else "CROSSFIND_MODEL"
            raise UnavailableError(f"{setting} is {model}, which does not take {needed.name.lower()}")
        model = encoder.served_model or model
        with self._lock:
            self._loaded.setdefault((model, encoder.revision, encoder.width), encoder)
        with self._catalog.write() as write:
            return spaces.add_space(write, model, encoder.revision, encoder.width, encoder.has_prefixes)

    def settle(self) -> tuple[Space, int]:
        """The library's space and detail. A new library gets them now, and then keeps them."""
        state = spaces.read_state(self._catalog)
        if state.space and state.detail:
            return state.space, state.detail
        space = state.space or self.newest(self.asked_for or DEFAULT_MODEL)
        with self._catalog.write() as write:
            state = spaces.state(write.connection)
            write.set(space_id=(state.space or space).id, detail=state.detail or default_detail(self._settings))
        return self.settle()
