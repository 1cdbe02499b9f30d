def patch(product, path, **body):
    return product.api.patch(f"/api/v1/{path}", body)


def test_a_resource_is_created_once_and_keeps_its_meter(product):
    body = {"code": "ark/seed-1.6", "meter": "tokens", "cost_class": "low"}
    assert product.post("resources", **body).status_code == 201
    assert product.post("resources", **body).status_code == 409
    path = "resources/ark/seed-1.6"
    assert patch(product, path, output_rate="2.5").json()["output_rate"] == "2.500000"
    for param, value in {"meter": "images", "input_rate": -1, "rate": 1, "input_cost": 1.5}.items():
        assert patch(product, path, **{param: value}).json()["error"]["param"] == param
    assert product.get("resources", limit=1)["data"][0]["code"] == body["code"]


def test_a_changed_policy_applies_at_once(product):
    product.pay()
    policy = product.post("tier_policies", plan_code="basic").json()
    path = f"tier_policies/{policy['id']}"
    assert patch(product, path, suspended_after_hours=1).status_code == 400
    patch(product, path, active_high_cost_calls_per_day=0)
    assert product.refusal(1, "pro")["reason"] == "cost_class_forbidden"
    assert product.api.delete(f"/api/v1/{path}").status_code == 204
    product.hold(1, "pro")
    [default] = product.get("tier_policies")["data"]
    assert product.api.delete(f"/api/v1/tier_policies/{default['id']}").status_code == 409


def test_goodwill_adds_to_the_balance(product):
    assert product.post("grants", customer="ann", meter="tokens", quantity=40).status_code == 201
    assert product.post("grants", customer="bob", meter="tokens", quantity=40).status_code == 400
    assert product.balance() == {"quota": 40, "used": 0, "held": 0, "available": 40}
    assert [grant["kind"] for grant in product.get("grants", customer="ann")["data"]] == [
        "goodwill"
    ]
