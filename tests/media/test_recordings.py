import io
import struct
import tracemalloc

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crossfind.errors import TooLargeError, UnreadableError
from crossfind.media import formats, jobs, query_files
from crossfind.media.pieces import Options
from crossfind.media.readers import recordings
from crossfind.media.source import Source
from crossfind.model.content import Modality
from crossfind.model.place import Place
from crossfind.model.stage import Stage
from crossfind.viewer import previews
from tests.making import RATE, blocks, movie, saved, scenes, tone, wav
from tests.reading import likeness, of, pictures, read, spans

BLACK = Image.new("RGB", (320, 240))


@given(st.integers(400, 40 * RATE), st.integers(1_000, 200_000))
def test_windows_cover_the_sound_whatever_the_block_size(length, block):
    sound = tone(440, length / RATE)
    pieces = list(recordings.sound_pieces(sound[start : start + block] for start in range(0, len(sound), block)))
    assert [piece.place.start for piece in pieces] == [5 * index for index in range(len(pieces))]
    assert len(sound) / RATE - pieces[-1].place.end <= 0.251
    for piece in pieces:
        assert np.array_equal(piece.content.samples, sound[int(piece.place.start * RATE) :][: 10 * RATE])


def test_silence_is_skipped():
    sound = np.concatenate([np.zeros(22 * RATE, "f4"), tone(440, 2), np.zeros(21 * RATE, "f4")])
    assert spans(read("a.wav", wav(sound))) == [(15, 25), (20, 30)]


def test_very_short_recordings_are_indexed():
    assert [piece.place.end for piece in read("a.wav", wav(tone(440, 0.015)))] == [0.015]
    assert len(pictures("a.mp4", movie(scenes((blocks(1), 0.4))))) == 1


def test_an_mp3_with_cover_art_is_audio():
    picture = b"\0image/png\0\3\0" + saved(blocks(1))
    frame = b"APIC" + struct.pack(">IH", len(picture), 0) + picture
    tag = b"ID3\3\0\0" + bytes(len(frame) >> shift & 127 for shift in (21, 14, 7, 0)) + frame
    data = tag + movie(sound=tone(440), container="mp3", audio_codec="libmp3lame")
    assert av.open(io.BytesIO(data)).streams.video
    assert formats.identify(Source("a.mp3", data)) == "audio"


@pytest.mark.parametrize(
    ("container", "codec", "audio_codec"),
    [
        ("mov", "libx264", "pcm_s16le"),
        ("matroska", "libx264", "ac3"),
        ("webm", "libvpx", "libopus"),
        ("avi", "mpeg4", "libmp3lame"),
        ("mpegts", "mpeg2video", "mp2"),
        ("flv", "libx264", "aac"),
    ],
)
def test_containers_give_shots_sound_previews_and_clips(container, codec, audio_codec):
    data = movie(scenes((blocks(1), 3), (blocks(2), 3)), tone(440, 6), container, codec, audio_codec)
    pieces = read("a.bin", data)
    first, second = of(Modality.PICTURE, pieces)
    assert second.place.start == pytest.approx(3, abs=0.7)
    assert likeness(first.content.image, blocks(1)) > 0.9
    (sound,) = of(Modality.SOUND, pieces)
    assert np.abs(np.fft.rfft(sound.content.samples[RATE : 2 * RATE])).argmax() == 440
    assert (
        likeness(Image.open(io.BytesIO(previews.thumbnail(Source("a.bin", data), second.place, 200))), blocks(2)) > 0.9
    )
    clip = read("clip.mp4", previews.clip(Source("a.bin", data), Place(), 3.5, 5.5))
    assert likeness(of(Modality.PICTURE, clip)[0].content.image, blocks(2)) > 0.9
    assert of(Modality.SOUND, clip)[0].place.end == pytest.approx(2, abs=0.2)


def test_a_phone_video_is_upright_in_the_library_in_a_query_and_in_a_clip():
    data = movie(scenes((blocks(1).rotate(90, expand=True), 1)), rotation=-90)
    (as_query,) = query_files.pieces_of(Source("query", data), Options(), 0, None)
    clip = previews.clip(Source("a.mp4", data), Place(), 0, 1)
    for picture in (*pictures("a.mp4", data), as_query.content.image, *pictures("a.mp4", clip)):
        assert likeness(picture, blocks(1)) > 0.9


def test_a_variable_frame_rate_keeps_the_players_times():
    frames = [(index / 50, blocks(1)) for index in range(100)] + [
        (9.0, blocks(2)),
        (20.0, blocks(3)),
        (21.0, blocks(3)),
    ]
    assert [start for start, _ in spans(read("a.mp4", movie(frames)))] == [0, 9, 20]


def test_a_browsers_webm_named_mp3_is_read_to_its_end():
    data = movie(sound=tone(440, 23), container="webm", audio_codec="libopus", live=True)
    assert av.open(io.BytesIO(data)).duration is None
    assert spans(read("a.mp3", data))[-1] == (15, 23)
    assert not previews.plays_in_browser(Source("a.mp3", data))


def test_black_is_never_a_shot():
    (shot,) = read("a.mp4", movie(scenes((BLACK, 3), (blocks(1), 2), (BLACK, 2))))
    assert (shot.place.start, shot.place.end) == pytest.approx((3, 5), abs=0.6)


def test_a_still_scene_is_encoded_once_but_cut_into_moments():
    pieces = read("a.mp4", movie([(second, blocks(1)) for second in range(70)]))
    assert [start for start, _ in spans(pieces)] == [0, 30, 60]
    assert len({piece.digest for piece in pieces}) == 1


def test_only_a_long_video_gets_an_outline_first():
    frames = [(5 * index, blocks(index)) for index in range(70)]
    assert 5 <= len(read("a.mp4", movie(frames), Stage.GLANCE)) <= 12
    assert read("a.mp4", movie(frames[:20]), Stage.GLANCE) == []


def test_a_recording_cut_off_midway_is_read_as_far_as_it_goes():
    data = movie(sound=tone(440, 30), container="matroska", audio_codec="libopus")
    assert 10 < read("a.mkv", data[: len(data) // 2])[-1].place.end < 20


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile {}\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_named_mp4_opens_no_other_file(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.wav").write_bytes(wav(tone(440)))
    (tmp_path / "a.mp4").write_text(playlist.format("secret.wav"))
    with pytest.raises(UnreadableError, match="not the picture, sound or video"):
        read("a.mp4", tmp_path / "a.mp4")


def test_memory_does_not_grow_with_length(tmp_path):
    peaks = []
    for seconds in (60, 60, 600):
        (path := tmp_path / "a.wav").write_bytes(wav(tone(440, seconds)))
        tracemalloc.start()
        assert sum(1 for _ in jobs.read(path, "audio", Stage.MEDIA, Options())) == seconds / 5 - 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_a_query_takes_only_its_span():
    source = Source("query", wav(np.concatenate([tone(440, 12), tone(880, 3), tone(440, 12)])))
    (piece,) = query_files.pieces_of(source, Options(), 12, 15)
    assert np.abs(np.fft.rfft(piece.content.samples[:RATE])).argmax() == 880
    assert len(piece.content.samples) == 3 * RATE
    with pytest.raises(TooLargeError, match="10 minutes"):
        query_files.pieces_of(Source("query", wav(tone(440, 620))), Options(), 0, None)


SRT = "1\n00:00:01,000 --> 00:00:04,500\nOpen the <i>drain</i>\nvalve.\n\n"
SRT += "2\n00:01:00,000 --> 00:01:02,000\nPrüfe die Düse.\n"


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_subtitles_become_moments(encoding, newline):
    pieces = read("a.SRT", SRT.replace("\n", newline).encode(encoding))
    assert [piece.content.text for piece in pieces] == ["Open the drain valve.", "Prüfe die Düse."]
    assert spans(pieces) == [(1, 4.5), (60, 62)]


def test_subtitles_inside_a_video_are_read():
    sources = [av.open(io.BytesIO(data)) for data in (movie(scenes((blocks(1), 2))), SRT.encode())]
    with av.open(merged := io.BytesIO(), "w", "matroska") as output:
        for source, stream in [(source, output.add_stream_from_template(source.streams[0])) for source in sources]:
            for packet in source.demux():
                if packet.size:
                    packet.stream = stream
                    output.mux(packet)
    pieces = read("a.mkv", merged.getvalue(), Stage.WORDS)
    assert [piece.content.text for piece in pieces] == ["Open the drain valve.", "Prüfe die Düse."]
    assert spans(pieces) == [(1, 4.5), (60, 62)]
