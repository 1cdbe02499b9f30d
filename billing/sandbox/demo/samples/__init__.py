"""Each module has `schedule(scenario)`, which plans its part of the history with `scenario.at`.

By the first planned action, the plans and resources of `catalog` exist.
"""
