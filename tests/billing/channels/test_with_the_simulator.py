import pytest

from billing.sandbox import controls
from tests.billing.channels.journeys import JOURNEYS


@pytest.mark.parametrize("journey", JOURNEYS)
@pytest.mark.parametrize("switches", [{}, {"notification_charset": "gbk", "flat_messages": True}])
def test_adapter_and_simulator_understand_each_other(now, journey, switches):
    controls.behave(**switches)
    journey()
    assert controls.money().payments > 0
