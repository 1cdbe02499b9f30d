"""What the demo's product sells."""

from billing.sandbox.demo.scenario import Scenario

RESOURCES = [
    {"code": "chat-lite", "meter": "tokens", "cost_class": "low", "unit_cost": 80},
    {"code": "chat-pro", "meter": "tokens", "cost_class": "high", "unit_cost": 800},
    {"code": "image", "meter": "images", "cost_class": "high", "unit_cost": 20_000_000},
]
# Code, name, price in fen, tokens and images a month.
PLANS = [
    ("basic", "Basic 基础版", 19_00, 1_000_000, 20),
    ("plus", "Plus 进阶版", 49_00, 5_000_000, 100),
    ("pro", "Pro 专业版", 99_00, 15_000_000, 400),
]


def create_catalog(scenario: Scenario) -> None:
    scenario.post_all("/resources", RESOURCES)
    for code, name, amount, tokens, images in PLANS:
        scenario.post(
            "/plans",
            code=code,
            name=name,
            amount=amount,
            currency="CNY",
            interval="month",
            allowances={"tokens": tokens, "images": images},
        )
