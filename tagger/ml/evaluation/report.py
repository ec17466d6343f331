"""One HTML file that needs nothing else."""

from __future__ import annotations

from jinja2 import Environment, PackageLoader, StrictUndefined

from tagger.ml.evaluation import charts, summary
from tagger.ml.evaluation.results import Results


def render(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader("tagger.ml.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=summary.percent, decimal=summary.decimal, whole="{:,.0f}".format)
    return environment.get_template("report.html").render(results=results, charts=charts, summary=summary)
