"""Verdicts and campaigns, written as HTML, Markdown and SARIF."""
