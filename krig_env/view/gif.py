"""A game as an animated GIF."""

from collections.abc import Sequence

from PIL import GifImagePlugin, Image, ImageChops

from krig_env.core.files import Where, replacing
from krig_env.core.scene import Scene
from krig_env.view.picture import paint

COLOURS = 128
LAST_FRAME_FACTOR = 3  # the last scene stays this many times as long as the others
ONE_PIXEL = (0, 0, 1, 1)
TRAILER = b";"


def save_gif(scenes: Sequence[Scene], path: Where, seconds: float) -> None:
    """Write an animation that loops for ever.

    It is written frame by frame, since Pillow's own `save` keeps every frame in memory. A frame
    holds only the part of the picture that has changed.

    Args:
        scenes: One for each frame.
        path: The file to write.
        seconds: How long each scene is shown.
    """
    previous = None
    with replacing(path) as draft, draft.open("wb") as file:
        for number, scene in enumerate(scenes, start=1):
            picture = paint(scene)
            if previous is None:
                header, _ = GifImagePlugin.getheader(_with_palette(picture), info={"loop": 0})
                file.writelines(header)
                changed = (0, 0, picture.width, picture.height)
            else:
                changed = ImageChops.difference(previous, picture).getbbox() or ONE_PIXEL

            milliseconds = 1000 * seconds
            if number == len(scenes):
                milliseconds *= LAST_FRAME_FACTOR
            frame = GifImagePlugin.getdata(
                _with_palette(picture.crop(changed)),
                offset=changed[:2],
                duration=milliseconds,
                include_color_table=True,
            )
            file.writelines(frame)
            previous = picture
        file.write(TRAILER)


def _with_palette(picture: Image.Image) -> Image.Image:
    return picture.quantize(COLOURS, Image.Quantize.FASTOCTREE)
