"""Programs that use Lintel."""
