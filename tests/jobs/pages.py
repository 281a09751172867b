"""Reads HTML back, and text that must not become markup."""

from html.parser import HTMLParser

MARKUP = "<img src=x onerror=alert(1)><b id=pwned>`|[a](http:b) @team"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.text += " blocking-row " * (("class", "blocking") in attributes)

    def handle_data(self, data):
        self.text += data

    @property
    def tags(self):
        return {tag for tag, _ in self.elements}
