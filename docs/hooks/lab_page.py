"""An MkDocs hook that makes the lab's notebook a page with its outputs, and links the notebook."""

import os
from pathlib import Path

from lab_run import NOTEBOOK, lab_with_outputs, stored_lab
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter
from traitlets.config import Config

DOWNLOAD = f"notebook/{NOTEBOOK.name}"
TEMPLATE = Path(__file__).with_name("lab.md.j2")
NOTE = (
    "This page shows one run of the lab. To run it yourself, "
    f'[download the notebook]({DOWNLOAD}){{ download="{NOTEBOOK.name}" }}, '
    f"or open `docs/{NOTEBOOK.name}` in your clone."
)


class NotebookPage(File):
    """A page under a notebook's name, so that a link to the notebook leads to the page."""

    def is_documentation_page(self) -> bool:
        """Tell MkDocs that the content is Markdown, whatever the name's suffix."""
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Put the page in the notebook's place, and the notebook in a folder of its own."""
    lab = stored_lab() if os.environ.get("KRIG_SKIP_LAB") else lab_with_outputs()
    lab.cells[0].source += f"\n\n{NOTE}"
    markdown, _ = MarkdownExporter(
        raw_template=TEMPLATE.read_text(encoding="utf-8"),
        config=Config({"ExtractOutputPreprocessor": {"enabled": False}}),  # pictures stay inline
    ).from_notebook_node(lab)

    page = NotebookPage(NOTEBOOK.name, None, config.site_dir, config.use_directory_urls)
    page.content_string = markdown
    files.remove(files.src_uris[NOTEBOOK.name])
    files.append(page)
    files.append(File.generated(config, DOWNLOAD, abs_src_path=str(NOTEBOOK)))
    return files
