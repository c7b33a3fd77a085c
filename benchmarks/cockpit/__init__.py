"""The cockpit's timing, and a page without a browser for it and for the tests."""
