"""Act, the fourth of five steps: a command becomes this firmware's `setpoints`, and has to pass the `gate`.

In the loop, a `session` keeps house with the vehicle: streams, parameters, fence and delay. Outside it, the
supervisor holds the `connection` and the `watchdog`.
"""
