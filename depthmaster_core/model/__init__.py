"""The DepthMaster network, its presets and its files."""
