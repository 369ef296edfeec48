"""The table and the picture sheet of `meshwright compare`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from meshwright.geometry import Array

Row = Mapping[str, Any]

_COLUMNS = (
    {"iou": "IoU ↑", "chamfer": "Chamfer ↓", "f_score": "F-score ↑"},
    {"coverage": "Coverage ↑", "mmd": "MMD ↓", "1_nna": "1-NNA (50 is ideal)"},
)
_MARGIN = 190


def tables(rows: Sequence[Row]) -> str:
    """Markdown: one table for reconstruction and one for sampling, where there are such rows."""
    texts = []
    for columns in _COLUMNS:
        own = [row for row in rows if columns.keys() <= row["scores"].keys()]
        lines = [["Method", "Task", "Steps", *columns.values()], ["---"] * 2 + ["--:"] * 4]
        for row in own:
            steps = f"{row['steps']:,}" if "steps" in row else ""
            figures = [f"{row['scores'][k]:.{2 if k == 'chamfer' else 1}f}" for k in columns]
            lines.append(
                [f"`{row['name']}`" if steps else row["name"], row["task"], steps, *figures]
            )
        if own:
            texts.append("".join(f"| {' | '.join(line)} |\n" for line in lines))
    return "\n".join(texts)


def picture_sheet(strips: Sequence[tuple[str, Array]]) -> Image.Image:
    """Grey strips of one size under each other, with their labels to the left."""
    pixels = np.vstack([strip for _, strip in strips])
    sheet = Image.fromarray(np.pad(pixels, ((0, 0), (_MARGIN, 0)), constant_values=255))
    pen, font, height = ImageDraw.Draw(sheet), ImageFont.load_default(16), len(strips[0][1])
    for i, (label, _) in enumerate(strips):
        pen.text((10, (i + 0.5) * height), label, 0, font, "lm")
    return sheet
