"""The one factor that makes a frame's metres true: from anchors, and steady over time."""
