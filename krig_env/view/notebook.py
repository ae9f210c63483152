"""A scene as HTML, for a Jupyter notebook."""

import base64
import html
import importlib.util
import io
from collections.abc import Sequence

from krig_env.core.scene import Scene
from krig_env.view.text import describe
from krig_env.view.wording import heading


def scene_html(
    scene: Scene, names: Sequence[str] | None = None, keys_for: int | None = None
) -> str:
    """Draw a scene as a picture, or as text if Pillow is not installed.

    Args:
        scene: What to draw.
        names: A name for each seat. The default is "Seat 0" and so on.
        keys_for: The seat whose hand is numbered with the keys that lay its cards.

    Returns:
        One HTML element.
    """
    if importlib.util.find_spec("PIL") is None:
        text = describe(scene, names, numbers="slot" if keys_for is None else "key")
        return f"<pre>{html.escape(text)}</pre>"

    from krig_env.view.picture import paint

    png = io.BytesIO()
    paint(scene, names, keys_for).save(png, "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{heading(scene)}" src="data:image/png;base64,{data}">'
