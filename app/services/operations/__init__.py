"""Running a site: its settings, health, backups, retention and background jobs."""
