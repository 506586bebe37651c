"""`tune`: measures each device, and stores what it finds."""
