"""Recall and judge, the second and the last of five steps. Start at `learner`; `memory` is one step of it.

Recall: what experience says of the present. `model` is the physics that `thrust`, `drag` and `attitude`
fit, `recall` adds what similar experiences showed, and `observer` follows what both miss.

Judge: what came of a command, against what was predicted. `judge` gives each experience the verdict that
lets it train or keeps it out, `contest` admits a new fit, and `motors` names a failing motor.
"""
