"""Draw report.html and the charts in it."""
