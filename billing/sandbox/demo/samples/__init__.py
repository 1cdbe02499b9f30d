"""Each module here has `script(stage)`, which plans its part of the history with `stage.at`.

By the first planned action, the plans and resources of `catalog` exist.
"""
