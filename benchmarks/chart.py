"""The races as bars."""

from html import escape

ROW, LEFT, WIDE = 20, 110, 420


def chart(panels: dict[str, dict[str, float]]) -> str:
    """A panel for each title, with a bar for each contender."""
    shapes, y = [], 10
    for title, values in panels.items():
        shapes.append(
            f'<text x="10" y="{(y := y + ROW)}" font-weight="bold">{escape(title)}</text>'
        )
        for name, value in values.items():
            width, y = max(1, WIDE * value / max(values.values())), y + ROW
            colour = "#4350c6" if name == "wakeful" else "#b4b7c0"
            shapes += [
                f'<text x="10" y="{y}">{name}</text>',
                f'<rect x="{LEFT}" y="{y - 12}" width="{width:.0f}" height="14" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6:.0f}" y="{y}">{value:,.0f}</text>',
            ]
        y += ROW // 2
    size = f'width="{LEFT + WIDE + 70}" height="{y + 10}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
