"""The mark on a summary of folded events."""

from dataclasses import replace

from tidings.rendering.template import Rendered


def counted(text: Rendered, repeats: int) -> Rendered:
    mark = f"\N{MULTIPLICATION SIGN}{repeats}"
    if mark in text.subject:  # the template shows the count itself
        return text
    return replace(text, subject=f"{text.subject} ({mark})" if text.subject else mark)
