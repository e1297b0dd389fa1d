"""The `depthmaster` command."""
