import promptgauge as pg
from promptgauge.reports.demo import demo_home


def test_the_demo_log_shows_every_report_and_leaves_the_users_log_empty():
    demo = pg.UsageLog(demo_home())
    (cost,), (risk,) = demo.cost(), demo.risk()
    assert cost["unpriced"] == 0
    assert min(cost["documents"], cost["cache_savings_usd"], risk["rejected"], risk["trimmed"]) > 0
    assert [row["feature"] for row in demo.drift() if row["alert"]] == ["contract summary"]
    assert pg.UsageLog().shares()[0]["requests"] == 0
