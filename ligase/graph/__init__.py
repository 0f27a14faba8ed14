"""Steps, the calls that wire them together, and what their outputs will be. Nothing here runs a command."""
