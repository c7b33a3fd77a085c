"""The one filter between every source of intent and the controller."""
