import lxml.html

from promptgauge.core.html_report import render

TEMPLATE = """{% extends "base.html" %}{% import "pieces.html" as pieces %}{% block content %}
{{ pieces.figures([(name, 0.5 | usd_total)]) }}{{ pieces.alerts([name]) }}
{{ pieces.table([name, "Cost"], [[name, "1"], [name, "2"], [name, "3"]], bars=[2, 1, none]) }}{% endblock %}"""


def test_a_report_keeps_names_as_text_and_refers_to_nothing(tmp_path):
    name = '<img src="x.png"> & {{ 1 }}'
    (tmp_path / "report.html").write_text(TEMPLATE)
    page = lxml.html.fromstring(render(tmp_path / "report.html", title=name + "\ud800", name=name).encode())
    assert page.xpath("//dt/text() | //p/text() | //th[1]/text() | //tr[1]/td[1]/text()") == [name] * 4
    assert page.xpath("//dd/text()") == ["$0.50"]
    assert page.xpath("//rect/@width") == ["100.0%", "50.0%", "0.0%"]
    assert page.xpath("//@src | //@href") == ["data:,"]
