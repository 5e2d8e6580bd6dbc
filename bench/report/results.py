"""Reads figures back from the saved output of the parts. A figure that is absent is NaN."""

import math
import re
from pathlib import Path

NUMBER = r"\d[\d,]*\.?\d*(?:e[-+]\d+)?"


def numbers(text: str) -> list[float]:
    return [float(found.replace(",", "")) for found in re.findall(NUMBER, text)]


def search_row(template: str, variant: str = "zncc") -> str:
    return f"match {variant}, {template.replace('x', '×')} in 1920×1080"


class Results:
    def __init__(self, folder: Path) -> None:
        self.texts = {file.stem: file.read_text() for file in folder.glob("*.md")}
        self.rows: dict[tuple[str, str], dict[str, str]] = {}
        for part, text in self.texts.items():
            for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
                heading, _, *rows = (re.split(r" *\| *", row)[1:-1] for row in table.splitlines())
                self.rows |= {(part, row[0]): dict(zip(heading, row, strict=False)) for row in rows}

    def cell(self, part: str, row: str, column: str) -> float:
        """The greatest, if the cell lists several."""
        return max(numbers(self.rows.get((part, row), {}).get(column, "")), default=math.nan)

    def after(self, part: str, words: str) -> float:
        """The number that follows a regular expression."""
        found = re.search(f"{words} *({NUMBER})", self.texts.get(part, ""))
        return numbers(found[1])[0] if found else math.nan

    def over_opencv(self, row: str) -> float:
        """With the best instruction set."""
        cells = self.rows.get(("cpu", row), {})
        times = [numbers(cell)[0] for name, cell in cells.items() if "(" in cell and name != "all"]
        return self.cell("cpu", row, "OpenCV") / min(times, default=math.nan)

    def over_libpng(self, file: str) -> float:
        return self.after("decode", rf"\b{re.escape(file)}(?: +[\d.]+){{3}} ")

    def search_time(self, template: str, variant: str = "zncc") -> float:
        return self.cell("kernels", search_row(template, variant), "Kernels")

    def search_over_npp(self, template: str, variant: str = "zncc") -> float:
        npp = self.cell("kernels", search_row(template, variant), "NPP")
        return npp / self.search_time(template, variant)

    def reduction_over_peers(self, row: str) -> float:
        """The faster of NPP and CUB, over our slowest content."""
        peers = [self.cell("kernels", row, peer) for peer in ("NPP", "CUB")]
        best = min((peer for peer in peers if not math.isnan(peer)), default=math.nan)
        return best / self.cell("kernels", row, "Noise / flat / photograph")

    def card(self) -> str:
        found = re.search(r"NVIDIA [^\n)]*", "".join(self.texts.values()))
        return found[0] if found else ""
