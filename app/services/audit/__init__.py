"""The event log: reading it, verifying it, summing it up, and sending it to webhooks."""
