"""Files for tests."""

import base64
import io
import wave
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

RATE = 16_000


def tone(hertz, seconds=2.0, seed=0):
    time = np.arange(int(seconds * RATE)) / RATE
    noise = np.random.default_rng(seed).normal(0, 0.002, len(time))
    return (0.4 * np.sin(2 * np.pi * hertz * time) + noise).astype(np.float32)


def wav(samples):
    with wave.open(data := io.BytesIO(), "wb") as stream:
        stream.setparams((1, 2, RATE, 0, "NONE", ""))
        stream.writeframes((samples * 32_767).astype("<i2").tobytes())
    return data.getvalue()


def blocks(seed, size=(320, 240)):
    """A picture that is unlike those of other seeds, in colours too."""
    random = np.random.default_rng(seed)
    palette = random.integers(0, 256, (3, 3), dtype=np.uint8)
    return Image.fromarray(palette[random.integers(3, size=(6, 8))]).resize(size, Image.Resampling.NEAREST)


def lettering(*lines, size=(1000, 600), font=None):
    image = Image.new("RGB", size, "white")
    face = ImageFont.truetype(font, 44) if font else ImageFont.load_default(44)
    ImageDraw.Draw(image).multiline_text((60, 80), "\n".join(lines), "black", face, spacing=30)
    return image


def saved(image, format="PNG", **options):
    image.save(data := io.BytesIO(), format, **options)
    return data.getvalue()


class _Unseekable(io.RawIOBase):
    def __init__(self):
        self.data = bytearray()

    def writable(self):
        return True

    def write(self, block):
        self.data += block
        return len(block)


def movie(frames=(), sound=None, container="mp4", codec="libx264", audio_codec="aac", rotation=0, live=False):
    """`frames` are (seconds, image). A `live` file is written as a browser does, with no duration or index."""
    target = _Unseekable() if live else io.BytesIO()
    with av.open(target, "w", container) as output:
        if frames:
            video = output.add_stream(codec, 25, {"bf": "0"}, width=frames[0][1].width, height=frames[0][1].height)
            video.codec_context.time_base = Fraction(1, 1_000 if codec in ("libx264", "libvpx") else 25)
            if rotation:
                video.set_display_rotation(rotation)
        audio = (
            output.add_stream(audio_codec, 48_000 if container != "flv" else 44_100, layout="mono")
            if sound is not None
            else None
        )
        for seconds, image in frames:
            frame = av.VideoFrame.from_image(image)
            frame.time_base = video.codec_context.time_base
            frame.pts = round(seconds / frame.time_base)
            output.mux(video.encode(frame))
        if frames:
            output.mux(video.encode(None))
        if audio:
            frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
            frame.rate, frame.pts = RATE, 0
            output.mux([*audio.encode(frame), *audio.encode(None)])
    return bytes(target.data) if live else target.getvalue()


def scenes(*shots):
    """Frames, five a second, for (image, seconds) pairs."""
    images = [image for image, seconds in shots for _ in range(round(seconds * 5))]
    return [(index / 5, image) for index, image in enumerate(images)]


def private_key(kind="RSA "):
    """The look of one, with random bytes inside."""
    body = base64.encodebytes(np.random.default_rng(0).bytes(400)).decode()
    return f"-----BEGIN {kind}PRIVATE KEY-----\n{body}-----END {kind}PRIVATE KEY-----\n"


def put(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def workshop(folder):
    """A little of every kind, with tickets whose recordings are tones."""
    from crossfind.demo.writers import write_pdf

    put(
        folder,
        {
            "guides/bearing.txt": "Worn bearing squeal: repair by pressing on a new bearing.",
            "guides/bearing-price.txt": "Worn bearing squeal: price of the spare part.",
            "guides/seal.txt": "Leaking seal hiss: repair by replacing both faces.",
            "guides/seal-price.txt": "Leaking seal hiss: price of the spare part.",
            "tickets.csv": "id,problem,status,file\n"
            "T-101,worn bearing squeal,open,rec/001.wav\n"
            "T-102,leaking seal hiss,closed,rec/002.wav\n",
            "rec/001.wav": wav(tone(2_010, seed=1)),
            "rec/002.wav": wav(tone(510, seed=2)),
            "rec/003.wav": wav(tone(2_010, seed=3)),
            "photos/001.jpg": saved(blocks(1), "JPEG"),
            "photos/002.png": saved(blocks(2)),
            "videos/001.mp4": movie(scenes((blocks(3), 4), (blocks(4), 4)), tone(1_210, 8)),
        },
    )
    write_pdf(
        folder / "manual.pdf",
        [("Gearbox\nDrain the gearbox oil.", None), ("Valve\nTorque the valve bolts.", blocks(5))],
    )
    return folder


def drawing(seed, size=(700, 500)):
    """Lines, circles and polygons, as in a manual's figure."""
    random, image = np.random.default_rng(seed), Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for _ in range(45):
        centre = random.uniform(0.08, 0.92, 2) * size
        pen.polygon([tuple(centre + random.uniform(-45, 45, 2)) for _ in range(4)], outline="black", width=3)
        pen.circle(tuple(random.uniform(0.08, 0.92, 2) * size), random.uniform(4, 22), outline="black", width=2)
    return image


def machine(state, seed, seconds=5):
    """One motor's roar, with a fault that shows only in how that beats. No two seeds are quite alike."""
    random, time = np.random.default_rng(seed), np.arange(seconds * RATE) / RATE
    rate = {"sound": 0, "knocking": 7, "grinding": 45, "whirring": 130}[state] * random.uniform(0.95, 1.05)
    roar = np.convolve(random.normal(size=len(time)), np.exp(-np.arange(20) / 3), "same") / 2
    sound = roar * (1 + 0.8 * np.sin(2 * np.pi * rate * time)) + np.sin(2 * np.pi * 900 * time)
    return (0.08 * sound).astype(np.float32)
