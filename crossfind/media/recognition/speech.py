"""Timed words from speech: a voice detector first, then Whisper on CTranslate2 for what it lets through."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from crossfind import checkpoints
from crossfind.errors import UnavailableError
from crossfind.media.cues import Cue
from crossfind.media.decoding.windows import windows
from crossfind.media.pieces import Options
from crossfind.media.workers import without_time_limit
from crossfind.model.content import SAMPLE_RATE, Floats
from crossfind.settings import Settings, cores

_STRETCH = 120 * SAMPLE_RATE
_FRAME = SAMPLE_RATE // 5


def words(blocks: Iterable[Floats], options: Options, sureness: float = 0.5) -> Iterator[Cue]:
    """Only of the stretches in which the detector is somewhere that sure of a voice."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    voice = VadOptions(min_speech_duration_ms=250, min_silence_duration_ms=1_000)
    sure = replace(voice, threshold=sureness, neg_threshold=0.35)
    for start, sound in windows(blocks, _STRETCH, _quietest_cut):
        offset = start / SAMPLE_RATE
        if offset + len(sound) / SAMPLE_RATE <= options.after or not get_speech_timestamps(sound, sure):
            continue
        with without_time_limit():
            model = _model(options.settings)
        segments, _ = model.transcribe(
            sound,
            beam_size=1,
            temperature=0.0,  # retries at higher temperatures are where words get invented
            condition_on_previous_text=False,
            word_timestamps=True,
            vad_filter=True,
            vad_parameters=voice,
        )
        for segment in segments:
            # Whisper's own tests for guessing and for looping.
            if segment.avg_logprob > -1 and segment.compression_ratio < 2.4 and segment.no_speech_prob < 0.6:
                cues = (Cue(offset + float(word.start), offset + float(word.end), word.word) for word in segment.words)
                yield from (cue for cue in cues if round(cue.end, 3) > options.after)


def _quietest_cut(sound: Floats) -> tuple[int, int]:
    """The quietest point near the end, so that no word is split."""
    loudness = np.abs(sound[-50 * _FRAME :]).reshape(50, _FRAME).mean(axis=1)
    cut = len(sound) - (50 - int(loudness.argmin())) * _FRAME + _FRAME // 2
    return cut, cut


@cache
def _model(settings: Settings) -> Any:
    from faster_whisper import WhisperModel

    checkpoint = checkpoints.fetch(settings.speech_model, None, settings.cache)
    target = settings.cache / "exports" / f"{checkpoint.revision}-whisper"
    checkpoints.built(target, "Preparing the speech model. This happens once.", __name__, str(checkpoint.folder))
    try:
        return WhisperModel(str(target), device="cpu", compute_type="int8", cpu_threads=cores())
    except Exception as error:
        raise UnavailableError(f"could not load {target}; delete it to have it made again: {error}") from error


if __name__ == "__main__":
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(sys.argv[1], copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(sys.argv[2], quantization="int8", force=True)
