"""Keep the library's companion space, which gives each sound a second vector, as the settings ask."""

from crossfind.catalog import reading, spaces
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import Space
from crossfind.embedder import fingerprint
from crossfind.indexer.encoders import Encoders, resolved
from crossfind.model.content import Modality
from crossfind.settings import NO_MODEL, Settings


def choose(catalog: Catalog, encoders: Encoders, settings: Settings) -> Space | None:
    """With no setting, a library keeps the model that it has. One with no sound needs none yet."""
    with catalog.read() as connection:
        state, has_sound = spaces.state(connection), reading.has_any(connection, Modality.SOUND)
    current, wanted = state.companion, None
    model = resolved(settings.sound_model) or (current.model if current else fingerprint.NAME)
    if current and current.model == model and (model != fingerprint.NAME or current.revision == fingerprint.REVISION):
        return current
    if has_sound and state.space and model not in (NO_MODEL, state.space.model):
        wanted = encoders.newest(model, for_sound=True)
    if wanted != current:
        with catalog.write() as write:
            spaces.set_companion(write, wanted)
    return wanted
