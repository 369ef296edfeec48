"""What a user is told and shown: the report, the viewer and notebook display."""

from meshwright.report.advice import advise
from meshwright.report.facts import headline, left_out
from meshwright.report.page import to_html

__all__ = ["advise", "headline", "left_out", "to_html"]
