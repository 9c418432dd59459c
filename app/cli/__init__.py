"""The `lintel` command. Slow imports are inside the commands, so that --help is fast."""
