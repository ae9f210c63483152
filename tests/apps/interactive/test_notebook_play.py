"""A person who plays in a real Jupyter kernel."""

import base64
import io
import re

from jupyter_client.manager import start_new_kernel
from PIL import Image

CELL = """
import krig_env
rules = krig_env.Rules(variant="choose")
krig_env.play(rules, policies=["human", "top"], deal=[[14, 13, 12, 11], [2, 3, 4, 5]], seed=0)
"""


def size_of_picture(html):
    data = re.search(r'src="data:image/png;base64,([^"]+)"', html)[1]
    return Image.open(io.BytesIO(base64.b64decode(data))).size


def test_a_layer_that_goes_by_unasked_stays_above_the_next_picture():
    prompts = []
    pages = []  # the pictures that are shown between two clearings of the cell's output

    def answer(message):
        prompts.append(message["content"]["prompt"])
        client.input("1")

    def look(message):
        if message["msg_type"] == "clear_output":
            pages.append([])
        elif message["msg_type"] in ("display_data", "execute_result"):
            pages[-1].append(message["content"]["data"]["text/html"])

    manager, client = start_new_kernel()
    try:
        reply = client.execute_interactive(
            CELL, allow_stdin=True, stdin_hook=answer, output_hook=look, timeout=300
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

    assert reply["content"]["status"] == "ok"
    assert [prompt[:10] for prompt in prompts] == ["Lay which "] * 3
    headings = [[re.search(r'alt="([^",]+)', html)[1] for html in page] for page in pages]
    assert headings == [["The deal"], ["Round 1"], ["Round 2", "Round 3"], ["Round 4", "Round 4"]]
    assert {size_of_picture(html) for page in pages for html in page} == {(800, 352)}
    assert "Seat 0 won" in pages[-1][-1]
