"""A figure that a notebook shows, although pyplot has never heard of it."""

import io

from matplotlib.figure import Figure


class Canvas(Figure):
    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=130)
        return png.getvalue()
