"""End-of-turn detection for robots and voice agents."""
