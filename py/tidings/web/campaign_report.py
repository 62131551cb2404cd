"""A campaign's report as a download, for the API and the console alike."""

from itertools import chain

from flask import Response, stream_with_context

from tidings.admin import campaigns
from tidings.web.database import call


def report_csv(id: int) -> Response:
    """The report as CSV, in which no cell can run as a formula."""
    pieces = campaigns.report_csv(call, id)
    first = next(pieces)  # a refusal must come before the status line
    return Response(
        stream_with_context(chain([first], pieces)),
        mimetype="text/csv",
        headers={"Content-Disposition": f'attachment; filename="campaign-{id}.csv"'},
    )
