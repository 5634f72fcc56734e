"""PDFs with each line put where a test wants it, and no bookmarks or page labels."""

from typing import NamedTuple

WIDTH, HEIGHT = 600, 800


class Line(NamedTuple):
    text: str
    left: float
    top: float  # of the baseline
    size: float = 10
    is_bold: bool = False


def column(lines, left=60, top=130):
    """A line that starts with # is bold, and larger with ##. Tabs part a table's cells."""
    placed = []
    for line in lines:
        size, top = (16, top + 10) if line.startswith("##") else (10, top)
        for index, cell in enumerate(line.lstrip("#").split("\t")):
            placed.append(Line(cell, left + 190 * index, top, size, line.startswith("#")))
        top += size + 5
    return placed


def typeset(*pages, rotation=0):
    fonts = " ".join(
        f"/F{index} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>"
        for index, name in enumerate(["Helvetica", "Helvetica-Bold"])
    )
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for lines in pages:
        stream = "\n".join(
            f"BT /F{line.is_bold:d} {line.size} Tf {line.left} {HEIGHT - line.top} Td "
            f"<{line.text.encode().hex()}> Tj ET"
            for line in lines
        )
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {WIDTH} {HEIGHT}] /Rotate {rotation} "
            f"/Resources << /Font << {fonts} >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    text, offsets = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    table = f"xref\n0 {size}\n0000000000 65535 f \n{offsets}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    return f"{text}{table}startxref\n{len(text)}\n%%EOF\n".encode()


def manual(*bodies, name="LATHE SERVICE BOOK"):
    """Under a running header, with page numbers from 3-11 on."""
    return typeset(
        *([Line(name, 380, 40), *column(body), Line(f"3-{number}", 500, 770)] for number, body in enumerate(bodies, 11))
    )


LATHE = [
    [
        "##CONTENTS",
        "Spindle bearing removal ........ 3-12",
        "Spindle bearing fitting ........ 3-13",
        "Coolant pump priming ........ 3-14",
        "Tightening values ........ 3-15",
    ],
    [
        "##CHAPTER 3 HEADSTOCK",
        "#3-1. SPINDLE BEARING REMOVAL",
        "1. Isolate the machine and take off the chuck guard.",
        "2. Slacken the locknut and draw the race with a puller.",
    ],
    [
        "3. Lift the old race clear, and wrap it in oiled paper.",
        "#3-2. SPINDLE BEARING FITTING",
        "1. Warm the new race in an oil bath, and slide it home.",
        "2. Fit gasket 5330-01-367-2308 behind the cover.",
    ],
    ["#3-3. COOLANT PUMP PRIMING", "Fill the strainer bowl, and run the motor until no air comes."],
    [
        "#3-4. TIGHTENING VALUES",
        "Use a calibrated wrench for each of these.",
        "PART\tNUMBER\tVALUE",
        "Cover gasket\t5330-01-367-2308\tnone",
        *(f"Saddle screw number {n} from the front\tS-{n}\t{n + 10} Nm" for n in range(24)),
        "Tailstock clamp\tT-9\t85 Nm",
    ],
]
