"""A pump's manual, its noises, a clip, and tickets with recordings attached."""

import csv
import math
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageFilter

from crossfind.demo.queries import FIGURE, LABEL, NOISE
from crossfind.demo.writers import write_pdf, write_video
from crossfind.model.content import SAMPLE_RATE, Floats

_MANUAL = (
    "P-200 centrifugal pump\nInstallation and service manual. The drawing shows the motor, coupling, bearing housing, "
    "impeller casing, inlet and outlet.",
    "Worn bearing\nA high-pitched squeal from the bearing housing means that the bearing is dry or worn.\n"
    "To fix it, isolate the motor, remove the coupling guard and pull the bearing. Press on a new 6205-2RS bearing, "
    "grease it, and tighten the M8x1.25 cover bolts to 24 Nm.",
    "Cavitation\nA rattle like gravel in the casing is cavitation: the pump is starved of water.\n"
    "To fix it, clean the inlet strainer and open the suction valve fully. The controller shows error E-42 when the "
    "inlet pressure is too low.",
    "Leaking seal\nA steady hiss at the shaft means that the mechanical seal is leaking air.\n"
    "To fix it, drain the casing and replace both seal faces. Never run the pump dry.",
    "Motor does not start\nA loud hum with no rotation points to a failed start capacitor.\n"
    "To fix it, disconnect the supply, discharge the capacitor and fit a new one of the same rating.",
)
_TICKETS = (
    ("T-1041", "Pump 2", "High-pitched squeal from the bearing housing", "Replaced the worn bearing", "squeal"),
    ("T-1042", "Pump 1", "Rattle like gravel, caused by cavitation", "Cleaned the blocked inlet strainer", "rattle"),
    ("T-1043", "Pump 3", "Steady hiss at the shaft seal", "Replaced the leaking mechanical seal", "hiss"),
    ("T-1044", "Pump 1", "Motor hums loudly and does not start", "Fitted a new start capacitor", "hum"),
    ("T-1045", "Pump 2", "Paint flaking on the base plate", "Sanded and repainted", ""),
)


def make(folder: Path, queries: Path) -> None:
    """Write the library under `folder`, and beside each other in `queries`, three files to search it with."""
    for name in ("manuals", "recordings", "photos", "videos"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    write_pdf(
        folder / "manuals" / "pump-p200.pdf",
        [(text, None if number else diagram()) for number, text in enumerate(_MANUAL)],
    )
    gauge(0.7).save(folder / "photos" / "pressure-gauge.jpg", quality=90)
    with (folder / "tickets.csv").open("w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream)
        table.writerow(["ticket", "machine", "problem", "action", "recording"])
        for number, (*cells, name) in enumerate(_TICKETS, 1):
            table.writerow([*cells, name and f"recordings/rec{number:03}.wav"])
            if name:
                soundfile.write(folder / "recordings" / f"rec{number:03}.wav", noise(name, 6, seed=number), SAMPLE_RATE)
    frames = [diagram(step / 3) for step in range(60)] + [gauge(0.5 + 0.2 * math.sin(step / 4)) for step in range(60)]
    write_video(
        folder / "videos" / "test-run.mp4", frames, 10, np.concatenate([noise("hum", 6, 8), noise("rattle", 6, 9)])
    )
    soundfile.write(queries / NOISE, noise("squeal", 4, seed=20), SAMPLE_RATE)
    photographed(label("BALL BEARING", "6205-2RS", "QTY 1")).save(queries / LABEL, quality=85)
    photographed(diagram().crop((280, 20, 800, 460))).save(queries / FIGURE, quality=85)


def noise(name: str, seconds: float, seed: int) -> Floats:
    random, time = np.random.default_rng(seed), np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    white, speed = random.normal(size=len(time)), random.uniform(0.93, 1.07)
    if name == "squeal":
        phase = 2 * np.pi * 2_900 * speed * time + 30 * np.sin(2 * np.pi * 6 * speed * time)
        sound = (np.sin(phase) + 0.3 * np.sin(2 * phase)) * (0.7 + 0.3 * np.sin(2 * np.pi * 1.5 * time))
    elif name == "rattle":
        strikes = (random.random(len(time)) < 45 / SAMPLE_RATE) * white
        sound = np.convolve(strikes, random.normal(size=300) * np.exp(-np.arange(300) / 40), "same")
    elif name == "hiss":
        sound = np.diff(white, prepend=0)
    else:
        sound = np.sum(
            [np.sin(2 * np.pi * 100 * speed * harmonic * time) / harmonic for harmonic in range(1, 9)], axis=0
        )
    return np.asarray(0.5 * sound / np.abs(sound).max() + 0.004 * white, np.float32)


def diagram(turn: float = 0) -> Image.Image:
    image = Image.new("RGB", (800, 480), "white")
    draw, ink = ImageDraw.Draw(image), "#1f2937"
    parts = {
        (40, 380, 760, 400): "#9ca3af",
        (260, 252, 560, 268): "#9ca3af",
        (60, 170, 260, 380): "#93c5fd",
        (295, 230, 335, 290): "#fcd34d",
    }
    parts |= {(380, 215, 470, 380): "#d1d5db", (575, 60, 635, 180): "#bfdbfe", (690, 230, 780, 290): "#bfdbfe"}
    for box, colour in parts.items():
        draw.rectangle(box, colour, ink, 3)
    draw.ellipse((490, 150, 710, 380), "#60a5fa", ink, 3)
    for angle in np.linspace(0, 2 * np.pi, 7)[:-1] + turn:
        draw.line((600, 265, 600 + 90 * math.cos(angle), 265 + 90 * math.sin(angle)), ink, 6)
    labels = {
        "Motor": (160, 145),
        "Coupling": (315, 205),
        "Bearing": (425, 190),
        "Outlet": (605, 40),
        "Inlet": (745, 205),
        "Impeller": (600, 430),
    }
    for label, place in labels.items():
        draw.text(place, label, ink, anchor="mm", font_size=22)
    return image


def label(*lines: str) -> Image.Image:
    image = Image.new("RGB", (640, 400), "#f5f0e1")
    ImageDraw.Draw(image).multiline_text((60, 70), "\n".join(lines), "#111827", font_size=56, spacing=36)
    return image


def photographed(sheet: Image.Image) -> Image.Image:
    """As a phone sees it on a bench: at an angle, in uneven light, and a little blurred."""
    size, scale = (1_280, 960), 1.35 * max(sheet.width / 1_280, sheet.height / 960)
    view = scale, 0.07 * scale, -190 * scale, -0.05 * scale, 1.04 * scale, -70 * scale, 0.00006, 0.00004
    seen = sheet.transform(size, Image.Transform.PERSPECTIVE, view, Image.Resampling.BICUBIC, fillcolor="#5b4636")
    light = np.linspace(0.95, 0.65, size[0])[:, None]
    return Image.fromarray((np.asarray(seen) * light).astype(np.uint8)).filter(ImageFilter.GaussianBlur(1))


def gauge(reading: float) -> Image.Image:
    image = Image.new("RGB", (800, 480), "#374151")
    draw = ImageDraw.Draw(image)
    draw.rectangle((375, 420, 425, 480), "#b45309")
    draw.ellipse((195, 25, 605, 435), "#f9fafb", "#9ca3af", 16)

    def at(share: float, radius: float) -> tuple[float, float]:
        angle = math.radians(135 + 270 * share)
        return 400 + radius * math.cos(angle), 230 + radius * math.sin(angle)

    for mark in range(11):
        draw.line([at(mark / 10, 160), at(mark / 10, 185)], "black", 4)
        draw.text(at(mark / 10, 135), str(mark), "black", anchor="mm", font_size=26)
    draw.text((400, 330), "bar", "black", anchor="mm", font_size=30)
    draw.line([at(reading, -25), at(reading, 150)], "#dc2626", 7)
    return image
