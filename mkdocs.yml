site_name: krig-env
site_description: The card game War as a reinforcement-learning environment
use_directory_urls: false # so that the pages also open from their folder; search needs `mkdocs serve`

theme:
  name: material
  font: false # nothing is fetched from other sites
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal

extra_css: [style.css]
exclude_docs: /hooks/
hooks:
  - docs/hooks/lab_page.py
  - docs/hooks/search.py
  - docs/hooks/tables.py

plugins:
  - search:
      separator: '[\s\-,:;!=?/`"()\[\]{}]+|\.(?!\d)|&[a-z]+;' # so that info["end"] has the word info
      fields:
        title: { boost: 5 } # by default one word of a heading outweighs all of a text
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            docstring_section_style: list # a table of four columns does not fit a phone
            extensions: [dataclasses, docs/hooks/defaults.py]
            heading_level: 3
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Contents: index.md
  - Tutorials:
      - start.md
      - libraries.md
      - policies.md
      - play.md
      - The lab: lab.ipynb
  - How-to guides:
      - inside.md
      - training.md
      - scripts.md
      - tensors.md
      - networks.md
      - evaluation.md
      - exploitability.md
      - search.md
      - advice.md
      - review.md
      - contests.md
      - simulate.md
      - exact.md
  - Reference:
      - The ids:
          - ids/Krig-v0.md
          - ids/KrigChoose-v0.md
          - ids/KrigChoose-v1.md
          - ids/KrigMemoryEasy-v0.md
          - ids/KrigMemoryMedium-v0.md
          - ids/KrigMemoryHard-v0.md
          - ids/KrigMemoryLong-v0.md
      - rules.md
      - environments.md
      - observations.md
      - memory.md
      - champions.md
      - cli.md
      - api.md
      - verification.md
      - performance.md
      - architecture.md
      - extending.md
      - glossary.md
