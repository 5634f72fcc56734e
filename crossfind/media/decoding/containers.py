"""Open audio and video containers, and decode them as streams on the player's clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from crossfind.errors import UnreadableError
from crossfind.media import limits
from crossfind.media.source import Source
from crossfind.media.workers import pulse
from crossfind.model.content import SAMPLE_RATE, Floats

# FFmpeg also reads playlists and scripts, which open other files and addresses. These demuxers hold their own data.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,flv,asf,mpeg,mpegts,mpegvideo,ogg,mxf,dv,rm,h264,hevc,"
    "wav,w64,aiff,flac,mp3,aac,ac3,eac3,dts,amr,caf,au,wv,ape,tta,voc",
    "protocol_whitelist": "none",
}
_GAP_SECONDS = 0.25  # less than this between timestamps is jitter


@contextmanager
def open_container(source: Source) -> Iterator[InputContainer]:
    with (
        source.open() as stream,
        av.open(stream, "r", container_options=_OPTIONS, metadata_errors="replace") as container,
    ):
        limits.check(duration(container) or 0, limits.MEDIA_SECONDS, "seconds")
        yield container


def audio_or_video(source: Source) -> str | None:
    try:
        with open_container(source) as container:
            return "video" if video_stream(container) else "audio" if container.streams.audio else None
    except av.FFmpegError:
        return None


def video_stream(container: InputContainer) -> VideoStream | None:
    """The moving picture, which cover art is not."""
    return next(
        (stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic), None
    )


def duration(container: InputContainer) -> float | None:
    return container.duration / av.time_base if container.duration else None


def origin(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base


def seek(container: InputContainer, seconds: float) -> None:
    """Go to `seconds` or before. A stream with no index is read from its start instead."""
    if seconds > 0 and container.duration and container.format.name not in ("mpegts", "mpeg"):  # these land late
        container.seek(int((seconds + origin(container)) * av.time_base))


def decoded(container: InputContainer, *streams: Any) -> Iterator[Any]:
    """Frames, skipping damaged packets as a player does."""
    frames, damage = 0, None
    try:
        for packet in container.demux(*streams):
            pulse()
            try:
                for frame in packet.decode():
                    frames += 1
                    yield frame
            except av.FFmpegError as error:
                damage = error
    except (av.InvalidDataError, av.EOFError) as error:  # cut off, as when a recorder loses power
        damage = error
    if damage and not frames:
        raise UnreadableError(f"cannot be decoded: {damage.strerror}")


def samples(source: Source) -> Iterator[Floats]:
    """The soundtrack from 0:00 on, in short blocks, with silence where it has gaps."""
    with open_container(source) as container:
        if not (stream := container.streams.best("audio")):
            return
        resampler, shape, position, zero = None, None, 0, origin(container)
        for frame in decoded(container, stream):
            if frame.time is not None and frame.time - zero - position / SAMPLE_RATE > _GAP_SECONDS:
                limits.check(frame.time - zero, limits.MEDIA_SECONDS, "seconds")
                while (missing := int((frame.time - zero) * SAMPLE_RATE) - position) > 0:
                    position += min(missing, SAMPLE_RATE)
                    yield np.zeros(min(missing, SAMPLE_RATE), np.float32)
            if resampler is None or shape != (frame.format.name, frame.layout.name, frame.rate):
                resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
                shape = frame.format.name, frame.layout.name, frame.rate
            for block in resampler.resample(frame):
                position += block.samples
                yield _finite(block)
            limits.check(position / SAMPLE_RATE, limits.MEDIA_SECONDS, "seconds")
        yield from map(_finite, resampler.resample(None) if resampler else ())


def _finite(block: av.AudioFrame) -> Floats:
    return np.asarray(np.nan_to_num(block.to_ndarray()[0], posinf=0, neginf=0).clip(-4, 4), np.float32)
