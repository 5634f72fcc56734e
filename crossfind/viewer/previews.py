"""Pictures, waveforms and playable clips of a place in a file. These run in a worker, like the readers."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from crossfind.errors import UnreadableError
from crossfind.media import formats
from crossfind.media.decoding import containers
from crossfind.media.source import Source
from crossfind.model.content import SAMPLE_RATE
from crossfind.model.kind import Kind
from crossfind.model.place import Place

_WAVEFORM_SECONDS = 240  # a longer recording is shown around its match
_BARS = 120
_CLIP_HEIGHT = 720
_CLIP_RATE = 48_000
# What Chrome, Firefox and Safari all play.
_BROWSER_FORMATS = {"mov", "matroska", "mp3", "wav", "flac", "ogg"}
_BROWSER_CODECS = {"h264", "vp8", "vp9", "aac", "mp3", "opus", "vorbis", "flac", "pcm_s16le"}


@dataclass(frozen=True)
class Waveform:
    start: float
    end: float
    peaks: list[float]  # 0 to 1


def thumbnail(source: Source, place: Place, side: int) -> bytes:
    image = formats.picture_at(source, place, side**2)
    image.thumbnail((side, side))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def glimpse(source: Source) -> tuple[Kind, bytes | None, float | None]:
    """A query file's kind, its picture if it has one, and its length if it is a recording."""
    format_name, seconds = formats.identify(source), None
    if format_name in ("audio", "video"):
        with containers.open_container(source) as container:
            seconds = containers.duration(container) or sum(map(len, containers.samples(source))) / SAMPLE_RATE
    has_picture = format_name in ("image", "svg", "pdf", "video")
    return formats.FORMATS[format_name].kind, thumbnail(source, Place(), 320) if has_picture else None, seconds


def plays_in_browser(source: Source) -> bool:
    with containers.open_container(source) as container:
        streams: list[Any] = [
            stream for stream in (containers.video_stream(container), *container.streams.audio[:1]) if stream
        ]
        family = container.format.name.partition(",")[0]
        return (
            family in _BROWSER_FORMATS
            and (family != "matroska" or source.suffix == ".webm")
            and container.duration is not None  # without one, it cannot be sought
            and all(
                stream.codec_context and stream.codec_context.codec.canonical_name in _BROWSER_CODECS
                for stream in streams
            )
        )


def waveform(source: Source, place: Place) -> Waveform:
    with containers.open_container(formats.inner(source, place)) as container:
        is_short = (containers.duration(container) or 0) <= _WAVEFORM_SECONDS and (place.end or 0) <= _WAVEFORM_SECONDS
        start = 0 if is_short else max(0, (place.start or 0) - _WAVEFORM_SECONDS / 3)
        resampler = av.AudioResampler("fltp", "mono", 8_000)
        frames = _between(container, [container.streams.best("audio")], start, start + _WAVEFORM_SECONDS)
        blocks = [block.to_ndarray()[0] for frame in frames for block in resampler.resample(frame)]
    levels = np.abs(np.nan_to_num(np.concatenate([*blocks, np.zeros(_BARS)])))
    peaks = np.array([bar.max() for bar in np.array_split(levels, _BARS)])
    return Waveform(start, start + len(levels) / 8_000, (peaks / max(peaks.max(), 1e-6)).round(2).tolist())


def clip(source: Source, place: Place, start: float, end: float) -> bytes:
    """An MP4 of the span, upright, in H.264 and AAC."""
    written, last_tick = io.BytesIO(), -1
    with containers.open_container(formats.inner(source, place)) as container, av.open(written, "w", "mp4") as output:
        video, audio = containers.video_stream(container), container.streams.best("audio")
        sound: Any = audio and output.add_stream("aac", _CLIP_RATE, layout="stereo")
        picture: Any = None
        resampler, sound_packets = av.AudioResampler("fltp", "stereo", _CLIP_RATE), []
        for frame in _between(container, [video, audio], start, end):
            if isinstance(frame, av.AudioFrame):
                frame.pts = None
                sound_packets += [packet for block in resampler.resample(frame) for packet in sound.encode(block)]
            elif (
                video
                and (tick := max(0, round(((frame.time or 0) - containers.origin(container) - start) * 1_000)))
                > last_tick
            ):
                upright = _upright(frame, float(video.sample_aspect_ratio or 1))
                if picture is None:  # its size is known only now, and nothing can be written before it is
                    picture = output.add_stream(
                        "libx264", 25, {"preset": "ultrafast"}, width=upright.width, height=upright.height
                    )
                    picture.codec_context.time_base = Fraction(1, 1_000)
                upright.pts, upright.time_base, last_tick = tick, Fraction(1, 1_000), tick
                output.mux(picture.encode(upright))
        if picture is None and not sound_packets:
            raise UnreadableError("the recording has nothing in that span")
        output.mux([*(picture.encode(None) if picture else ()), *sound_packets, *(sound.encode(None) if sound else ())])
    return written.getvalue()


def _upright(frame: av.VideoFrame, aspect: float) -> av.VideoFrame:
    scale = min(1, _CLIP_HEIGHT / min(frame.width, frame.height))
    width, height = (2 * math.ceil(side * scale / 2) for side in (frame.width * aspect, frame.height))
    pixels = np.rot90(frame.to_ndarray(width=width, height=height, format="rgb24"), round(frame.rotation / 90))
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels, np.uint8), "rgb24")


def _between(container: InputContainer, streams: list[Any], start: float, end: float) -> Iterator[Any]:
    if not any(streams):
        return
    containers.seek(container, start)
    zero = containers.origin(container)
    for frame in containers.decoded(container, *filter(None, streams)):
        time = (frame.time or 0) - zero
        if time > end + 1:  # streams are interleaved only roughly
            return
        if start - 0.02 <= time < end:
            yield frame
