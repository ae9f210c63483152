"""A game in a Jupyter notebook."""

import base64
import html
import importlib.util
import io
from collections.abc import Sequence

from krig_env.core.scene import Scene
from krig_env.view.text import describe


def scene_html(
    scene: Scene, names: Sequence[str] | None = None, keys_for: int | None = None
) -> str:
    """The scene's picture, or its text if Pillow is not installed."""
    text = html.escape(describe(scene, names, keys=keys_for is not None))
    if importlib.util.find_spec("PIL") is None:
        return f"<pre>{text}</pre>"
    from krig_env.view.picture import paint

    paint(scene, names, keys_for).save(png := io.BytesIO(), "PNG")
    data, caption = base64.b64encode(png.getvalue()).decode(), text.partition("\n")[0]
    return f'<img alt="{caption}" src="data:image/png;base64,{data}">'
