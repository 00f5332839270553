"""Tables to pages: single HTML files that open offline."""

REPORT = "report.html"
DRIVER_PAGES = "drivers"
"""The folder, beside the report, that holds a page for each driver or vehicle."""
REPORT_TITLE = "Driving style report"
DRIVER_TITLE = "Driving style summary"
"""The whole title of every page in that folder, by which an earlier run's page is known."""
