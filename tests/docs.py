"""The manual's pages, and their examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text()


def examples(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
