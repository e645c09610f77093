"""Reading a report back."""

import html
import io
import re

import numpy as np
from PIL import Image

from bcnet.report.page import Gallery, Table


def text_of(path):
    """A report's words, without its markup."""
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def words(page, folder):
    page.write(folder / "page.html")
    return text_of(folder / "page.html")


def blocks(page, title, kind):
    (section,) = (section for section in page.sections if section.title == title)
    return [block for block in section.blocks if isinstance(block, kind)]


def pictures(page, title):
    return [picture for gallery in blocks(page, title, Gallery) for picture in gallery.pictures]


def rows(page, title):
    return [row for table in blocks(page, title, Table) for row in table.rows[1:]]


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.jpeg)), int)


def shows_saliency(frame):
    red, green, blue = np.moveaxis(frame, -1, 0)
    return ((red > 200) & (green < 50) & (blue > 150)).any()


def write_degrees(folder, angles, size=(66, 200)):
    """A recording in the form of data.txt, with no clock."""
    random = np.random.default_rng(0)
    for row in range(len(angles)):
        Image.fromarray(random.integers(0, 256, (*size, 3), np.uint8)).save(folder / f"{row}.jpg")
    (folder / "data.txt").write_text("".join(f"{n}.jpg {a:f}\n" for n, a in enumerate(angles)))
    return folder
