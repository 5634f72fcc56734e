"""Does following links do harm where attachments have nothing to do with their tickets, or with the queries?

Builds a small library of household guides, model-written and model-labelled, and scores it with and without links.
Some attachments are of the very sort that the queries are: speech in the same voice, and lettered signs.
Needs espeak-ng.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile
from PIL import Image, ImageDraw

from benchmarks import inputs
from benchmarks.harness import command, environment, table

SUBJECTS = {
    "sourdough bread": "my loaf of sourdough",
    "a bicycle": "the bike that I ride to work",
    "tomato plants": "the tomatoes in my garden",
    "an aquarium": "the fish tank in our living room",
    "a violin": "my daughter's violin",
    "a tent": "the tent that we take camping",
    "leather boots": "a pair of leather boots",
    "a beehive": "the bees in our hive",
}
ASPECTS = {
    "what should I pay": "Buying {}: what it costs, and where to find a bargain.",
    "getting ready for the cold months": "Winter care for {}: protection from frost and damp.",
    "how to wash it": "Cleaning {}: what to use, and how often.",
}
NOTES = (
    "Parking permit renewed",
    "Invoice sent to the wrong address",
    "Asked for a copy of the contract",
    "Meeting moved to Thursday",
    "Password reset by phone",
    "Parcel left with a neighbour",
)
CHATTER = ("please call me back when you can", "I will be ten minutes late", "thanks for your help yesterday")


def speak(path, words):
    subprocess.run(["espeak-ng", "-s", "140", "-v", "en-us", "-w", path, words], check=True)


def sign(path, words):
    image = Image.new("RGB", (900, 500), "ivory")
    ImageDraw.Draw(image).text((450, 250), words, "navy", anchor="mm", font_size=44)
    image.save(path)


def attachment(folder, number):
    path, words = (
        folder / f"{number}{('.wav', '.png', '.flac', '.jpg')[number % 4]}",
        f"{CHATTER[number % 3]}, {number}",
    )
    if path.suffix == ".flac":
        soundfile.write(path, inputs.sound(4, number // 4), 16_000)
    elif path.suffix == ".jpg":
        inputs.photo(number, (640, 480)).save(path)
    else:
        (speak if path.suffix == ".wav" else sign)(path, words)
    return path


def build(top):
    (library := top / "library" / "attached").mkdir(parents=True)
    with (library.parent / "tickets.csv").open("w", newline="") as stream:
        tickets = csv.writer(stream)
        tickets.writerow(["id", "note", "file"])
        for number in range(24):
            tickets.writerow([f"H-{number:03}", NOTES[number // 4], attachment(library, number).name])
    queries = []
    for first, (subject, mention) in enumerate(SUBJECTS.items()):
        speak(top / f"{first}.wav", mention)
        sign(top / f"{first}.png", mention)
        for second, (question, guide) in enumerate(ASPECTS.items()):
            (library.parent / (name := f"{first}{second}.txt")).write_text(guide.format(subject))
            asked = {
                "speech + words": {"text": question, "file": f"{first}.wav"},
                "sign + words": {"text": question, "file": f"{first}.png"},
            }
            asked["words"] = {"text": f"{mention}, {question}"}
            queries += [{"task": task, "relevant": [name], **query} for task, query in asked.items()]
    (top / "queries.jsonl").write_text("\n".join(map(json.dumps, queries)))


def scores(top, *program):
    launch = [sys.executable, "-m", *program, "eval", top / "queries.jsonl", "--json"]
    return json.loads(subprocess.run(launch, env=environment(top / "home"), capture_output=True, check=True).stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        build(top := Path(scratch))
        command(top / "home", "ingest", top / "library")
        both = zip(scores(top, "crossfind"), scores(top, "benchmarks.ablation", "links"), strict=True)
        rows = ((on["task"], on["queries"], f"{on['mrr']:.3f}", f"{off['mrr']:.3f}") for on, off in both)
        table(["Query", "Count", "MRR with links", "MRR without"], rows)
