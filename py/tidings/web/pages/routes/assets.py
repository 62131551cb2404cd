"""The templates, stylesheet and script of the pages that recipients see."""

from flask import Blueprint

BLUEPRINTS = [
    Blueprint(
        "pages",
        "tidings.web.pages",
        template_folder="templates",
        static_folder="static",
        static_url_path="/assets",
    )
]
