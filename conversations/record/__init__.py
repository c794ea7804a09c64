"""The one way in which chat, import and the playground write turns, rounds and calls."""
